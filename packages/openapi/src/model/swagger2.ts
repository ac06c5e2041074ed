import { isObject, type Json, type JsonObject } from "@countersign/core"
import { flagOf, textOf, textsOf } from "./loose.ts"
import { holdsFile } from "./schema/files.ts"

const FORM = "application/x-www-form-urlencoded"
const MULTIPART = "multipart/form-data"

const STYLES: Readonly<Record<string, string>> = {
  ssv: "spaceDelimited",
  pipes: "pipeDelimited",
  tsv: "tabDelimited",
}

/** A parameter that is no body carries its schema's keywords itself. */
export function inlineSchemaOf({
  name: _name,
  in: _in,
  required: _required,
  description: _description,
  ...keywords
}: JsonObject): Json {
  return keywords.schema ?? keywords
}

const itemStylesOf = (items: Json | undefined): Array<string> =>
  isObject(items) && items.type === "array"
    ? [STYLES[textOf(items.collectionFormat)] ?? "form", ...itemStylesOf(items.items)]
    : []

/** `collectionFormat` as OpenAPI 3 writes it. The default is `csv`. */
export const stylingOfSwagger = ({ collectionFormat, items }: JsonObject): JsonObject => ({
  style: STYLES[textOf(collectionFormat)],
  explode: collectionFormat === "multi",
  itemStyles: itemStylesOf(items),
})

/** The `body` or `formData` parameters as a Request Body Object. */
export function requestBodyOfSwagger(
  parameters: ReadonlyArray<JsonObject>,
  consumes: Json | undefined,
): JsonObject | undefined {
  const types = textsOf(consumes)
  const contentOf = (chosen: ReadonlyArray<string>, media: JsonObject) =>
    Object.fromEntries(chosen.map((type) => [type, media]))

  const body = parameters.findLast((parameter) => parameter.in === "body")
  if (body)
    return { ...body, content: contentOf(types.length > 0 ? types : ["*/*"], { schema: body.schema }) }

  const fields = parameters.filter((parameter) => parameter.in === "formData")
  if (fields.length === 0) return undefined
  const byField = (make: (field: JsonObject) => Json | undefined) =>
    Object.fromEntries(fields.map((field) => [textOf(field.name), make(field)]))
  const required = fields.filter((field) => flagOf(field.required)).map((field) => textOf(field.name))
  const properties = byField((field) => ({
    ...(inlineSchemaOf(field) as JsonObject),
    description: field.description,
  }))
  const encoding = byField((field) => (field.type === "array" ? stylingOfSwagger(field) : undefined))
  const forms = types.filter((type) => type.startsWith(FORM) || type.startsWith(MULTIPART))
  const chosen = fields.some((field) => holdsFile(inlineSchemaOf(field)))
    ? [MULTIPART]
    : forms.length > 0
      ? forms
      : [FORM]
  const schema = { type: "object", properties, required, additionalProperties: false }
  return { required: required.length > 0, content: contentOf(chosen, { schema, encoding }) }
}
