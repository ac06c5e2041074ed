import type { Fetch, JsonObject } from "@countersign/core"

/** What a provider says of itself, as RFC 8414 and OpenID Connect name it. */
export type ProviderMetadata = JsonObject & { readonly issuer: string }

export interface Endpoints {
  readonly token: string
  readonly authorization?: string | undefined
  readonly device?: string | undefined
}

/** An issuer whose endpoints are discovered, the endpoints themselves, or what an earlier discovery gave. */
export type ProviderAddress =
  | { readonly issuer: string }
  | { readonly endpoints: Endpoints }
  | { readonly metadata: ProviderMetadata }

export interface ProviderAccess {
  /** For every request to the provider. */
  readonly fetch?: Fetch | undefined
  /** How long one request to the provider may take. */
  readonly timeoutMs?: number | undefined
}

export interface ClientIdentity {
  /** The id that the provider gave this client. */
  readonly clientId: string
  /** Absent for a public client. */
  readonly clientSecret?: string | undefined
}

/** What a token is asked for. */
export interface Wanted {
  readonly scopes?: ReadonlyArray<string> | undefined
  /** The API, as Auth0 and a token exchange name it. */
  readonly audience?: string | undefined
  /** The API, as RFC 8707 names it. */
  readonly resource?: string | undefined
}

export interface Tokens {
  readonly accessToken: string
  readonly refreshToken?: string | undefined
  readonly expiresInSeconds?: number | undefined
  /** Of the ID token, for a sign-in that asked who the person is, and for a refresh that brought one. */
  readonly claims?: JsonObject | undefined
}

export interface SignInRequest extends Wanted {
  readonly redirectUri: string
  /** Random by default. One that is given must be as hard to guess. */
  readonly state?: string | undefined
  /** Asks who the person is, with OpenID Connect. */
  readonly identifies?: boolean | undefined
  /** With `identifies`: more scopes, of which only those that the provider lists are asked for. */
  readonly scopesIfListed?: ReadonlyArray<string> | undefined
  /** Makes the provider ask for their password, though it has a session. */
  readonly afresh?: boolean | undefined
  /** Asks for a refresh token too. */
  readonly staysSignedIn?: boolean | undefined
}

/** What ties a provider's answer to the browser that asked for it. Keep it secret until then. */
export interface Attempt {
  readonly state: string
  readonly verifier: string
  readonly nonce?: string | undefined
}

/** Each method rejects with an `OAuthError`. */
export interface Grants {
  /** Gives the URL to send the browser to, with PKCE. */
  beginSignIn(request: SignInRequest): Promise<{ readonly url: string; readonly attempt: Attempt }>
  /** `callback` is the URL that the browser came back to. */
  finishSignIn(callback: URL, attempt: Attempt): Promise<Tokens>
  /** Waits until the person has entered the code on another device. */
  signInByDevice(wanted: Wanted, show: (page: string, code: string) => void): Promise<Tokens>
  /** Gets a token for the client itself. */
  clientCredentials(wanted: Wanted): Promise<Tokens>
  /** Trades a refresh token for new tokens. */
  refresh(refreshToken: string): Promise<Tokens>
  /** RFC 8693. */
  exchange(accessToken: string, wanted: Wanted): Promise<Tokens>
  /** RFC 7662. */
  introspect(accessToken: string): Promise<JsonObject>
  /** Does nothing where the provider has no endpoint for it. */
  revoke(token: string): Promise<void>
}
