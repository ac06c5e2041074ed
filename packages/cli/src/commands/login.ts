import type { ProviderAddress } from "@countersign/oauth"
import { oauthEndpointsOf } from "@countersign/openapi"
import type { Invocation } from "../Command.ts"
import { login, logout } from "../credentials/login.ts"
import { inspect } from "../inspection.ts"
import { apiOptions, providerFetch } from "../settings/apiOptions.ts"
import { eachApi, type OneApi } from "../settings/apis.ts"
import { loadSettings } from "../settings/load.ts"
import { print } from "../terminal.ts"
import { UsageError } from "../UsageError.ts"

function declaredServer(
  { discovery, token, authorization, device }: ReturnType<typeof oauthEndpointsOf>,
  baseUrl: string,
): ProviderAddress {
  const absolute = (url: string | undefined) => url && new URL(url, baseUrl).href
  if (discovery)
    return { issuer: new URL(discovery, baseUrl).href.replace(/\/\.well-known\/openid-configuration$/, "") }
  if (!token) throw new UsageError("The document names no OAuth token endpoint. Give --token-issuer.")
  return {
    endpoints: {
      token: new URL(token, baseUrl).href,
      authorization: absolute(authorization),
      device: absolute(device),
    },
  }
}

function chosenApi(apis: ReadonlyArray<OneApi>, name: string | undefined): OneApi {
  const chosen = apis.find(({ settings }) => settings.apiName === name)
  if (chosen) return chosen
  const names = apis.flatMap(({ settings }) => settings.apiName ?? [])
  throw new UsageError(
    names.length > 0
      ? `Name the API to sign in to: ${names.join(", ")}.`
      : "These settings have one API, so name none.",
  )
}

export async function run({ given, positionals: [name], env: shared, folder }: Invocation): Promise<void> {
  // With several APIs, a flag such as --client-id is for the one that is named.
  const { config, ...flags } = given
  const written = await loadSettings(
    { ...(config && { config }), ...(flags.openapi && { openapi: flags.openapi }) },
    folder,
  )
  const chosen = chosenApi(eachApi(written.apis ? written : await loadSettings(given, folder), shared), name)
  const { settings, env } = name ? { ...chosen, settings: { ...chosen.settings, ...flags } } : chosen
  const { "client-id": clientId, "token-issuer": issuer, scope: scopes = [] } = settings
  let reading: ReturnType<typeof inspect> | undefined
  const api = () => (reading ??= inspect(apiOptions(settings, env)))
  const baseUrl = settings["base-url"] ?? (await api()).baseUrl().href
  const fetch = providerFetch(settings, env)
  if (given.logout) return logout(baseUrl, { env, print, api: name }, fetch)
  if (!clientId)
    throw new UsageError(
      "Give --client-id: the id under which Countersign is registered at the API's issuer.",
    )
  const server = issuer ? { issuer } : declaredServer(oauthEndpointsOf((await api()).document), baseUrl)
  const port = typeof given.port === "number" ? given.port : undefined
  const clientSecret = env.COUNTERSIGN_CLIENT_SECRET || undefined
  await login(
    {
      ...server,
      baseUrl,
      clientId,
      clientSecret,
      scopes,
      audience: settings["token-audience"],
      fetch,
      device: given.device === true,
      port,
    },
    { env, print, api: name },
  )
}
