import { distinctBy, entriesOf, isObject, type Json, type JsonObject, memberOf } from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { described, listOf, objectOf, textsOf } from "../loose.ts"
import type { Body, Media, Operation, Parameter } from "../Operation.ts"
import { partsOf, rewriteInPlace } from "./inPlace.ts"
import { ARGUMENTS } from "./traits.ts"

/** Headers that get an argument of their own, by their name in lower case. */
export type HeaderArguments = Readonly<Record<string, string>>

export const HEADER_ARGUMENTS: HeaderArguments = {
  "if-match": "if_match",
  "idempotency-key": "idempotency_key",
}

const GROUPS = { path: "path", query: "query", querystring: "query", header: "headers", cookie: "cookies" }

/** Where the caller gives a parameter: in a group, or at the top level. */
export function argumentOf(
  { in: place, name }: Parameter,
  headerArguments: HeaderArguments,
): readonly [string, string?] {
  const own = place === "header" ? memberOf(headerArguments, name.toLowerCase()) : undefined
  return typeof own === "string" ? [own] : [GROUPS[place], name]
}

/** A parameter's name may hold dots, so only a path into the body has more than two steps. */
export function stepsOf(argument: string): Array<string> {
  const [group = "", ...rest] = argument.split(".")
  return group === "body" || rest.length === 0 ? [group, ...rest] : [group, rest.join(".")]
}

export const withheldArguments = ({ fixed, hidden = [] }: Operation): Array<string> => [
  ...Object.keys(fixed ?? {}),
  ...hidden,
]

export const withholdsBody = (operation: Operation): boolean =>
  withheldArguments(operation).some((argument) => /^(body|content_type)(\.|$)/.test(argument))

function closedObject(
  members: ReadonlyArray<readonly [name: string, schema: Json, required: boolean]>,
): JsonObject {
  const properties = Object.fromEntries(members.map(([name, schema]) => [name, schema]))
  const required = members.filter(([, , needed]) => needed).map(([name]) => name)
  return { type: "object", properties, required, additionalProperties: false, [ARGUMENTS]: true }
}

function withoutField(
  document: OpenApiDocument,
  schema: Json,
  [name = "", ...deeper]: ReadonlyArray<string>,
): Json {
  return rewriteInPlace(document, schema, (part) => {
    const field = memberOf(part.properties, name)
    const properties =
      isObject(part.properties) && field !== undefined
        ? {
            ...part.properties,
            [name]: deeper.length > 0 ? withoutField(document, field, deeper) : undefined,
          }
        : part.properties
    const required =
      deeper.length > 0 ? part.required : textsOf(part.required).filter((other) => other !== name)
    return { ...part, properties, required }
  })
}

export const isMergePatch = ({ type }: Media): boolean => type.includes("merge-patch")

/** In a merge patch a null removes a field. What a field refers to is shared, and is shown as it is. */
const removable = (document: OpenApiDocument, schema: Json): Json =>
  rewriteInPlace(document, schema, (part) => {
    if (!isObject(part.properties)) return part
    const fields = entriesOf(part.properties).map(([name, field]) => [
      name,
      {
        ...objectOf(partsOf(document, field).length === 1 ? removable(document, field) : field),
        nullable: true,
      },
    ])
    return { ...part, properties: Object.fromEntries(fields) }
  })

function bodySchema(document: OpenApiDocument, { media, description }: Body): Json {
  const [only] = media
  if (only && media.length === 1)
    return described(isMergePatch(only) ? removable(document, only.schema) : only.schema, description)
  // An XML body is the same fields as the JSON one, or text.
  const forms = media.flatMap(({ kind, schema }) =>
    kind === "xml" ? listOf(memberOf(schema, "anyOf")) : [schema],
  )
  const distinct = distinctBy(forms, (schema) => memberOf(schema, "$ref") ?? JSON.stringify(schema))
  return described(distinct.length === 1 ? (distinct[0] ?? {}) : { anyOf: distinct }, description)
}

export interface InputView {
  readonly headerArguments: HeaderArguments
  /** Holds the body to this media type's schema, and not to any of them. */
  readonly media?: Media | undefined
  /** Dotted paths of arguments that the model is not shown. */
  readonly withheld?: ReadonlyArray<string> | undefined
}

/** All of a tool's arguments as one schema, still in the document's own dialect. */
export function inputOf(
  document: OpenApiDocument,
  { parameters, body }: Operation,
  view: InputView,
): JsonObject {
  const { headerArguments, media, withheld = [] } = view
  type Member = readonly [string, Json, boolean]
  const groups = new Map<string, Array<Member>>()
  const members: Array<Member> = []
  for (const parameter of parameters) {
    const [group, name] = argumentOf(parameter, headerArguments)
    if (withheld.length > 0 && withheld.includes(`${GROUPS[parameter.in]}.${parameter.name}`)) continue

    const { schema } = parameter
    if (name === undefined) members.push([group, schema, parameter.required])
    else groups.set(group, [...(groups.get(group) ?? []), [name, schema, parameter.required]])
  }
  const grouped = [...groups].map(([group, own]): Member => [
    group,
    closedObject(own),
    own.some(([, , required]) => required),
  ])
  if (body) {
    const inBody = withheld.map(stepsOf).filter(([group]) => group === "body")
    const schema = inBody.reduce(
      (rest, [, ...steps]) => withoutField(document, rest, steps),
      media ? media.schema : bodySchema(document, body),
    )
    members.push(["body", schema, body.required])
    if (body.media.length > 1 && !withheld.includes("content_type")) {
      members.push([
        "content_type",
        { type: "string", enum: body.media.map(({ type }) => type), description: "The body's media type." },
        false,
      ])
    }
  }
  return closedObject([...grouped, ...members])
}
