import { isList } from "@countersign/core"
import type { ProviderMetadata } from "./types.ts"

const RENEWAL_MARGIN_MS = 30_000

/** Shortly before the expiry, so that a token does not lapse on its way to the API. */
export const renewalTime = (expiresAt: number): number =>
  expiresAt - Math.min(RENEWAL_MARGIN_MS, (expiresAt - Date.now()) / 2)

/** The scopes that make this provider give a refresh token. One that lists none gives it unasked, or never. */
export const scopesToStaySignedIn = ({ scopes_supported: listed }: ProviderMetadata): Array<string> =>
  isList(listed) && listed.includes("offline_access") ? ["offline_access"] : []
