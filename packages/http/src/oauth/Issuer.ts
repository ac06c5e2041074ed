import { type OAuthClient, oauthClient, type ProviderAccess } from "@countersign/oauth"

export interface IssuerOptions {
  readonly url: string
  /** Its keys, or their address, for an issuer without discovery. */
  readonly jwks?: string | { readonly keys: ReadonlyArray<object> } | undefined
  /** Our client there, for introspection and token exchange. */
  readonly client?: { readonly id: string; readonly secret: string } | undefined
  /** Among several issuers, the one that is asked about opaque tokens. No other is shown them. */
  readonly introspects?: boolean | undefined
}

export interface Issuer extends IssuerOptions {
  readonly oauth: OAuthClient
}

export function makeIssuer(options: IssuerOptions, { fetch, timeoutMs }: ProviderAccess): Issuer {
  const { id: clientId = "", secret: clientSecret } = options.client ?? {}
  return { ...options, oauth: oauthClient({ issuer: options.url, clientId, clientSecret, fetch, timeoutMs }) }
}
