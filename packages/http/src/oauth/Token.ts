import type { JsonObject } from "@countersign/core"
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

export const expiryOf = ({ exp }: JsonObject): number => (typeof exp === "number" ? exp * 1000 : Infinity)
