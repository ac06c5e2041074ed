import { realpathSync } from "node:fs"
import { homedir } from "node:os"
import { messageOf } from "@countersign/core"
import { locate, readLocal } from "@countersign/openapi"
import type { Invocation } from "../Command.ts"
import { connect } from "../connect/connect.ts"
import { hasLogins } from "../credentials/LoginFile.ts"
import { isFile } from "../serving/untilStopped.ts"
import { variablesIn } from "../settings/apiOptions.ts"
import { eachApi, variableFor } from "../settings/apis.ts"
import type { Environment } from "../settings/Flag.ts"
import { configPathOf, documentOf, loadSettings } from "../settings/load.ts"
import { printFlags } from "../settings/parse.ts"
import type { ServeSettings } from "../settings/serveFlags.ts"
import { askUser, canAsk, print } from "../terminal.ts"
import { UsageError } from "../UsageError.ts"

const OPTIONAL_VARIABLES = ["COUNTERSIGN_DOCUMENT_TOKEN", "COUNTERSIGN_DATABASE_URL", "COUNTERSIGN_SEAL_KEYS"]
/** These clients cannot refer to a secret, so they can pass on only one that is set now. */
const NEEDS_VALUE = new Set(["claude-desktop", "inspector"])

function secretsOf(client: string, settings: ServeSettings, env: Environment): Array<string> {
  const hasOtherSource = settings["token-file"] ?? settings["token-command"] ?? settings["client-id"]
  const wantsToken = env.COUNTERSIGN_TOKEN || !(NEEDS_VALUE.has(client) || hasLogins(env) || settings.apiName)
  return [
    ...(!hasOtherSource && wantsToken ? ["COUNTERSIGN_TOKEN"] : []),
    ...(settings["client-id"] && env.COUNTERSIGN_CLIENT_SECRET ? ["COUNTERSIGN_CLIENT_SECRET"] : []),
    ...OPTIONAL_VARIABLES.filter((name) => env[name]),
    ...new Set(variablesIn(settings)),
  ]
}

/** An assistant hides why a server did not start, so a missing file is named here. */
async function checkFiles(settings: ServeSettings): Promise<void> {
  for (const source of [documentOf(settings), ...(settings.overlay ?? [])]) {
    if (!isFile({ openapi: source })) continue
    await readLocal(locate(source)).catch((error) => {
      throw new UsageError(messageOf(error))
    })
  }
}

export async function run({ given, positionals: [client], env, folder }: Invocation): Promise<void> {
  if (client === undefined)
    throw new UsageError("Name the assistant to connect. See countersign connect --help.")
  const { name, print: onlyPrint, yes, ...flags } = given
  const settings = await loadSettings(flags, folder)
  if (settings.http)
    throw new UsageError("connect sets up a stdio server. For one with --http, give the assistant its URL.")
  const apis = eachApi(settings, env)
  for (const api of apis) await checkFiles(api.settings)
  const variables = apis.flatMap((api) =>
    secretsOf(client, api.settings, api.env).map((variable) => variableFor(api.settings, variable)),
  )
  const config = configPathOf(flags, folder)
  const args = [
    realpathSync(process.argv[1] ?? ""),
    "serve",
    ...printFlags({ ...flags, ...(config && { config }) }),
  ]
  await connect(
    {
      client,
      name: typeof name === "string" ? name : undefined,
      print: onlyPrint === true,
      yes: yes === true,
      entry: { command: process.execPath, args },
      variables: [...new Set(variables)],
    },
    {
      env,
      cwd: folder,
      home: homedir(),
      platform: process.platform,
      print,
      ask: canAsk() ? askUser : undefined,
    },
  )
}
