// Providers disagree on the claims that say who is calling and what they may do.
import { isList, type Json, type JsonObject } from "@countersign/core"

export const textOf = (claim: Json | undefined): string | undefined =>
  typeof claim === "string" && claim !== "" ? claim : typeof claim === "number" ? String(claim) : undefined

export const listOf = (claim: Json | undefined): Array<string> =>
  (isList(claim) ? claim : [claim]).filter((item) => typeof item === "string")

export const clientOf = ({ client_id, azp, cid, appid }: JsonObject): string | undefined =>
  textOf(client_id ?? azp ?? cid ?? appid)

const isFromEntra = ({ tid, oid }: JsonObject) => tid !== undefined && oid !== undefined

/**
 * The id that a person has in their access token and in their ID token alike. Entra's `sub` differs for each
 * application, and the `sub` of Okta's access token is a login name.
 */
export const subjectOf = (claims: JsonObject): string | undefined =>
  textOf(
    isFromEntra(claims) ? claims.oid : claims.cid !== undefined ? (claims.uid ?? claims.sub) : claims.sub,
  )

/** Whether an access token stands for a program, with no person behind it. */
export function isMachine(claims: JsonObject): boolean {
  const [subject, client] = [textOf(claims.sub), clientOf(claims)]
  // RFC 9068, Okta and Auth0 name the client as the subject.
  if (!subject || subject === client || subject === `${client}@clients`) return true
  if (claims.gty === "client-credentials" || claims.idtyp === "app") return true
  if (isFromEntra(claims) && claims.scp === undefined && claims.oid === subject) return true
  return claims.preferred_username === `service-account-${client?.toLowerCase()}`
}

/** For each scope, those that it includes. */
export type ScopeHierarchy = Readonly<Record<string, ReadonlyArray<string>>>

/** Entra is asked for `api://orders/Orders.Read`, and its token then says `Orders.Read`. */
class UnqualifiedScopes extends Set<string> {
  override has(scope: string): boolean {
    return super.has(scope) || super.has(scope.replace(/^\w+:\/\/.*\//, ""))
  }
}

/** What an access token grants. Entra's `roles` and Auth0's `permissions` count as scopes. */
export function scopesOf(claims: JsonObject, implies: ScopeHierarchy = {}): ReadonlySet<string> {
  const { scope, scp, roles, permissions } = claims
  const granted = [
    ...listOf(scope ?? scp).flatMap((text) => text.split(" ").filter(Boolean)),
    ...listOf(roles),
    ...listOf(permissions),
  ]
  const scopes = isFromEntra(claims) ? new UnqualifiedScopes(granted) : new Set(granted)
  // A set's iterator also visits what is added on the way.
  for (const held of scopes)
    if (Object.hasOwn(implies, held)) implies[held]?.forEach((one) => scopes.add(one))
  return scopes
}
