import { jwtAuthenticator, type AccessTokenOptions, type ServeOptions } from "@countersign/library"
import { UsageError } from "../UsageError.ts"
import { pairOf, providerFetch } from "./apiOptions.ts"
import { byApi } from "./apis.ts"
import { namedCredential } from "./credentialOptions.ts"
import type { Environment } from "./Flag.ts"
import { nameOf, OAUTH_FLAGS, type ServeSettings } from "./serveFlags.ts"

const NO_OWN_CREDENTIAL =
  "With --http each caller brings their own credential, so the server must hold none. Unset COUNTERSIGN_TOKEN and its like; COUNTERSIGN_DOCUMENT_TOKEN reads a protected document."

async function upstreamOf(
  settings: ServeSettings,
  env: Environment,
  hasClient: boolean,
): Promise<NonNullable<AccessTokenOptions["upstreams"]>[string]> {
  const service = await namedCredential(settings, env)
  if (settings["service-credential"]) {
    // One of several APIs may take no credential at all.
    if (service || settings.apiName) return { service: service ?? false }
    throw new UsageError(
      "--service-credential needs a credential: COUNTERSIGN_TOKEN, --token-file, --token-command or client credentials.",
    )
  }
  if (service)
    throw new UsageError(
      `${NO_OWN_CREDENTIAL} To call the API with it for every caller, say --service-credential.`,
    )
  if (!hasClient) {
    throw new UsageError(
      "A caller's token is never passed on, so the API needs another. Set COUNTERSIGN_EXCHANGE_CLIENT_ID and COUNTERSIGN_EXCHANGE_CLIENT_SECRET for token exchange, or say --service-credential.",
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

/** Who may call over HTTP, and as whom the API is then called. */
export async function authOptions(
  settings: ServeSettings,
  env: Environment,
): Promise<Pick<ServeOptions, "auth" | "protectedResource">> {
  const { issuer: issuers = [], audience, "tenant-claim": tenantClaim } = settings
  if (issuers.length === 0) {
    const stray = Object.keys(OAUTH_FLAGS).find((flag) => flag in settings)
    if (stray) throw new UsageError(`${nameOf(settings, stray)} needs --issuer.`)
    if (await namedCredential(settings, env)) throw new UsageError(NO_OWN_CREDENTIAL)
    return {}
  }
  const { COUNTERSIGN_EXCHANGE_CLIENT_ID: id, COUNTERSIGN_EXCHANGE_CLIENT_SECRET: secret } = env
  const client = id && secret ? { id, secret } : undefined
  return {
    protectedResource: await resourceOf(settings, env, issuers),
    auth: jwtAuthenticator({
      // Only the first issuer is asked about opaque tokens, so that no issuer sees another's tokens.
      issuers: issuers.map((url, index) => ({ url, client, introspects: index === 0 })),
      fetch: providerFetch(settings, env),
      audience,
      tenantClaim,
      implies: hierarchyOf(settings),
      ...(settings.apis
        ? {
            upstreams: await byApi(settings, env, (api) =>
              upstreamOf(api.settings, api.env, client !== undefined),
            ),
          }
        : { upstream: await upstreamOf(settings, env, client !== undefined) }),
    }),
  }
}
