import { messageOf, ToolRefused } from "@countersign/core"
import type { OneCallerOptions } from "@countersign/library"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type { CredentialSource } from "../credentials/CredentialSource.ts"
import { hasLogins } from "../credentials/LoginFile.ts"
import { storedLogin } from "../credentials/storedLogin.ts"
import { UsageError } from "../UsageError.ts"
import { providerFetch } from "./apiOptions.ts"
import type { Environment } from "./Flag.ts"
import type { ServeSettings } from "./serveFlags.ts"

type Chosen = OneCallerOptions["credential"]

const credentialOf = (source: CredentialSource): Chosen => ({
  name: () => source.identity,
  get: Effect.tryPromise({
    try: async () => Redacted.make(await source.get()),
    catch: (error) =>
      new ToolRefused({
        code: "no_credential",
        message: `Nothing was sent, for want of a credential. ${messageOf(error)}`,
      }),
  }),
  rejected: (secret) => source.rejected(Redacted.value(secret)),
})

async function clientCredentialsOf(
  settings: ServeSettings,
  env: Environment,
  clientSecret: string,
): Promise<CredentialSource> {
  const {
    "client-id": clientId,
    "token-issuer": issuer,
    "token-endpoint": token,
    scope: scopes = [],
  } = settings
  const server = token ? { endpoints: { token } } : issuer && { issuer }
  if (!clientId || !server)
    throw new UsageError("Client credentials need --client-id, and --token-issuer or --token-endpoint.")
  return (await import("../credentials/clientCredentials.ts")).clientCredentials({
    ...server,
    clientId,
    clientSecret,
    scopes,
    audience: settings["token-audience"],
    fetch: providerFetch(settings, env),
  })
}

/** The credential that the settings or the environment name, if any. */
export async function namedCredential(settings: ServeSettings, env: Environment): Promise<Chosen> {
  const { "token-file": file, "token-command": command } = settings
  const token = env.COUNTERSIGN_TOKEN?.trim()
  const secret = settings["client-id"] === undefined ? undefined : env.COUNTERSIGN_CLIENT_SECRET
  if ([token, file, command, secret].filter(Boolean).length > 1) {
    throw new UsageError(
      "Give one credential: COUNTERSIGN_TOKEN, --token-file, --token-command or client credentials.",
    )
  }
  if (token && /[^ -~\xa0-\uffff]/.test(token))
    throw new UsageError("COUNTERSIGN_TOKEN holds a line break or a control character.")
  if (file) return credentialOf((await import("../credentials/tokenFile.ts")).tokenFile(file))
  if (command)
    return credentialOf((await import("../credentials/tokenCommand.ts")).tokenCommand(command, env))
  return secret ? credentialOf(await clientCredentialsOf(settings, env, secret)) : token || undefined
}

/** For one caller: the named credential, or else the sign-in that `login` stored for this API. */
export async function callerCredential(
  settings: ServeSettings,
  env: Environment,
  baseUrl: () => Promise<string | undefined>,
): Promise<Chosen> {
  const named = await namedCredential(settings, env)
  if (named || !hasLogins(env)) return named
  const url = settings["base-url"] ?? (await baseUrl())
  const login =
    url && URL.canParse(url)
      ? storedLogin(url, env, { fetch: providerFetch(settings, env), api: settings.apiName })
      : undefined
  return login && credentialOf(login)
}
