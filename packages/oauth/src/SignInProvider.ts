// A provider at which people sign in: with OpenID Connect, or with plain OAuth and a call that says who they are.
import { invalidSettings, type JsonObject } from "@countersign/core"
import { subjectOf, textOf } from "./claims.ts"
import { type OAuthClient, oauthClient } from "./OAuthClient.ts"
import { isSecureUrl, OAuthError, withoutSlash } from "./Provider.ts"
import type {
  Attempt,
  ClientIdentity,
  ProviderAccess,
  ProviderAddress,
  SignInRequest,
  Tokens,
} from "./types.ts"

/** A provider, and the OAuth application that is registered there. */
export interface SignInProviderOptions extends ClientIdentity {
  /** Its issuer URL, such as `https://git.example.com`, or `https://github.com`. */
  readonly provider: string
  /** The scopes that calls to the API need. */
  readonly scopes?: ReadonlyArray<string> | undefined
  /** The API, for a provider that wants it named, as Auth0 does. */
  readonly audience?: string | undefined
  /** For a provider without discovery: where a person is sent to sign in. */
  readonly authorizationEndpoint?: string | undefined
  /** For a provider without discovery: where tokens come from. */
  readonly tokenEndpoint?: string | undefined
  /** For a provider without OpenID Connect: a URL that answers a token with its person, who has an `id`. */
  readonly whoAmI?: string | undefined
}

export interface SignInProvider {
  /** As people know it. */
  readonly host: string
  readonly oauth: OAuthClient
  /** Set when it has no ID tokens. */
  readonly asksWhoAmI: boolean
  begin(request: Omit<SignInRequest, "scopes" | "audience">): ReturnType<OAuthClient["beginSignIn"]>
  /** With `identifies` the tokens have claims, whose subject is the same at each sign-in. */
  finish(callback: URL, attempt: Attempt, identifies: boolean): Promise<Tokens>
  /** Its answer to "who am I", or its `userinfo`, if it has either. A token that it refuses gives status 401. */
  personOf(accessToken: string): Promise<JsonObject | undefined>
}

const GITHUB = "https://github.com"

/** What GitHub's documentation gives, since it has no discovery at this address and no ID tokens. */
const GITHUB_ENDPOINTS = {
  authorizationEndpoint: `${GITHUB}/login/oauth/authorize`,
  tokenEndpoint: `${GITHUB}/login/oauth/access_token`,
  whoAmI: "https://api.github.com/user",
}

function completed(given: SignInProviderOptions): SignInProviderOptions {
  const isGitHub = URL.parse(given.provider)?.origin === GITHUB
  return isGitHub && !given.tokenEndpoint ? { ...given, ...GITHUB_ENDPOINTS } : given
}

function addressOf({
  provider,
  authorizationEndpoint,
  tokenEndpoint,
}: SignInProviderOptions): ProviderAddress {
  if (!tokenEndpoint) return { issuer: provider }
  const isGitHubs = tokenEndpoint.endsWith("/login/oauth/access_token")
  return {
    metadata: {
      issuer: withoutSlash(provider),
      authorization_endpoint: authorizationEndpoint,
      token_endpoint: tokenEndpoint,
      token_endpoint_auth_methods_supported: isGitHubs ? ["client_secret_post"] : undefined,
    },
  }
}

/** Throws `InvalidSettings`. `identifies` is set for the provider that says who people are. */
export function checkSignInProvider(given: SignInProviderOptions, identifies: boolean): void {
  const { provider, authorizationEndpoint, tokenEndpoint, whoAmI } = completed(given)
  if (
    [provider, authorizationEndpoint, tokenEndpoint, whoAmI].some(
      (url) => url !== undefined && !isSecureUrl(url),
    )
  )
    throw invalidSettings(
      "Each address of a sign-in provider must be an https URL, or http on loopback, with no user name or password.",
    )
  if (!authorizationEndpoint !== !tokenEndpoint)
    throw invalidSettings(
      "Give both --sign-in-authorization-endpoint and --sign-in-token-endpoint, or neither.",
    )
  if (identifies && tokenEndpoint && !whoAmI)
    throw invalidSettings(
      "A provider without discovery cannot say who signed in. Give --sign-in-who-am-i (whoAmI), a URL that answers a token with its person.",
    )
}

/** A login can be changed and then be taken by someone else, so only an id will do for a subject. */
function claimsOfPerson(person: JsonObject): JsonObject {
  const { sub, id, uuid, account_id, preferred_username, login, username } = person
  return {
    ...person,
    sub: textOf(sub ?? id ?? uuid ?? account_id),
    preferred_username: preferred_username ?? login ?? username,
  }
}

export function signInProvider(given: SignInProviderOptions, access: ProviderAccess): SignInProvider {
  const options = completed(given)
  const { provider, clientId, clientSecret, scopes, audience, whoAmI } = options
  const oauth = oauthClient({ ...addressOf(options), ...access, clientId, clientSecret })

  async function personOf(accessToken: string): Promise<JsonObject | undefined> {
    const url = whoAmI ?? textOf((await oauth.metadata()).userinfo_endpoint)
    if (!url) return undefined
    const headers = { accept: "application/json", authorization: `Bearer ${accessToken}` }
    const { status, body } = await oauth.send(url, { headers })
    if (status !== 200 || !body) throw new OAuthError(`${url} answered ${status}`, undefined, status)
    const claims = claimsOfPerson(body)
    if (!subjectOf(claims)) throw new OAuthError(`${url} answered with no sub, id, uuid or account_id`)
    return claims
  }

  return {
    host: new URL(provider).host,
    oauth,
    asksWhoAmI: whoAmI !== undefined,
    begin: (request) =>
      oauth.beginSignIn({ ...request, scopes, audience, identifies: request.identifies && !whoAmI }),
    async finish(callback, attempt, identifies) {
      const tokens = await oauth.finishSignIn(callback, attempt)
      return identifies && whoAmI ? { ...tokens, claims: await personOf(tokens.accessToken) } : tokens
    },
    personOf,
  }
}
