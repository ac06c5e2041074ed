import { realpathSync } from "node:fs"
import { homedir } from "node:os"
import { messageOf } from "@countersign/core"
import { locate, readLocal } from "@countersign/openapi"
import type { Invocation } from "../Command.ts"
import { COMMANDS, flagsOf } from "../commands.ts"
import { connect, type ConnectOptions } from "../connect/connect.ts"
import { lastingPath } from "../connect/lastingPath.ts"
import type { LocalOptions } from "../connect/Setup.ts"
import { hasLogins } from "../credentials/LoginFile.ts"
import { isFile } from "../serving/untilStopped.ts"
import { toolOptions, variablesIn } from "../settings/apiOptions.ts"
import { eachApi, variableFor } from "../settings/apis.ts"
import { confirmationOptions } from "../settings/confirmationOptions.ts"
import type { Environment, Flags } from "../settings/Flag.ts"
import { configPathOf, documentOf, loadSettings } from "../settings/load.ts"
import { type Given, printFlags } from "../settings/parse.ts"
import type { ServeSettings } from "../settings/serveFlags.ts"
import { askUser, canAsk, print } from "../terminal.ts"
import { UsageError } from "../UsageError.ts"
import { stdioOptions, VARIABLES } from "./guestcraft.ts"

/** Any server is passed those of these that are set. */
const SERVER_SECRETS = [
  "COUNTERSIGN_DOCUMENT_TOKEN",
  "COUNTERSIGN_DATABASE_URL",
  "COUNTERSIGN_SEAL_KEYS",
  "COUNTERSIGN_NOTIFY_URL",
  "COUNTERSIGN_NOTIFY_SECRET",
]

const NOT_OVER_HTTP =
  "An assistant does not start a server with --http. Start it yourself, and connect with --url."

function secretsOf(settings: ServeSettings, env: Environment): Array<string> {
  const hasOtherSource = settings["token-file"] ?? settings["token-command"] ?? settings["client-id"]
  const wantsToken = env.COUNTERSIGN_TOKEN || !(hasLogins(env) || settings.apiName)
  return [
    ...(!hasOtherSource && wantsToken ? ["COUNTERSIGN_TOKEN"] : []),
    ...(settings["client-id"] && env.COUNTERSIGN_CLIENT_SECRET ? ["COUNTERSIGN_CLIENT_SECRET"] : []),
    ...SERVER_SECRETS.filter((name) => env[name]),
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

type Served = Omit<LocalOptions, "command">

async function served(flags: Given, { env, folder }: Invocation): Promise<Served> {
  const settings = await loadSettings(flags, folder)
  if (settings.http) throw new UsageError(NOT_OVER_HTTP)
  const apis = eachApi(settings, env)
  for (const api of apis) await checkFiles(api.settings)
  const variables = apis.flatMap((api) =>
    secretsOf(api.settings, api.env).map((variable) => variableFor(api.settings, variable)),
  )
  const config = configPathOf(flags, folder)
  return {
    args: ["serve", ...printFlags({ ...flags, ...(config && { config }) })],
    variables: [...new Set(variables)],
    options: {
      confirmations: await confirmationOptions(settings, env),
      rules: [{ settings }, ...apis].flatMap((api) => toolOptions(api.settings).rules ?? []),
    },
  }
}

async function guestcraft(flags: Given, { env }: Invocation): Promise<Served> {
  if (flags.http) throw new UsageError(NOT_OVER_HTTP)
  const { baseUrl, workspaceId, apiKey, organizationToken } = VARIABLES
  const isSet = (name: string) => env[name]?.trim()
  return {
    options: await stdioOptions(flags, env),
    args: ["guestcraft", ...printFlags(flags)],
    variables: [apiKey, organizationToken, ...SERVER_SECRETS].filter(isSet),
    settings: Object.fromEntries([baseUrl, workspaceId].filter(isSet).map((name) => [name, env[name] ?? ""])),
  }
}

function refuseOthers(flags: Given, known: Flags, what: string): void {
  const stray = Object.keys(flags).find((flag) => !Object.hasOwn(known, flag))
  if (stray) throw new UsageError(`--${stray} cannot go with ${what}.`)
}

async function serverOf(invocation: Invocation): Promise<ConnectOptions["server"]> {
  const { given, positionals, env } = invocation
  const { name: _name, print: _print, yes: _yes, url, ...flags } = given
  const [, command = "serve"] = positionals
  const target = command === "serve" || command === "guestcraft" ? COMMANDS[command] : undefined
  if (!target)
    throw new UsageError(
      "After the assistant's name only guestcraft may follow. Give a server's address as --url.",
    )
  if (typeof url === "string") {
    refuseOthers(flags, {}, "--url: that server has its own settings")
    return url
  }
  refuseOthers(flags, flagsOf(target), command)
  const server = await (command === "serve" ? served : guestcraft)(flags, invocation)
  const bin = lastingPath(realpathSync(process.argv[1] ?? ""), env)
  return { ...server, command: lastingPath(process.execPath, env), args: [bin, ...server.args] }
}

export async function run(invocation: Invocation): Promise<void> {
  const { given, positionals, env, folder } = invocation
  const [client, command] = positionals
  if (client === undefined)
    throw new UsageError("Name the assistant to connect. See countersign connect --help.")
  const usualName = command === "guestcraft" ? command : undefined
  await connect(
    {
      client,
      name: typeof given.name === "string" ? given.name : usualName,
      print: given.print === true,
      yes: given.yes === true,
      server: await serverOf(invocation),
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
