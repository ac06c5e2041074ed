import {
  type Endpoint,
  type JsonObject,
  keptWith,
  lazily,
  PATH_VARIABLE,
  type Tool,
  type ToolResult,
  type Toolset,
} from "@countersign/core"
import {
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
  type Resource,
  type ResourceTemplateType,
} from "@modelcontextprotocol/server"
import { blobOf } from "./results.ts"

export const defaultUriOf = (path: string): string => `countersign://api${path}`

export interface Resources {
  readonly fixed: Array<Resource>
  readonly templates: Array<ResourceTemplateType>
  /** The call that reads this URI. */
  callFor(uri: string): { readonly name: string; readonly args: JsonObject } | undefined
}

interface Readable {
  readonly tool: Tool
  readonly endpoint: Endpoint
  readonly uri: string
}

const variablesOf = (uri: string): Array<string> =>
  [...uri.matchAll(PATH_VARIABLE)].map(([, name = ""]) => name)

const literalsOf = (uri: string): Array<string> => uri.split(/\{[^{}]+\}/)

const MAX_URI_LENGTH = 10_000
const MAX_VALUE_LENGTH = 1000

/** The values between the literals of one segment, the first as long as it can be. A pattern would backtrack for minutes. */
function valuesIn(
  segment: string,
  [first = "", ...others]: ReadonlyArray<string>,
): Array<string> | undefined {
  const last = others.pop()
  if (last === undefined) return segment === first ? [] : undefined
  if (!segment.startsWith(first) || !segment.endsWith(last)) return undefined
  const values: Array<string> = []
  let rest = segment.slice(first.length, Math.max(0, segment.length - last.length))
  for (const literal of others.reverse()) {
    const at = rest.lastIndexOf(literal, rest.length - literal.length - 1)
    if (at < 0) return undefined
    values.unshift(rest.slice(at + literal.length))
    rest = rest.slice(0, at)
  }
  values.unshift(rest)
  return values.every((value) => value !== "" && value.length <= MAX_VALUE_LENGTH && !/[?#]/.test(value))
    ? values
    : undefined
}

function matcherOf({ tool, endpoint, uri }: Readable): Resources["callFor"] {
  const segments = uri.split("/").map(literalsOf)
  return (wanted) => {
    const given = wanted.split("/", segments.length + 1)
    if (given.length !== segments.length) return undefined
    const found: Array<string> = []
    for (const [index, literals] of segments.entries()) {
      const own = valuesIn(given[index] ?? "", literals)
      if (!own) return undefined
      found.push(...own)
    }
    const values = variablesOf(uri).map((name, index) => [name, decodeURIComponent(found[index] ?? "")])
    return { name: tool.name, args: endpoint.argumentsFor(Object.fromEntries(values)) }
  }
}

function resourcesOf({ tools, listed }: Toolset, uriOf: (path: string) => string): Resources {
  const readable = tools.flatMap((tool): Array<Readable> => {
    const { endpoint } = tool
    return endpoint?.address === undefined
      ? []
      : [{ tool, endpoint, uri: uriOf(`${endpoint.api ? `/${endpoint.api}` : ""}${endpoint.address}`) }]
  })
  const isListed = new Set<unknown>(listed)
  const shown = readable.filter(({ tool }) => isListed.has(tool))
  const about = ({ tool, endpoint }: Readable) => ({
    name: tool.name,
    title: tool.title,
    description: `GET ${endpoint.path}`,
  })
  const templates: Array<ResourceTemplateType> = shown
    .filter(({ uri }) => uri.includes("{"))
    // RFC 6570 allows fewer characters in a name than OpenAPI does.
    .map((one) => ({
      ...about(one),
      uriTemplate: one.uri.replace(PATH_VARIABLE, (_, name: string) => `{${name.replace(/\W/g, "_")}}`),
    }))
  if (shown.length < readable.length) {
    templates.push({
      name: "any_read",
      description: "The path of any GET operation that needs no query.",
      uriTemplate: uriOf("/{+path}"),
    })
  }
  // As in OpenAPI, a fixed path wins over a template that also matches.
  const specificity = ({ uri }: Readable) => literalsOf(uri).join("").length
  const matchers = lazily(() => readable.toSorted((a, b) => specificity(b) - specificity(a)).map(matcherOf))
  return {
    fixed: shown.filter(({ uri }) => !uri.includes("{")).map((one) => ({ ...about(one), uri: one.uri })),
    templates,
    callFor(uri) {
      if (uri.length > MAX_URI_LENGTH) return undefined
      try {
        for (const match of matchers()) {
          const call = match(uri)
          if (call) return call
        }
      } catch (error) {
        if (!(error instanceof URIError)) throw error
      }
      return undefined
    },
  }
}

export const resourcesBy = (uriOf = defaultUriOf): ((toolset: Toolset) => Resources) =>
  keptWith((toolset) => resourcesOf(toolset, uriOf))

export function resourceContents(uri: string, result: ToolResult): ReadResourceResult {
  const { text = "", mediaType = "application/json", note, attachment, structured, isError } = result
  if (isError) {
    throw new ProtocolError(
      structured?.status === 404 ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError,
      text,
    )
  }
  const body = attachment ? blobOf(attachment, uri) : { uri, mimeType: mediaType, text }
  return { contents: note ? [body, { uri, mimeType: "application/json", text: note }] : [body] }
}
