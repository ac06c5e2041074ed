import * as Context from "effect/Context"

export const permissions = [
  "properties:read",
  "rates:read",
  "guests:read",
  "guests:write",
  "reservations:read",
  "reservations:write",
  "folios:read",
  "payments:write",
  "housekeeping:read",
  "housekeeping:write",
  "reports:read",
  "api_keys:manage",
] as const
export type Permission = (typeof permissions)[number]

export const frontDeskPermissions: ReadonlyArray<Permission> = permissions.filter(
  (permission) => permission !== "api_keys:manage",
)

/** The kinds of credential that the hotel issues, named as the document's security schemes. */
export const schemes = ["apiKey", "organizationToken", "session", "deviceSession"] as const
export type Scheme = (typeof schemes)[number]

/** Who is calling, and what they were granted. */
export interface Principal {
  /** Stable for one caller. Idempotency keys are kept apart by it. */
  readonly id: string
  /** An `application` (OAuth) is verified elsewhere, and may call the operations that an API key may. */
  readonly kind: Scheme | "application"
  readonly workspaceIds: ReadonlyArray<string>
  readonly permissions: ReadonlyArray<Permission>
  /** `null` grants every property of the workspaces. */
  readonly propertyIds: ReadonlyArray<string> | null
}

/** Set in process only: it travels beside the request, so nothing in a request can forge it. */
export const VerifiedPrincipal = Context.Reference<Principal | undefined>("hotel/VerifiedPrincipal", {
  defaultValue: () => undefined,
})

/** The admitted caller of one request. An operation outside any workspace has a `null` one. */
export class Caller extends Context.Service<Caller, Principal & { readonly workspaceId: string | null }>()(
  "hotel/Caller",
) {}
