// The protocol is `openid-client`'s. This file knows where real providers depart from it.
import { isList, type JsonObject, keptWith, messageOf } from "@countersign/core"
import * as openid from "openid-client"
import { textOf } from "./claims.ts"
import { jsonObjectOf, OAuthError, type Provider, type ProviderReply, secureUrl } from "./Provider.ts"
import { scopesToStaySignedIn } from "./renewal.ts"
import type { ClientIdentity, Grants, ProviderMetadata, Tokens, Wanted } from "./types.ts"

const TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
const ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"

/** It has parameters of its own in place of `offline_access`. */
const GOOGLE = "https://accounts.google.com"

const lists = (values: JsonObject[string], value: string) => isList(values) && values.includes(value)

/** RFC 6749 makes Basic the default. The secret goes in the body only if the provider says that it has no Basic. */
function authentication(
  metadata: ProviderMetadata,
  { clientId, clientSecret }: ClientIdentity,
): openid.ClientAuth {
  const methods = metadata.token_endpoint_auth_methods_supported
  if (!clientSecret) return openid.None()
  if (isList(methods) && !lists(methods, "client_secret_basic")) return openid.ClientSecretPost(clientSecret)
  // The library also escapes `-`, `_` and `.`, which Gitea and Google do not decode.
  const pair = [clientId, clientSecret].map(encodeURIComponent).join(":")
  return (_server, _client, _body, headers) => headers.set("authorization", `Basic ${btoa(pair)}`)
}

/** GitHub and Gitea have other words than `invalid_grant` for a refresh token that is spent or has expired. */
const isDeadGrant = ({ error, error_description: said }: JsonObject): boolean =>
  error === "bad_refresh_token" ||
  (error === "unauthorized_client" &&
    (said === "token was already used" || said === "unable to parse refresh token"))

/** The answer as the RFCs would have it. The library would refuse an ID token that we did not ask for. */
function corrected({ status, body }: ProviderReply, identifies: boolean): Response {
  if (!body) return new Response(null, { status })
  const standard = {
    // Google's name for it.
    verification_uri: body.verification_url,
    // Some leave it out of an exchange's answer.
    token_type: "access_token" in body ? "bearer" : undefined,
    ...body,
    id_token: identifies ? body.id_token : undefined,
    unchecked_id_token: body.id_token,
    error: isDeadGrant(body) ? "invalid_grant" : body.error,
  }
  // GitHub refuses with 200.
  return Response.json(standard, { status: status === 200 && typeof body.error === "string" ? 400 : status })
}

/** A provider's own words help most, and may quote what it was sent. */
function withoutSecrets(text: string, secrets: ReadonlyArray<string | null | undefined>): string {
  const known = secrets.reduce<string>((rest, secret) => (secret ? rest.replaceAll(secret, "…") : rest), text)
  return known.replace(/[\w.~+/=-]{32,}/g, "…").slice(0, 300)
}

function failureOf(error: unknown, secrets: ReadonlyArray<string | null | undefined>): OAuthError {
  if (error instanceof OAuthError) return error
  if (error instanceof Error && error.cause instanceof OAuthError) return error.cause
  if (error instanceof openid.ResponseBodyError || error instanceof openid.AuthorizationResponseError) {
    const said = [error.error, error.error_description].map(
      (text) => text && JSON.stringify(withoutSecrets(text, secrets)),
    )
    return new OAuthError(said.filter(Boolean).join(", "), error.error)
  }
  const status = error instanceof Error && error.cause instanceof Response ? error.cause.status : undefined
  return new OAuthError(`${status ? `HTTP ${status}, ` : ""}${messageOf(error)}`, undefined, status)
}

const parametersOf = ({ scopes = [], audience, resource }: Wanted): Record<string, string> => ({
  ...(scopes.length > 0 && { scope: [...new Set(scopes)].join(" ") }),
  ...(audience && { audience }),
  ...(resource && { resource }),
})

/** OpenID Connect ignores `offline_access` without this prompt. Entra does not, and would then ask an administrator. */
const needsConsent = (metadata: ProviderMetadata, { scopes = [] }: Wanted) =>
  scopes.includes("offline_access") &&
  !("cloud_instance_name" in metadata) &&
  !metadata.issuer.endsWith("/v2.0")

const tokensOf = (answer: openid.TokenEndpointResponse & openid.TokenEndpointResponseHelpers): Tokens => ({
  accessToken: answer.access_token,
  refreshToken: answer.refresh_token,
  expiresInSeconds: answer.expires_in,
  claims: answer.claims() as JsonObject | undefined,
})

/** TLS vouches for what the token endpoint says. A check that failed for want of keys would lose the new tokens. */
const claimsIn = (idToken: unknown): JsonObject | undefined =>
  typeof idToken === "string"
    ? jsonObjectOf(Buffer.from(idToken.split(".")[1] ?? "", "base64url").toString())
    : undefined

