import {
  type ClientIdentity,
  type OAuthClient,
  oauthClient,
  type ProviderAccess,
  type ProviderAddress,
  renewalTime,
  type Tokens,
} from "@countersign/oauth"
import type { Token } from "./CredentialSource.ts"

/** A person at a terminal can wait longer than a server's caller. */
const TIMEOUT_MS = 20_000

export type ClientOptions = ProviderAddress & ClientIdentity & Pick<ProviderAccess, "fetch">

export const clientAt = (options: ClientOptions): OAuthClient =>
  oauthClient({ ...options, timeoutMs: TIMEOUT_MS })

export const accessTokenOf = ({ accessToken, expiresInSeconds }: Tokens): Token => ({
  value: accessToken,
  renewAt: expiresInSeconds ? renewalTime(Date.now() + expiresInSeconds * 1000) : undefined,
})
