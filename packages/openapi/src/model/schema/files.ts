import { isList, isObject, type Json, type JsonObject, memberOf } from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { textOf } from "../loose.ts"
import { rewriteInPlace } from "./inPlace.ts"

export interface FileArgument {
  readonly base64: string
  readonly filename?: string
  readonly content_type?: string
}

export const FILE_SCHEMA = {
  type: "object",
  description: "A file.",
  properties: { base64: { type: "string" }, filename: { type: "string" }, content_type: { type: "string" } },
  required: ["base64"],
  additionalProperties: false,
}

export const isFile = (value: Json | undefined): value is JsonObject & FileArgument =>
  isObject(value) &&
  typeof value.base64 === "string" &&
  Object.entries(value).every(
    ([key, member]) => Object.hasOwn(FILE_SCHEMA.properties, key) && typeof member === "string",
  )

/** How Swagger 2, OpenAPI 3.0 and OpenAPI 3.1 each say "raw bytes". */
export const isBinary = (schema: JsonObject): boolean =>
  schema.type === "file" ||
  schema.format === "binary" ||
  (schema.contentMediaType !== undefined &&
    schema.contentEncoding === undefined &&
    !/json|^text/.test(textOf(schema.contentMediaType)))

/** The schema of a multipart body, with each of its file fields as the caller gives one. */
export function withFiles(document: OpenApiDocument, body: Json): Json {
  const asField = (field: Json, inList: boolean): Json =>
    rewriteInPlace(document, field, (schema) => {
      if (isBinary(schema))
        return { ...FILE_SCHEMA, description: `A file. ${textOf(schema.description)}`.trim() }
      const items = inList || isList(schema.items) ? undefined : schema.items
      const asFiles = items && asField(items, true)
      return asFiles === items ? schema : { ...schema, items: asFiles }
    })
  return rewriteInPlace(document, body, (schema) => {
    if (!isObject(schema.properties)) return schema
    const fields = Object.keys(schema.properties).map((name) => [
      name,
      asField(memberOf(schema.properties, name) ?? {}, false),
    ])
    return { ...schema, properties: Object.fromEntries(fields) }
  })
}
