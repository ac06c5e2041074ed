import { invalidSettings, isLoopback, type JsonObject, memberOf, PATH_VARIABLE } from "@countersign/core"
import type { OpenApiDocument } from "./Document.ts"
import { listOf, objectOf, textOf, textsOf } from "./loose.ts"

export interface ServerSettings {
  /** Replaces the document's server URL whole. */
  readonly baseUrl?: string | undefined
  /** The variables of the document's server URL. */
  readonly serverVariables?: Readonly<Record<string, string>> | undefined
  /** Origins beside the base URL's that may get the credential. */
  readonly credentialOrigins?: ReadonlyArray<string> | undefined
}

/** Where an operation's requests go. */
export interface Destination {
  readonly origin: string
  /** With no final slash. */
  readonly prefix: string
  readonly foreign: boolean
}

const prefixOf = (url: URL): string => url.pathname.replace(/\/+$/, "")

export function parseBaseUrl(text: string, setting = "--base-url"): URL {
  const url = URL.parse(text)
  if (!url || !/^https?:$/.test(url.protocol))
    throw invalidSettings(`${setting} must be a whole http or https URL, such as https://api.example.com/v1.`)
  if (url.username || url.password || url.search || url.hash) {
    throw invalidSettings(
      `${setting} must hold no credential, query or fragment. A credential goes in COUNTERSIGN_TOKEN.`,
    )
  }
  return url
}

const expand = (server: JsonObject, { serverVariables = {} }: ServerSettings): string =>
  textOf(server.url).replace(PATH_VARIABLE, (unset, name: string) => {
    const value = memberOf(serverVariables, name) ?? memberOf(memberOf(server.variables, name), "default")
    return value === undefined ? unset : textOf(value)
  })

/** The document's first server, as it is written. */
function declaredServer({ root, version, url }: OpenApiDocument, settings: ServerSettings): string {
  if (version !== "2.0") return expand(objectOf(listOf(root.servers)[0]), settings) || "/"
  const path = textOf(root.basePath).replace(/^\/?/, "/")
  if (!root.host) return path
  const schemes = textsOf(root.schemes)
  const plain = schemes.length > 0 ? !schemes.includes("https") : url?.protocol === "http:"
  return `${plain ? "http" : "https"}://${textOf(root.host)}${path}`
}

function checkVariables({ root }: OpenApiDocument, { serverVariables = {} }: ServerSettings): void {
  const declared = objectOf(objectOf(listOf(root.servers)[0]).variables)
  for (const [name, value] of Object.entries(serverVariables)) {
    if (!Object.hasOwn(declared, name))
      throw invalidSettings(
        `The document's server has no variable "${name}". It has: ${Object.keys(declared).join(", ") || "none"}.`,
      )
    const allowed = textsOf(memberOf(declared[name], "enum"))
    if (allowed.length > 0 && !allowed.includes(value))
      throw invalidSettings(`The server variable ${name} must be one of: ${allowed.join(", ")}.`)
  }
}

export function baseUrlOf(document: OpenApiDocument, settings: ServerSettings): URL {
  if (settings.baseUrl !== undefined) return parseBaseUrl(settings.baseUrl)
  checkVariables(document, settings)
  const declared = declaredServer(document, settings)
  const url = declared.includes("{") ? null : URL.parse(declared, document.url?.href)
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw invalidSettings(
      `The document does not say where the API is (its server is "${declared.slice(0, 200)}"). Give --base-url.`,
    )
  }
  if (url.protocol === "http:" && !isLoopback(url.host)) {
    throw invalidSettings(
      `The document's server, ${url.origin}, is plain http, which would expose the credential. To accept that, give it as --base-url.`,
    )
  }
  return url
}

/** An operation's own server moves with the base URL, so that staging settings never reach production. */
export function destinationOf(
  document: OpenApiDocument,
  base: URL,
  server: JsonObject | undefined,
  settings: ServerSettings,
): Destination {
  const own = server && URL.parse(expand(server, settings), base.href)
  if (!own) return { origin: base.origin, prefix: prefixOf(base), foreign: false }
  const declared = URL.parse(declaredServer(document, settings), base.href)
  if (own.origin !== declared?.origin && own.origin !== base.origin) {
    return {
      origin: own.origin,
      prefix: prefixOf(own),
      foreign: !settings.credentialOrigins?.includes(own.origin),
    }
  }
  const shared =
    declared && `${prefixOf(own)}/`.startsWith(`${prefixOf(declared)}/`) ? prefixOf(declared) : undefined
  const prefix = shared === undefined ? prefixOf(own) : prefixOf(base) + prefixOf(own).slice(shared.length)
  return { origin: base.origin, prefix, foreign: false }
}
