import {
  jwtAuthenticator,
  type AccessTokenOptions,
  type Credential,
  type ServeOptions,
  type SignInOptions,
} from "@countersign/library"
import { UsageError } from "../UsageError.ts"
import { pairOf, providerFetch } from "./apiOptions.ts"
import { byApi, type OneApi } from "./apis.ts"
import { namedCredential } from "./credentialOptions.ts"
import type { Environment } from "./Flag.ts"
import { nameOf, OAUTH_FLAGS, type ServeSettings } from "./serveFlags.ts"
import { signInsOf } from "./signInOptions.ts"

const NO_OWN_CREDENTIAL =
  "With --http each caller brings their own credential, so the server must hold none. Unset COUNTERSIGN_TOKEN and its like; COUNTERSIGN_DOCUMENT_TOKEN reads a protected document."

type WayToApi = NonNullable<AccessTokenOptions["upstreams"]>[string]

/** The server's own credential for an API. One of several may take none at all, which is `false`. */
async function serviceOf({ settings, env }: OneApi): Promise<string | Credential | false | undefined> {
  const service = await namedCredential(settings, env)
  if (!settings["service-credential"]) {
    if (!service) return undefined
    const remedy = settings["sign-in"]
      ? ""
      : " To call the API with it for every caller, say --service-credential."
    throw new UsageError(NO_OWN_CREDENTIAL + remedy)
  }
  if (settings["sign-in"])
    throw new UsageError(
      "With --sign-in the API is called as each person, so leave out --service-credential.",
    )
  if (service || settings.apiName) return service ?? false
  throw new UsageError(
    "--service-credential needs a credential: COUNTERSIGN_TOKEN, --token-file, --token-command or client credentials.",
  )
}

/** Nothing for an API at which each person connects their account. */
async function upstreamOf(api: OneApi, hasClient: boolean): Promise<WayToApi | undefined> {
  const [{ settings }, service] = [api, await serviceOf(api)]
  if (service !== undefined) return { service }
  if (settings["sign-in"]) return undefined
  if (!hasClient) {
    throw new UsageError(
      "A caller's token is never passed on, so the API needs another. Set COUNTERSIGN_EXCHANGE_CLIENT_ID and COUNTERSIGN_EXCHANGE_CLIENT_SECRET for token exchange, or say --sign-in <the API's provider> or --service-credential.",
    )
  }
  const { "exchange-audience": audience, "exchange-scope": scope } = settings
  return {
    exchange: {
      audience,
      scope,
      resource: settings["exchange-resource"] ?? (audience ? undefined : settings["base-url"]),
    },
  }
}

const defined = <A>(all: Record<string, A | undefined>): Record<string, A> =>
  Object.fromEntries(Object.entries(all).filter((entry): entry is [string, A] => entry[1] !== undefined))

/** Under a team's sign-in, the APIs that are not called as the person. */
async function servicesOf(settings: ServeSettings, env: Environment): Promise<SignInOptions["services"]> {
  const services = await byApi(settings, env, async (api) => {
    const service = await serviceOf(api)
    if (service !== undefined || api.settings["sign-in"]) return service
    throw new UsageError(
      "Say how it is called: with sign-in, the provider of its tokens, or with service-credential.",
    )
  })
  return defined(services)
}

async function resourceOf(
  settings: ServeSettings,
  env: Environment,
  issuers: ReadonlyArray<string>,
): Promise<ServeOptions["protectedResource"]> {
  const {
    resource,
    "served-host": hosts,
    "served-hosts-query": query,
    "trust-proxy": trustedProxies,
  } = settings
  if ([resource, hosts, query].filter(Boolean).length !== 1)
    throw new UsageError("--issuer needs one of --resource <url>, --served-host and --served-hosts-query.")
  if (resource) return { resource, issuers }
  return {
    issuers,
    trustedProxies,
    servedHosts: hosts ?? (await import("./servedHosts.ts")).hostsByQuery(query ?? "", env),
  }
}

function hierarchyOf(settings: ServeSettings): Record<string, Array<string>> {
  const { "scope-implies": pairs = [] } = settings
  const implied = new Map<string, Array<string>>()
  for (const [scope, lesser] of pairs.map((text) => pairOf(nameOf(settings, "scope-implies", text), text)))
    implied.set(scope, [...(implied.get(scope) ?? []), ...lesser.split(",")])
  return Object.fromEntries(implied)
}

type AuthOptions = Pick<ServeOptions, "auth" | "path" | "protectedResource" | "signIn">

async function withIssuers(
  settings: ServeSettings,
  env: Environment,
  issuers: ReadonlyArray<string>,
): Promise<AuthOptions> {
  const { COUNTERSIGN_EXCHANGE_CLIENT_ID: id, COUNTERSIGN_EXCHANGE_CLIENT_SECRET: secret } = env
  const client = id && secret ? { id, secret } : undefined
  return {
    protectedResource: await resourceOf(settings, env, issuers),
    auth: jwtAuthenticator({
      // Only the first issuer is asked about opaque tokens, so that no issuer sees another's tokens.
      issuers: issuers.map((url, index) => ({ url, client, introspects: index === 0 })),
      fetch: providerFetch(settings, env),
      audience: settings.audience,
      tenantClaim: settings["tenant-claim"],
      implies: hierarchyOf(settings),
      ...(settings.apis
        ? { upstreams: defined(await byApi(settings, env, (api) => upstreamOf(api, client !== undefined))) }
        : { upstream: await upstreamOf({ settings, env }, client !== undefined) }),
    }),
  }
}

async function authOptions(
  settings: ServeSettings,
  env: Environment,
  signIn: SignInOptions | undefined,
): Promise<AuthOptions> {
  const { issuer: issuers = [], resource } = settings
  if (issuers.length > 0) return { ...(await withIssuers(settings, env, issuers)), signIn }
  const stray = Object.keys(OAUTH_FLAGS).find((flag) => flag in settings && !(signIn && flag === "resource"))
  if (stray)
    throw new UsageError(
      `${nameOf(settings, stray)} needs ${stray === "resource" ? "--sign-in or " : ""}--issuer.`,
    )
  if (await namedCredential(settings, env)) throw new UsageError(NO_OWN_CREDENTIAL)
  if (!signIn) return {}
  return {
    path: URL.parse(resource ?? "")?.pathname,
    protectedResource: { resource: resource ?? "" },
    signIn: { ...signIn, services: settings.apis && (await servicesOf(settings, env)) },
  }
}

/** Adds who may call over HTTP, and as whom each API is then called. */
export async function withAuth(
  served: ServeOptions,
  settings: ServeSettings,
  env: Environment,
): Promise<ServeOptions> {
  const { ofServer, ofApis } = await signInsOf(settings, env)
  const apis = Object.entries(served.apis ?? {}).map(([name, api]) => [
    name,
    { ...api, signIn: ofApis[name] },
  ])
  return {
    ...served,
    ...(served.apis && { apis: Object.fromEntries(apis) }),
    ...(await authOptions(settings, env, ofServer)),
  }
}
