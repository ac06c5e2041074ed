import { isObject, type Json, type JsonObject } from "@countersign/core"
import type { OpenApiDocument } from "./Document.ts"
import { flagOf, objectOf, textOf, textsOf } from "./loose.ts"
import { essenceOf, isJsonType, isTextType, isYamlType } from "./mediaTypes.ts"
import type { Body, BodyKind, Media } from "./Operation.ts"
import { xmlRootOf } from "./request/xml.ts"
import { FILE_SCHEMA, holdsFile, isBinary, withFiles } from "./schema/files.ts"

const JSON_TYPE = "application/json"
const XML_TEXT = { type: "string", description: "The body as XML text." }
const SCALARS = new Set(["string", "integer", "number", "boolean"])
const PREFERENCE: ReadonlyArray<BodyKind> = ["json", "form", "multipart", "xml", "text", "binary"]

const isStructured = (schema: JsonObject): boolean =>
  textsOf(schema.type).some((type) => type === "object" || type === "array") ||
  ["properties", "allOf", "oneOf", "anyOf"].some((key) => key in schema)

/** A range such as `*\/*` is no type that can be sent, so the schema chooses one. */
function sendableType(declared: string, schema: JsonObject): string {
  const essence = essenceOf(declared)
  if (/^[\w.+-]+\/[\w.+-]+$/.test(essence) && /^[ -~]*$/.test(declared))
    return essence.startsWith("multipart/") ? essence : declared.trim()
  if (essence === "text/*") return "text/plain"
  if (essence === "multipart/*") return "multipart/form-data"
  return isBinary(schema) || /^(image|audio|video)\//.test(essence) ? "application/octet-stream" : JSON_TYPE
}

function kindOf(essence: string, schema: JsonObject, hasXmlRoot: () => boolean): BodyKind {
  if (isJsonType(essence)) return "json"
  if (essence === "application/x-www-form-urlencoded") return schema.type === "string" ? "text" : "form"
  if (essence.startsWith("multipart/")) return isBinary(schema) ? "binary" : "multipart"
  if (/[/+]xml$/.test(essence) && isStructured(schema) && hasXmlRoot()) return "xml"
  // JSON is YAML too.
  if (isYamlType(essence) && isStructured(schema)) return "json"
  return isTextType(essence) ||
    (schema.type === "string" && !isBinary(schema) && !/octet-stream|^image/.test(essence))
    ? "text"
    : "binary"
}

function schemaFor(
  document: OpenApiDocument,
  kind: BodyKind,
  essence: string,
  declared: Json,
  schema: JsonObject,
  encoding: Json | undefined,
  file: JsonObject,
): Json {
  switch (kind) {
    case "json":
      // A JSON Patch is a list, also where one schema stands for every kind of patch.
      return essence === "application/json-patch+json" && schema.type !== "array"
        ? { anyOf: [{ type: "array", items: { type: "object" } }, declared] }
        : declared
    case "form":
      return isStructured(schema) ? declared : { type: "object" }
    case "multipart":
      return isStructured(schema) ? withFiles(document, declared, encoding, file) : { type: "object" }
    case "xml":
      return { anyOf: [declared, XML_TEXT] }
    case "text":
      return isBinary(schema)
        ? { anyOf: [{ type: "string" }, file] }
        : SCALARS.has(textOf(schema.type))
          ? declared
          : { type: "string", description: `The body as ${essence} text.` }
    case "binary":
      return file
  }
}

function mediaOf(
  document: OpenApiDocument,
  declaredType: string,
  entry: Json | undefined,
  file: JsonObject,
): Media & { readonly structured: boolean } {
  const { schema: declared = {}, encoding } = document.follow(entry)
  const schema = document.follow(declared)
  const type = sendableType(declaredType, schema)
  const essence = essenceOf(type)
  const kind = kindOf(essence, schema, () => xmlRootOf(document, declared) !== "")
  return {
    type,
    kind,
    schema: schemaFor(document, kind, essence, declared ?? {}, schema, encoding, file),
    encoding: objectOf(encoding),
    xml: kind === "xml" ? declared : undefined,
    structured: isStructured(schema),
  }
}

export function bodyOf(
  document: OpenApiDocument,
  requestBody: Json | undefined,
  method: string,
  file: JsonObject = FILE_SCHEMA,
): Body | undefined {
  if (!isObject(requestBody)) return undefined
  const { content, required, description } = document.follow(requestBody)
  const declared = Object.entries(objectOf(content))
  const all = declared.map(([type, entry]) => mediaOf(document, type, entry, file))
  // springdoc declares an upload as JSON when its handler names no media type, and JSON cannot hold a file.
  const upload = all.findIndex(
    ({ kind, schema }) =>
      (kind === "json" || kind === "form") &&
      Object.values(objectOf(document.follow(schema).properties)).some(holdsFile),
  )
  if (upload >= 0 && !all.some(({ kind }) => kind === "multipart"))
    all.push(mediaOf(document, "multipart/form-data", declared[upload]?.[1], file))
  const hasJson = all.some(({ kind }) => kind === "json")
  // Beside JSON, an object as plain text or protobuf is no choice that a caller can use.
  const usable = all.filter(
    ({ kind, type, structured }) =>
      !(hasJson && structured && (kind === "binary" || type.startsWith("text/plain"))),
  )
  const rank = ({ type, kind }: Media) => (essenceOf(type) === JSON_TYPE ? -1 : PREFERENCE.indexOf(kind))
  const media = usable
    .filter((one, index) => usable.findIndex(({ type }) => type === one.type) === index)
    .sort((a, b) => rank(a) - rank(b))
  if (media.length === 0) return undefined
  return {
    required: (flagOf(required) ?? false) && method !== "GET" && method !== "HEAD",
    description: textOf(description),
    media,
  }
}
