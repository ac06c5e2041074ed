import { readFileSync } from "node:fs"
import { messageOf, TOOL_EFFECTS } from "@countersign/core"
import type { CountersignOptions, Rule } from "@countersign/library"
import { parseBaseUrl } from "@countersign/openapi"
import { UsageError } from "../UsageError.ts"
import type { Environment } from "./Flag.ts"
import { documentOf } from "./load.ts"
import type { Settings } from "./Settings.ts"

const MEGABYTE = 1024 * 1024

export const inMilliseconds = (seconds: number | undefined): number | undefined => seconds && seconds * 1000

export const inBytes = (megabytes: number | undefined): number | undefined =>
  megabytes && Math.ceil(megabytes * MEGABYTE)

/** An error does not repeat the text, which may hold a secret. */
export function pairOf(flag: string, text: string, separator = "="): [string, string] {
  const at = text.indexOf(separator)
  if (at < 1) throw new UsageError(`--${flag} needs the form name${separator}value.`)
  return [text.slice(0, at).trim(), text.slice(at + 1).trim()]
}

const VARIABLE = /\$\{(\w+)\}/g

export const variablesIn = ({ header = [], query = [] }: Settings): Array<string> =>
  [...header, ...query].flatMap((text) => [...text.matchAll(VARIABLE)].map(([, name = ""]) => name))

function fixedValues(flag: "header" | "query", settings: Settings, env: Environment): Record<string, string> {
  const fill = (_: string, name: string) => {
    if (!env[name]) throw new UsageError(`--${flag} uses the variable ${name}, which is not set.`)
    return env[name].trim()
  }
  const pairs = (settings[flag] ?? []).map((text) =>
    pairOf(flag, text.replace(VARIABLE, fill), flag === "header" ? ":" : "="),
  )
  if (flag === "header" && pairs.some(([name, value]) => !/^[\w.-]+$/.test(name) || /[^\t -~]/.test(value))) {
    throw new UsageError("--header needs the form Name: value, in printable ASCII.")
  }
  return Object.fromEntries(pairs)
}

function pemOf(flag: string, path: string, holds: string): string {
  let text: string
  try {
    text = readFileSync(path, "utf8")
  } catch (error) {
    throw new UsageError(`--${flag}: ${messageOf(error)}`)
  }
  if (!text.includes(`${holds}-----`))
    throw new UsageError(`--${flag}: ${path} holds no ${holds.toLowerCase()} in PEM form.`)
  return text
}

function rulesOf({ rules = [], effect = [], permission = [], places }: Settings): Array<Rule> {
  // A pattern may hold an equals sign, and an effect cannot.
  const effects = effect.map((text): Rule => {
    const [, match = "", chosen] = /^(.+)=(\w+)$/.exec(text) ?? []
    const known = TOOL_EFFECTS.find((one) => one === chosen)
    if (!known)
      throw new UsageError(
        `--effect needs the form tool=effect, where the effect is one of: ${TOOL_EFFECTS.join(", ")}.`,
      )
    return { match, effect: known, at: places?.get(`effect ${text}`) ?? "--effect" }
  })
  const permissions = permission.map((text): Rule => {
    const [match, scopes] = pairOf("permission", text)
    return {
      match,
      permissions: scopes.split(",").filter(Boolean),
      at: places?.get(`permission ${text}`) ?? "--permission",
    }
  })
  return [...rules, ...effects, ...permissions]
}

function patternsOf(flag: "include" | "exclude" | "pin", settings: Settings) {
  return settings[flag]?.flatMap((text) =>
    text.split(",").map((match) => ({ match, at: settings.places?.get(`${flag} ${text}`) ?? `--${flag}` })),
  )
}

/** How calls reach the API, whichever document says what they are. */
export function networkOptions(settings: Settings, env: Environment): CountersignOptions {
  const { "ca-file": ca, "client-cert": cert, "client-key": key = cert } = settings
  if (key && !cert) throw new UsageError("--client-key needs --client-cert.")
  return {
    callTimeoutMs: inMilliseconds(settings.timeout),
    maxAnswerBytes: inBytes(settings["max-answer-mb"]),
    resultBudget: settings["result-budget"],
    ca: ca && pemOf("ca-file", ca, "CERTIFICATE"),
    clientCertificate:
      cert && key
        ? { cert: pemOf("client-cert", cert, "CERTIFICATE"), key: pemOf("client-key", key, "PRIVATE KEY") }
        : undefined,
    proxy: {
      http: env.http_proxy || env.HTTP_PROXY,
      https: env.https_proxy || env.HTTPS_PROXY,
      bypass: env.no_proxy || env.NO_PROXY,
    },
  }
}

/** Which tools there are, and which of them are listed. */
export function toolOptions(settings: Settings): CountersignOptions {
  const nameLimit = settings["name-limit"]
  if (nameLimit !== undefined && (nameLimit < 24 || nameLimit > 128))
    throw new UsageError("--name-limit must be from 24 to 128.")
  return {
    listing: settings.tools,
    pin: patternsOf("pin", settings),
    include: patternsOf("include", settings),
    exclude: patternsOf("exclude", settings),
    readOnly: settings["read-only"],
    rules: rulesOf(settings),
    nameLimit,
  }
}

/** What the settings say of the API and its tools, as the library takes it. */
export function apiOptions(
  settings: Settings,
  env: Environment,
): CountersignOptions & { readonly openapi: string } {
  const openapi = documentOf(settings)
  if (/^https?:/i.test(openapi) && !URL.canParse(openapi))
    throw new UsageError("--openapi is not a valid URL.")
  return {
    ...networkOptions(settings, env),
    ...toolOptions(settings),
    openapi,
    baseUrl: settings["base-url"],
    serverVariables: Object.fromEntries(
      (settings["server-var"] ?? []).map((text) => pairOf("server-var", text)),
    ),
    overlays: settings.overlay,
    documentToken: env.COUNTERSIGN_DOCUMENT_TOKEN?.trim() || undefined,
    sendCredentialAs: settings.auth,
    credentialOrigins: settings["credential-origin"]?.map(
      (origin) => parseBaseUrl(origin, "--credential-origin").origin,
    ),
    headers: fixedValues("header", settings, env),
    query: fixedValues("query", settings, env),
  }
}
