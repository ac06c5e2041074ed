import { isObject, type Json, type JsonObject, memberOf } from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { objectOf, textOf, textsOf } from "../loose.ts"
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

export interface LocalFileArgument extends Omit<FileArgument, "base64"> {
  readonly path: string
}

export const LOCAL_FILE_SCHEMA = {
  type: "object",
  description: "A file in the user's shared folder.",
  properties: { path: { type: "string" }, filename: { type: "string" }, content_type: { type: "string" } },
  required: ["path"],
  additionalProperties: false,
}

/** How a caller may give a file. */
export const fileSchemaFor = (hasFolder: boolean): JsonObject =>
  hasFolder ? { description: "A file.", anyOf: [LOCAL_FILE_SCHEMA, FILE_SCHEMA] } : FILE_SCHEMA

const holdsOnly = (value: JsonObject, { properties }: { readonly properties: object }): boolean =>
  Object.entries(value).every(([key, member]) => Object.hasOwn(properties, key) && typeof member === "string")

export const isLocalFile = (value: Json | undefined): value is JsonObject & LocalFileArgument =>
  isObject(value) && typeof value.path === "string" && holdsOnly(value, LOCAL_FILE_SCHEMA)

export const isFile = (value: Json | undefined): value is JsonObject & FileArgument =>
  isObject(value) && typeof value.base64 === "string" && holdsOnly(value, FILE_SCHEMA)

/** How Swagger 2, OpenAPI 3.0 and OpenAPI 3.1 each say "raw bytes". */
export const isBinary = (schema: JsonObject): boolean =>
  schema.type === "file" ||
  schema.format === "binary" ||
  (schema.contentMediaType !== undefined &&
    schema.contentEncoding === undefined &&
    !/json|^text/.test(textOf(schema.contentMediaType)))

/** A file, or a list of them. */
export const holdsFile = (schema: Json | undefined): boolean =>
  isObject(schema) &&
  [schema, objectOf(schema.items)].some(({ type, format }) => type === "file" || format === "binary")

/** drf-spectacular declares an upload as the URL that it reads back as. A file of text may as well be given as text. */
const mayBeFile = ({ type, format, contentMediaType, contentEncoding }: JsonObject): boolean =>
  textsOf(type).includes("string") &&
  (format === "uri" || (contentMediaType !== undefined && contentEncoding === undefined))

/** How many lists and objects may lie around a file in a `deepObject` field. */
const DEEP_LEVELS = 4

/** The schema of a multipart body, with each of its file fields as the caller gives one. */
export function withFiles(
  document: OpenApiDocument,
  body: Json,
  encoding: Json | undefined,
  file: JsonObject,
): Json {
  const alternatives = new Set<JsonObject>()
  /** The same object where nothing changes, so that a reference to it stays one. */
  function rewriting(holder: JsonObject, rewrite: (member: Json, key: string) => Json): JsonObject {
    const entries = Object.entries(holder).map(
      ([key, member]) => [key, member && rewrite(member, key)] as const,
    )
    return entries.some(([key, member]) => member !== holder[key]) ? Object.fromEntries(entries) : holder
  }
  const withFields = (schema: JsonObject, rewrite: (field: Json, name: string) => Json) =>
    rewriting(schema, (member, keyword) => {
      if (keyword === "additionalProperties") return rewrite(member, "")
      return /^(properties|patternProperties)$/.test(keyword) ? rewriting(objectOf(member), rewrite) : member
    })
  const asField = (field: Json, levels: number, deep: boolean): Json =>
    rewriteInPlace(document, field, (schema) => {
      if (isBinary(schema)) return { ...file, description: `A file. ${textOf(schema.description)}`.trim() }
      if (mayBeFile(schema) && !alternatives.has(schema) && !schema.readOnly) {
        const asText = { ...schema, description: undefined }
        alternatives.add(asText)
        return { description: schema.description, anyOf: [asText, file] }
      }
      if (levels === 0) return schema
      const inner = (member: Json) => asField(member, levels - 1, deep)
      const withItems = rewriting(schema, (member, keyword) => (keyword === "items" ? inner(member) : member))
      return deep ? withFields(withItems, inner) : withItems
    })
  // In any other style an object is sent as text, which cannot hold a file.
  const isDeep = (name: string) => memberOf(memberOf(encoding, name), "style") === "deepObject"
  return rewriteInPlace(document, body, (schema) =>
    withFields(schema, (field, name) => asField(field, isDeep(name) ? DEEP_LEVELS : 1, isDeep(name))),
  )
}
