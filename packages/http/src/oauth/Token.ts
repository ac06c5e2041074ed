import { isList, type Json, type JsonObject } from "@countersign/core"
import type { Issuer } from "./Issuer.ts"

/** An access token that its issuer vouches for. Whether it is meant for us is still to be seen. */
export interface Token {
  readonly issuer: Issuer
  readonly claims: JsonObject
  /** Until when we may go by this verdict. Never past the token's expiry. */
  readonly until: number
}

/** The message completes "The access token …". */
export class InvalidToken extends Error {}

export const textOf = (claim: Json | undefined): string | undefined =>
  typeof claim === "string" && claim !== "" ? claim : typeof claim === "number" ? String(claim) : undefined

export const listOf = (claim: Json | undefined): Array<string> =>
  (isList(claim) ? claim : [claim]).filter((item) => typeof item === "string")

export const expiryOf = ({ exp }: JsonObject): number => (typeof exp === "number" ? exp * 1000 : Infinity)

/** Issuers disagree on the name of this claim. */
export const clientOf = ({ client_id, azp, cid, appid }: JsonObject): string | undefined =>
  textOf(client_id ?? azp ?? cid ?? appid)

/** For each scope, those that it includes. */
export type ScopeHierarchy = Readonly<Record<string, ReadonlyArray<string>>>

export function scopesOf({ scope, scp }: JsonObject, implies: ScopeHierarchy = {}): ReadonlySet<string> {
  const scopes = new Set(listOf(scope ?? scp).flatMap((text) => text.split(" ").filter(Boolean)))
  // A set's iterator also visits what is added on the way.
  for (const held of scopes)
    if (Object.hasOwn(implies, held)) implies[held]?.forEach((one) => scopes.add(one))
  return scopes
}
