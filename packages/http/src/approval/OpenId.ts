import { type JsonObject, messageOf } from "@countersign/core"
import * as openid from "openid-client"
import { isSecureUrl } from "../origins.ts"
import type { SignInOptions } from "./SignInOptions.ts"

const TIMEOUT_SECONDS = 5
const METADATA_LIFETIME_MS = 3_600_000

/** What ties an issuer's answer to the browser that asked for it. */
export interface Attempt {
  readonly state: string
  readonly nonce: string
  readonly verifier: string
}

export interface OpenId {
  /** The state begins with `id`. `afresh` makes the issuer ask who it is, though it has a session. */
  begin(id: string, redirectUri: string, afresh: boolean): Promise<{ url: string; attempt: Attempt }>
  /** The claims of the verified ID token. */
  finish(callback: URL, attempt: Attempt): Promise<JsonObject>
}

async function discover({ issuer, client: { id, secret } }: SignInOptions): Promise<openid.Configuration> {
  const access = { timeout: TIMEOUT_SECONDS, execute: [openid.allowInsecureRequests] }
  const server = (await openid.discovery(new URL(issuer), id, {}, undefined, access)).serverMetadata()
  // So what is left of plain http is on loopback.
  if (
    ![server.authorization_endpoint, server.token_endpoint, server.jwks_uri].every((url) =>
      isSecureUrl(url ?? ""),
    )
  )
    throw new Error(`The issuer ${issuer} lacks an endpoint for sign-in, or names one that is not https.`)
  const takesBasic = server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true
  const bySecret = takesBasic ? openid.ClientSecretBasic : openid.ClientSecretPost
  const config = new openid.Configuration(server, id, {}, secret ? bySecret(secret) : openid.None())
  config.timeout = TIMEOUT_SECONDS
  openid.allowInsecureRequests(config)
  openid.enableNonRepudiationChecks(config)
  return config
}

/** Why a step failed. The error's cause and the issuer's free text are left out, since they may hold tokens. */
export const reasonOf = (error: unknown): string =>
  error instanceof openid.ResponseBodyError || error instanceof openid.AuthorizationResponseError
    ? `The issuer answered ${JSON.stringify(error.error.slice(0, 100))}.`
    : messageOf(error)

export function makeOpenId(options: SignInOptions): OpenId {
  let known: { readonly config: openid.Configuration; readonly until: number } | undefined
  async function configuration() {
    if (!known || known.until <= Date.now())
      known = { config: await discover(options), until: Date.now() + METADATA_LIFETIME_MS }
    return known.config
  }
  return {
    async begin(id, redirectUri, afresh) {
      const [state, nonce] = [`${id}.${openid.randomState()}`, openid.randomNonce()]
      const verifier = openid.randomPKCECodeVerifier()
      const url = openid.buildAuthorizationUrl(await configuration(), {
        redirect_uri: redirectUri,
        scope: "openid",
        state,
        nonce,
        code_challenge: await openid.calculatePKCECodeChallenge(verifier),
        code_challenge_method: "S256",
        ...(afresh && { prompt: "login" }),
      })
      return { url: url.href, attempt: { state, nonce, verifier } }
    },
    async finish(callback, { state, nonce, verifier }) {
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier }
      const tokens = await openid.authorizationCodeGrant(await configuration(), callback, checks)
      return tokens.claims() as JsonObject // A nonce was expected, so there is an ID token.
    },
  }
}
