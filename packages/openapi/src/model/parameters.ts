import { isList, type Json, type JsonObject, keptWith, memberOf } from "@countersign/core"
import type { OpenApiDocument } from "./Document.ts"
import { DocumentError } from "./DocumentError.ts"
import { described, flagOf, listOf, objectOf, textOf, textsOf } from "./loose.ts"
import type { Parameter, ParameterPlace, Styling } from "./Operation.ts"
import { parseTemplate } from "./request/template.ts"
import { inlineSchemaOf, stylingOfSwagger } from "./swagger2.ts"

const PLACES: ReadonlyArray<ParameterPlace> = ["path", "query", "header", "cookie", "querystring"]
export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/

/** Headers that say who is calling or how the message is framed. They are ours to set. */
const OWN_HEADERS = new Set(
  "accept accept-encoding authorization connection content-length content-type cookie expect host keep-alive proxy-authorization te trailer transfer-encoding upgrade".split(
    " ",
  ),
)

export const parameterKey = (place: string, name: string): string =>
  `${place} ${place === "header" ? name.toLowerCase() : name}`

/** The Parameter Objects of a path item and its operation. The operation's win. One that cannot be found is left out, with the reason. */
export function declaredParameters(
  document: OpenApiDocument,
  lists: ReadonlyArray<Json | undefined>,
): { declared: Array<JsonObject>; unread: Array<string> } {
  if (lists.some((list) => list && !isList(list))) throw new DocumentError("Its parameters are not a list.")
  const declared = new Map<string, JsonObject>()
  const unread: Array<string> = []
  for (const entry of lists.flatMap(listOf)) {
    try {
      const parameter = document.follow(entry)
      declared.set(parameterKey(textOf(parameter.in), textOf(parameter.name)), parameter)
    } catch (error) {
      if (!(error instanceof DocumentError)) throw error
      unread.push(error.message)
    }
  }
  return { declared: [...declared.values()], unread }
}

export function stylingOf(declared: JsonObject, defaultStyle: string): Styling {
  const style = textOf(declared.style) || defaultStyle
  return {
    style,
    explode: flagOf(declared.explode) ?? (style === "form" || style === "cookie"),
    allowReserved: flagOf(declared.allowReserved) ?? false,
    itemStyles: declared.itemStyles ? textsOf(declared.itemStyles) : undefined,
  }
}

/** Azure marks a variable that holds slashes. grpc-gateway and JAX-RS give it a pattern, such as `shelves/[^/]+` or `.+`. */
function segmentsSpanned(declared: JsonObject, schema: Json): string | undefined {
  const pattern = textOf(memberOf(schema, "pattern"))
  if (flagOf(declared["x-ms-skip-url-encoding"]) || pattern === ".+") return "**"
  const glob = pattern
    .replace(/^\^|\$$/g, "")
    .replaceAll("\\/", "/")
    .replace(/\[\^\/\][+*]/g, "*")
    .replace(/\.[+*]/g, "**")
  return /^[\w-]+(\/([\w-]+|\*\*?))+$/.test(glob) ? glob : undefined
}

function readParameter(document: OpenApiDocument, declared: JsonObject): Parameter {
  const name = textOf(declared.name)
  const place = PLACES.find((known) => known === textOf(declared.in).toLowerCase())
  if (!place)
    throw new DocumentError(
      `Its parameter "${name}" is in "${textOf(declared.in)}", which is no place for one.`,
    )
  const [mediaType, media] = Object.entries(objectOf(declared.content))[0] ?? []
  const schema = memberOf(media, "schema") ?? inlineSchemaOf(declared)
  const styled = document.version === "2.0" ? stylingOfSwagger(declared) : declared
  return {
    name,
    in: place,
    required: place === "path" || (flagOf(declared.required) ?? false),
    schema: described(schema, textOf(declared.description)),
    mediaType,
    spans: place === "path" ? segmentsSpanned(declared, schema) : undefined,
    ...stylingOf(styled, place === "path" || place === "header" ? "simple" : "form"),
  }
}

/** A document's operations share most of their parameters, so each is read once. */
const readerOf = keptWith((document: OpenApiDocument) =>
  keptWith((declared: JsonObject) => readParameter(document, declared)),
)

/** What a caller gives: one parameter for each variable of the path, and none that is ours or fixed by the path. */
export function parametersOf(
  document: OpenApiDocument,
  declared: ReadonlyArray<JsonObject>,
  path: string,
  taken: ReadonlySet<string>,
): Array<Parameter> {
  const parameters = declared.map(readerOf(document))
  const { variables, fixedQuery } = parseTemplate(path, parameters)
  const isGiven = ({ in: place, name }: Parameter): boolean => {
    if (name === "" || taken.has(parameterKey(place, name))) return false
    if (place === "header") return HEADER_NAME.test(name) && !OWN_HEADERS.has(name.toLowerCase())
    if (place === "path") return variables.includes(name)
    return place !== "query" || !fixedQuery.includes(name)
  }
  const given = parameters.filter(isGiven)
  const undeclared = variables.filter((name) => !given.some((one) => one.in === "path" && one.name === name))
  return [
    ...given,
    ...undeclared.map((name) =>
      readParameter(document, { name, in: "path", schema: { type: ["string", "integer"] } }),
    ),
  ]
}
