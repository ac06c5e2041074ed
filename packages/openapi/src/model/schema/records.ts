import { entriesOf, isObject, type Json, type JsonObject, memberOf } from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { objectOf, textOf, textsOf } from "../loose.ts"
import type { Body, Operation } from "../Operation.ts"
import { rewriteInPlace } from "./inPlace.ts"

// Generators describe a stored record once, and give that schema to every request that writes one.

/** PostgREST marks a table's key so. */
const isKey = (column: Json | undefined): boolean => textOf(memberOf(column, "description")).includes("<pk/>")

/** PostgREST takes null where a column is not required, any JSON in a JSON column, and no key where one is generated. */
function asWritten(row: JsonObject): JsonObject {
  const required = textsOf(row.required)
  const columns = entriesOf(objectOf(row.properties)).map(([name, declared]) => {
    const column = objectOf(declared)
    const isJson = /^jsonb?$/.test(textOf(column.format))
    return [name, { ...column, type: isJson ? undefined : column.type, nullable: !required.includes(name) }]
  })
  return {
    ...row,
    properties: Object.fromEntries(columns),
    required: required.filter((name) => !isKey(memberOf(row.properties, name))),
  }
}

const withoutRequired = (document: OpenApiDocument, schema: Json): Json =>
  rewriteInPlace(document, schema, (part) =>
    part.required && part.properties ? { ...part, required: undefined } : part,
  )

/** The operations, with what a PATCH requires dropped where it has the schema of a POST or a PUT. */
export function withRecordBodies(
  document: OpenApiDocument,
  operations: ReadonlyArray<Operation>,
): Array<Operation> {
  const references = (body: Body | undefined) =>
    (body?.media ?? []).map(({ schema }) => memberOf(schema, "$ref"))
  const records = new Set(
    operations.flatMap(({ method, body }) => (method === "POST" || method === "PUT" ? references(body) : [])),
  )

  function bodySchema(method: string, schema: Json): Json {
    const reference = memberOf(schema, "$ref")
    if (typeof reference !== "string" || !records.has(reference)) return schema
    const record = document.resolve(reference)
    const row =
      document.version === "2.0" && isObject(record) && Object.values(objectOf(record.properties)).some(isKey)
        ? asWritten(record)
        : undefined
    if (method === "PATCH") return withoutRequired(document, row ?? schema)
    return row && method === "POST" ? { anyOf: [row, { type: "array", items: row }] } : schema
  }

  return operations.map((operation) => {
    const { method, body } = operation
    const media = body?.media.map((one) =>
      one.kind === "xml" ? one : { ...one, schema: bodySchema(method, one.schema) },
    )
    return body && media ? { ...operation, body: { ...body, media } } : operation
  })
}
