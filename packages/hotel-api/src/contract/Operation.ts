import * as Context from "effect/Context"
import * as HttpApiMiddleware from "effect/http-api/HttpApiMiddleware"
import * as HttpApiSchema from "effect/http-api/HttpApiSchema"
import * as OpenApi from "effect/http-api/OpenApi"
import type { Caller, Permission, Scheme } from "../Principal.ts"
import { Problem, problemType } from "../Problem.ts"
import { withRealType } from "./shapes.ts"

export const sessionCookie = "gc_session"

const bearer = (description: string) => ({ type: "http", scheme: "bearer", description })

export const securitySchemes: Record<Scheme, object> = {
  apiKey: bearer("A workspace API key: gc_live_… or gc_test_…."),
  organizationToken: bearer("An organization token, gc_org_…, which may reach several workspaces."),
  session: { type: "apiKey", in: "cookie", name: sessionCookie, description: "A member's browser session." },
  deviceSession: bearer("The session of a staff device: gc_dev_…."),
}

const headerDescriptions = {
  "GuestCraft-Workspace-Id": "The workspace to act in. Required when the credential reaches several.",
  "If-Match": "The ETag that you last read. The call is refused with 412 if the resource has changed since.",
  "Idempotency-Key": "Up to 255 characters. A repeat of a successful request answers as the first did.",
}

interface Rules {
  readonly effect: "read" | "create" | "update" | "transition" | "delete"
  /** Any one of them is enough. */
  readonly permissions: ReadonlyArray<Permission>
  /** None makes the operation public. */
  readonly schemes: ReadonlyArray<Scheme>
  readonly headers: ReadonlyArray<keyof typeof headerDescriptions>
}

/** One declaration feeds both the document and the guard, so the two cannot disagree. */
export class Operation extends Context.Service<Operation, Rules>()("hotel/Operation") {}

export class Guard extends HttpApiMiddleware.Service<Guard, { provides: Caller }>()("hotel/Guard", {
  error: Problem.pipe(HttpApiSchema.asJson({ contentType: problemType })),
}) {}

const workspace = "GuestCraft-Workspace-Id"
const usualHeaders: Record<Rules["effect"], Rules["headers"]> = {
  read: [workspace],
  create: [workspace, "Idempotency-Key"],
  update: [workspace, "If-Match", "Idempotency-Key"],
  transition: [workspace, "If-Match", "Idempotency-Key"],
  delete: [workspace, "If-Match", "Idempotency-Key"],
}

export function operation(
  effect: Rules["effect"],
  permissions: Rules["permissions"],
  declared: { readonly summary: string; readonly description: string } & Partial<
    Pick<Rules, "schemes" | "headers">
  >,
): Context.Context<Operation> {
  const { schemes = ["apiKey", "organizationToken", "session"], headers = usualHeaders[effect] } = declared
  const requirement = permissions.length > 0 ? ` Requires the permission ${permissions.join(" or ")}.` : ""
  return OpenApi.annotations({
    summary: declared.summary,
    description: declared.description + requirement,
    // HttpApi files the guard's error under one status, but a Problem carries its own.
    transform: ({ responses: { 500: problem, ...successes }, parameters, ...generated }) => ({
      ...generated,
      security: schemes.map((scheme) => ({ [scheme]: [] })),
      parameters: [
        ...parameters.map(withRealType),
        ...headers.map((name) => ({
          name,
          in: "header",
          description: headerDescriptions[name],
          schema: { type: "string" },
        })),
      ],
      responses: { ...successes, default: problem },
      "x-guestcraft-effect": effect,
      "x-guestcraft-permissions": permissions,
    }),
  }).pipe(Context.add(Operation, { effect, permissions, schemes, headers }))
}
