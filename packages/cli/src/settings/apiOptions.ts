import { existsSync, readFileSync } from "node:fs"
import { type Fetch, messageOf, TOOL_EFFECTS } from "@countersign/core"
import { type CountersignOptions, optionTables, type Rule } from "@countersign/library"
import { fetchThrough, parseBaseUrl } from "@countersign/openapi"
import { UsageError } from "../UsageError.ts"
import { type Environment, optionsFrom } from "./Flag.ts"
import { documentOf } from "./load.ts"
import { nameOf, type ServeSettings } from "./serveFlags.ts"

/** An error does not repeat the text, which may hold a secret. */
export function pairOf(name: string, text: string, separator = "="): [string, string] {
  const at = text.indexOf(separator)
  if (at < 1) throw new UsageError(`${name} needs the form name${separator}value.`)
  return [text.slice(0, at).trim(), text.slice(at + 1).trim()]
}

const VARIABLE = /\$\{(\w+)\}/g

export const variablesIn = ({ header = [], query = [] }: ServeSettings): Array<string> =>
  [...header, ...query].flatMap((text) => [...text.matchAll(VARIABLE)].map(([, name = ""]) => name))

function fixedValues(
  flag: "header" | "query",
  settings: ServeSettings,
  env: Environment,
): Record<string, string> {
  const pairs = (settings[flag] ?? []).map((text) => {
    const written = nameOf(settings, flag, text)
    const filled = text.replace(VARIABLE, (_, variable: string) => {
      if (!env[variable]) throw new UsageError(`${written} uses the variable ${variable}, which is not set.`)
      return env[variable].trim()
    })
    const [name, value] = pairOf(written, filled, flag === "header" ? ":" : "=")
    if (flag === "header" && (!/^[\w.-]+$/.test(name) || /[^\t -~]/.test(value)))
      throw new UsageError(`${written} needs the form Name: value, in printable ASCII.`)
    return [name, value]
  })
  return Object.fromEntries(pairs)
}

function pemOf(name: string, path: string, holds: string): string {
  let text: string
  try {
    text = readFileSync(path, "utf8")
  } catch (error) {
    throw new UsageError(`${name}: ${messageOf(error)}`)
  }
  if (!text.includes(`${holds}-----`))
    throw new UsageError(`${name}: ${path} holds no ${holds.toLowerCase()} in PEM form.`)
  return text
}

/** Where a pattern was written, for the error that it matches nothing. */
const placeOfPattern = (settings: ServeSettings, flag: string, text: string): string =>
  settings.placeOf?.(flag, text) ?? `--${flag}`

function rulesOf(settings: ServeSettings): Array<Rule> {
  const { rules = [], effect = [], permission = [] } = settings
  // A pattern may hold an equals sign, and an effect cannot.
  const effects = effect.map((text): Rule => {
    const [, match = "", chosen] = /^(.+)=(\w+)$/.exec(text) ?? []
    const known = TOOL_EFFECTS.find((one) => one === chosen)
    if (!known)
      throw new UsageError(
        `${nameOf(settings, "effect", text)} needs the form tool=effect, where the effect is one of: ${TOOL_EFFECTS.join(", ")}.`,
      )
    return { match, effect: known, at: placeOfPattern(settings, "effect", text) }
  })
  const permissions = permission.map((text): Rule => {
    const [match, scopes] = pairOf(nameOf(settings, "permission", text), text)
    return {
      match,
      permissions: scopes.split(",").filter(Boolean),
      at: placeOfPattern(settings, "permission", text),
    }
  })
  return [...rules, ...effects, ...permissions]
}

function patternsOf(flag: "include" | "exclude" | "pin", settings: ServeSettings) {
  return settings[flag]?.flatMap((text) =>
    text.split(",").map((match) => ({ match, at: placeOfPattern(settings, flag, text) })),
  )
}

/** Node drops these from a connection that is given CAs of its own. It too goes on without a file that is missing. */
const extraCas = ({ NODE_EXTRA_CA_CERTS: file }: Environment): string =>
  file && existsSync(file) ? readFileSync(file, "utf8") : ""

/** How requests reach an identity provider: with the same CA and proxy as the API. */
export const providerFetch = (settings: ServeSettings, env: Environment): Fetch | undefined =>
  fetchThrough(networkOptions(settings, env))

/** How calls reach the API, whichever document says what they are. */
export function networkOptions(settings: ServeSettings, env: Environment): CountersignOptions {
  const { "ca-file": ca, "client-cert": cert, "client-key": key = cert } = settings
  if (key && !cert) throw new UsageError(`${nameOf(settings, "client-key")} needs --client-cert.`)
  return {
    ...optionsFrom(optionTables.CALL_OPTIONS, settings),
    ca: ca && `${pemOf(nameOf(settings, "ca-file"), ca, "CERTIFICATE")}\n${extraCas(env)}`,
    clientCertificate:
      cert && key
        ? {
            cert: pemOf(nameOf(settings, "client-cert"), cert, "CERTIFICATE"),
            key: pemOf(nameOf(settings, "client-key"), key, "PRIVATE KEY"),
          }
        : undefined,
    proxy: {
      http: env.http_proxy || env.HTTP_PROXY,
      https: env.https_proxy || env.HTTPS_PROXY,
      bypass: env.no_proxy || env.NO_PROXY,
    },
  }
}

/** Which tools there are, and which of them are listed. */
export function toolOptions(settings: ServeSettings): CountersignOptions {
  return {
    ...optionsFrom(optionTables.TOOL_OPTIONS, settings),
    pin: patternsOf("pin", settings),
    include: patternsOf("include", settings),
    exclude: patternsOf("exclude", settings),
    rules: rulesOf(settings),
  }
}

/** What the settings say of the API and its tools, as the library takes it. */
export function apiOptions(
  settings: ServeSettings,
  env: Environment,
): CountersignOptions & { readonly openapi: string } {
  const openapi = documentOf(settings)
  if (/^https?:/i.test(openapi) && !URL.canParse(openapi))
    throw new UsageError(`${nameOf(settings, "openapi")} is not a valid URL.`)
  return {
    ...networkOptions(settings, env),
    ...toolOptions(settings),
    ...optionsFrom(optionTables.DOCUMENT_OPTIONS, settings),
    ...optionsFrom(optionTables.CREDENTIAL_OPTIONS, settings),
    openapi,
    serverVariables: Object.fromEntries(
      (settings["server-var"] ?? []).map((text) => pairOf(nameOf(settings, "server-var", text), text)),
    ),
    documentToken: env.COUNTERSIGN_DOCUMENT_TOKEN?.trim() || undefined,
    credentialOrigins: settings["credential-origin"]?.map(
      (origin) => parseBaseUrl(origin, nameOf(settings, "credential-origin", origin)).origin,
    ),
    headers: fixedValues("header", settings, env),
    query: fixedValues("query", settings, env),
    secretValues: variablesIn(settings).flatMap((name) => env[name]?.trim() || []),
  }
}
