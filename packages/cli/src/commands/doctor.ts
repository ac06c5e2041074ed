import { messageOf } from "@countersign/core"
import { signInSitesOf } from "@countersign/library"
import type { Invocation } from "../Command.ts"
import { checkConnection, checkCredential, checkDocument } from "../doctor/api.ts"
import { type Finding, ok, problem } from "../doctor/Finding.ts"
import { checkIssuer } from "../doctor/issuer.ts"
import { checkLedger } from "../doctor/ledger.ts"
import { checkSignIn } from "../doctor/signIn.ts"
import { checkWhoIsAsked } from "../doctor/whoIsAsked.ts"
import { inspect, inspectAll } from "../inspection.ts"
import { providerFetch } from "../settings/apiOptions.ts"
import { aboutApi, eachApi } from "../settings/apis.ts"
import { withAuth } from "../settings/authOptions.ts"
import { confirmationOptions } from "../settings/confirmationOptions.ts"
import { documentOf, loadSettings } from "../settings/load.ts"
import { oneCallerOptions, optionsForOneApi } from "../settings/oneCallerOptions.ts"
import { SIGN_IN_FLAGS } from "../settings/serveFlags.ts"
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

  for (const { settings: own, env: ownEnv } of eachApi(settings, env)) {
    if (own.apiName) print(styled("bold", own.apiName))
    const checkOwn = (subject: string, find: () => Promise<Finding>) =>
      check(subject, async () => {
        const finding = await find()
        return { ...finding, text: aboutApi(own, finding.text) }
      })
    const ofApi = settings.apis
      ? await optionsForOneApi(own, ownEnv)
      : { ...options, openapi: documentOf(own) }
    const api = inspect(ofApi)
    const reachable =
      (await checkOwn("Document", async () => checkDocument(await api))) &&
      (await checkOwn("Base URL", async () => ok((await api).baseUrl().href))) &&
      (await checkOwn("Connection", async () => checkConnection(ofApi, (await api).baseUrl())))
    // Over HTTP each caller brings their own.
    if (reachable && (ofApi.credential || !settings.http))
      await checkOwn("Credential", async () => checkCredential(ofApi, await api))
    const { "token-issuer": tokenIssuer } = own
    if (tokenIssuer)
      await checkOwn("Issuer", () =>
        checkIssuer(tokenIssuer, { keys: false, exchange: false }, providerFetch(own, ownEnv)),
      )
  }

  if (settings.apis) print(styled("bold", "The server"))
  if (settings.apis && problems === 0)
    await check("Tools", async () => ok(`${(await inspectAll(options)).tools.length} in all`))
  const { COUNTERSIGN_EXCHANGE_CLIENT_ID: clientId, COUNTERSIGN_EXCHANGE_CLIENT_SECRET: clientSecret } = env
  const client = clientId ? { clientId, clientSecret } : undefined
  const exchange = eachApi(settings, env).some(
    ({ settings: own }) => !own["service-credential"] && !own["sign-in"],
  )
  for (const issuer of settings.issuer ?? [])
    await check("Issuer", () =>
      checkIssuer(issuer, { keys: true, exchange, client }, providerFetch(settings, env)),
    )
  const allSettings = [settings, ...eachApi(settings, env).map((api) => api.settings)]
  if (allSettings.some((own) => Object.keys(SIGN_IN_FLAGS).some((flag) => flag in own)))
    for (const site of signInSitesOf(await withAuth(options, settings, env)))
      await check("Sign-in", () => checkSignIn(site))
  await check("Ledger", async () => checkLedger(await confirmationOptions(settings, env)))
  await check("Approval", async () =>
    checkWhoIsAsked({ ...options, confirmations: await confirmationOptions(settings, env) }, settings, env),
  )
  return problems > 0 ? 1 : 0
}