export function grantsAt(provider: Provider, client: ClientIdentity): Grants {
  const configuring = (identifies: boolean) =>
    keptWith((metadata: ProviderMetadata) => {
      const server = metadata as openid.ServerMetadata
      const config = new openid.Configuration(server, client.clientId, {}, authentication(metadata, client))
      // The provider's `send` allows plain http on loopback alone.
      openid.allowInsecureRequests(config)
      if (identifies) openid.enableNonRepudiationChecks(config)
      config[openid.customFetch] = async (url, init) => corrected(await provider.send(url, init), identifies)
      return config
    })
  const [plain, identifying] = [configuring(false), configuring(true)]

  async function asking<A>(
    secrets: Array<string | null>,
    ask: (metadata: ProviderMetadata) => Promise<A>,
  ): Promise<A> {
    try {
      return await ask(await provider.metadata())
    } catch (error) {
      throw failureOf(error, [client.clientSecret, ...secrets])
    }
  }

  return {
    beginSignIn: ({
      redirectUri,
      state = openid.randomState(),
      identifies,
      scopesIfListed = [],
      afresh,
      staysSignedIn,
      ...wanted
    }) =>
      asking([], async (metadata) => {
        const [verifier, nonce] = [
          openid.randomPKCECodeVerifier(),
          identifies ? openid.randomNonce() : undefined,
        ]
        // Entra gives `oid` only with `profile`.
        const about = ["profile", "email", ...scopesIfListed].filter((scope) =>
          lists(metadata.scopes_supported, scope),
        )
        const scopes = [
          ...(identifies ? ["openid", ...about] : []),
          ...(wanted.scopes ?? []),
          ...(staysSignedIn ? scopesToStaySignedIn(metadata) : []),
        ]
        const prompt = afresh ? "login" : needsConsent(metadata, { scopes }) && "consent"
        secureUrl(textOf(metadata.authorization_endpoint) ?? "")
        const { href: url } = openid.buildAuthorizationUrl(plain(metadata), {
          ...parametersOf({ ...wanted, scopes }),
          ...(nonce && { nonce }),
          ...(prompt && { prompt }),
          ...(staysSignedIn && metadata.issuer === GOOGLE && { access_type: "offline", prompt: "consent" }),
          redirect_uri: redirectUri,
          state,
          code_challenge: await openid.calculatePKCECodeChallenge(verifier),
          code_challenge_method: "S256",
        })
        return { url, attempt: { state, verifier, nonce } }
      }),
    finishSignIn: (given, { state, verifier, nonce }) =>
      asking([given.searchParams.get("code"), verifier], async (metadata) => {
        const callback = new URL(given)
        // Bare endpoints name no issuer to compare this with.
        if (!provider.isDiscovered) callback.searchParams.delete("iss")
        const checks = {
          expectedState: state,
          pkceCodeVerifier: verifier,
          ...(nonce && { expectedNonce: nonce }),
        }
        return tokensOf(
          await openid.authorizationCodeGrant((nonce ? identifying : plain)(metadata), callback, checks),
        )
      }),
    signInByDevice: (wanted, show) =>
      asking([], async (metadata) => {
        const device = await openid.initiateDeviceAuthorization(plain(metadata), parametersOf(wanted))
        show(device.verification_uri, device.user_code)
        return tokensOf(await openid.pollDeviceAuthorizationGrant(plain(metadata), device))
      }),
    clientCredentials: (wanted) =>
      asking([], async (metadata) =>
        tokensOf(await openid.clientCredentialsGrant(plain(metadata), parametersOf(wanted))),
      ),
    refresh: (token) =>
      asking([token], async (metadata) => {
        const answer = await openid.refreshTokenGrant(plain(metadata), token)
        return { ...tokensOf(answer), claims: claimsIn(answer.unchecked_id_token) }
      }),
    exchange: (token, wanted) =>
      asking([token], async (metadata) => {
        const subject = {
          subject_token: token,
          subject_token_type: ACCESS_TOKEN,
          requested_token_type: ACCESS_TOKEN,
        }
        return tokensOf(
          await openid.genericGrantRequest(plain(metadata), TOKEN_EXCHANGE, {
            ...subject,
            ...parametersOf(wanted),
          }),
        )
      }),
    introspect: (token) =>
      asking(
        [token],
        async (metadata) =>
          (await openid.tokenIntrospection(plain(metadata), token, {
            token_type_hint: "access_token",
          })) as JsonObject,
      ),
    revoke: (token) =>
      asking([token], async (metadata) => {
        if (metadata.revocation_endpoint) await openid.tokenRevocation(plain(metadata), token)
      }),
  }
}
