import { groupedBy } from "@countersign/core"
import type { SignInOptions, SignInProviderOptions, SignInSite } from "@countersign/library"
import { withoutSlash } from "@countersign/oauth"
import { UsageError } from "../UsageError.ts"
import { pairOf } from "./apiOptions.ts"
import { byApi, eachApi, type OneApi } from "./apis.ts"
import type { Environment } from "./Flag.ts"
import { nameOf, type ServeSettings, SIGN_IN_FLAGS } from "./serveFlags.ts"

const scopesOf = ({ "sign-in-scope": scopes = [] }: ServeSettings) =>
  scopes.flatMap((text) => text.split(/[\s,]+/)).filter(Boolean)

/** The provider that these settings name, if any, with the application that the environment names. */
function providerOf({ settings, env }: OneApi): SignInProviderOptions | undefined {
  const { "sign-in": provider } = settings
  const stray = Object.keys(SIGN_IN_FLAGS).find((flag) => flag in settings)
  if (provider === undefined && stray) throw new UsageError(`${nameOf(settings, stray)} needs --sign-in.`)
  if (provider === undefined) return undefined
  if (settings.scope)
    throw new UsageError(`${nameOf(settings, "scope")} is for login. With --sign-in, give --sign-in-scope.`)
  const clientId = env.COUNTERSIGN_SIGN_IN_CLIENT_ID?.trim()
  if (!clientId)
    throw new UsageError(
      `${nameOf(settings, "sign-in")} needs an OAuth application at that provider. Register one, and set COUNTERSIGN_SIGN_IN_CLIENT_ID and COUNTERSIGN_SIGN_IN_CLIENT_SECRET.`,
    )
  return {
    provider,
    clientId,
    clientSecret: env.COUNTERSIGN_SIGN_IN_CLIENT_SECRET?.trim() || undefined,
    scopes: scopesOf(settings),
    audience: settings["sign-in-audience"],
    authorizationEndpoint: settings["sign-in-authorization-endpoint"],
    tokenEndpoint: settings["sign-in-token-endpoint"],
    whoAmI: settings["sign-in-who-am-i"],
  }
}

function allowedBy(settings: ServeSettings): SignInOptions["allow"] {
  const pairs = settings["sign-in-allow"]?.map((text) =>
    pairOf(nameOf(settings, "sign-in-allow", text), text),
  )
  const byClaim = [...groupedBy(pairs ?? [], ([claim]) => claim)]
  return (
    pairs && Object.fromEntries(byClaim.map(([claim, given]) => [claim, given.map(([, value]) => value)]))
  )
}

/** What a server says as it starts, and `doctor` too. */
export const describeSite = ({ provider, redirectUri, isForAll }: SignInSite): string =>
  `${isForAll ? "Everyone with an account may sign in" : "People sign in"} at ${provider.host}. Its OAuth application needs the redirect URI ${redirectUri}`

export interface SignIns {
  readonly ofServer: SignInOptions | undefined
  /** By name, for the APIs at which people connect an account. */
  readonly ofApis: Readonly<Record<string, SignInProviderOptions | undefined>>
}

export async function signInsOf(settings: ServeSettings, env: Environment): Promise<SignIns> {
  const provider = providerOf({ settings, env })
  const server = provider && { ...provider, allow: allowedBy(settings), offline: settings["sign-in-offline"] }
  if (!settings.apis) return { ofServer: server, ofApis: {} }
  // A token is for one API, so a second at the same provider needs an application of its own.
  const sharing = eachApi(settings, env).find(
    (api) =>
      withoutSlash(api.settings["sign-in"] ?? "") === (server && withoutSlash(server.provider)) &&
      !api.env.COUNTERSIGN_SIGN_IN_CLIENT_ID,
  )?.settings
  return {
    ofServer: server && {
      ...server,
      api: sharing?.apiName,
      scopes: [...scopesOf(settings), ...scopesOf(sharing ?? {})],
      audience: sharing?.["sign-in-audience"] ?? server.audience,
    },
    ofApis: await byApi(settings, env, (api) =>
      api.settings.apiName === sharing?.apiName ? undefined : providerOf(api),
    ),
  }
}
