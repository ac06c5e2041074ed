import { messageOf } from "@countersign/core"
import type { Invocation } from "../Command.ts"
import { checkConnection, checkCredential, checkDocument } from "../doctor/api.ts"
import { type Finding, ok, problem } from "../doctor/Finding.ts"
import { checkIssuer } from "../doctor/issuer.ts"
import { checkLedger } from "../doctor/ledger.ts"
import { checkWhoIsAsked } from "../doctor/whoIsAsked.ts"
import { inspect } from "../inspection.ts"
import { confirmationOptions } from "../settings/confirmationOptions.ts"
import { loadSettings } from "../settings/load.ts"
import { oneCallerOptions } from "../settings/oneCallerOptions.ts"
import { harmless, print, styled, withProgress } from "../terminal.ts"

const COLOURS = { ok: "green", warning: "yellow", problem: "red" } as const

export async function run({ given, env, folder }: Invocation): Promise<number> {
  const settings = await loadSettings(given, folder)
  const options = await oneCallerOptions(settings, env)
  let problems = 0

  /** Says whether the checks that build on this one can run. */
  async function check(subject: string, find: () => Promise<Finding>): Promise<boolean> {
    const { verdict, text } = await withProgress(`Checking the ${subject.toLowerCase()}`, find()).catch(
      (error) => problem(messageOf(error)),
    )
    print(`${styled(COLOURS[verdict], verdict.padEnd(8))} ${subject.padEnd(11)} ${harmless(text)}`)
    if (verdict === "problem") problems++
    return verdict !== "problem"
  }

  const api = inspect(options)
  const reachable =
    (await check("Document", async () => checkDocument(await api))) &&
    (await check("Base URL", async () => ok((await api).baseUrl().href))) &&
    (await check("Connection", async () => checkConnection(options, (await api).baseUrl())))
  // Over HTTP each caller brings their own.
  if (reachable && (options.credential || !settings.http))
    await check("Credential", async () => checkCredential(options, await api))

  const { issuer: issuers = [], "token-issuer": tokenIssuer } = settings
  for (const issuer of issuers)
    await check("Issuer", () =>
      checkIssuer(issuer, { keys: true, exchange: !settings["service-credential"] }),
    )
  if (tokenIssuer) await check("Issuer", () => checkIssuer(tokenIssuer, { keys: false, exchange: false }))
  await check("Ledger", async () => checkLedger(await confirmationOptions(settings, env)))
  await check("Approval", async () =>
    checkWhoIsAsked({ ...options, confirmations: await confirmationOptions(settings, env) }, settings, env),
  )
  return problems > 0 ? 1 : 0
}
