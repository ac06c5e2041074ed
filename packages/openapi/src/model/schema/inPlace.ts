import { isList, isObject, type Json, type JsonObject } from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { listOf } from "../loose.ts"

// A schema applies others "in place", to the very value that it describes, through $ref and these keywords.
export const COMBINATORS = ["allOf", "anyOf", "oneOf"] as const

const referentOf = (document: OpenApiDocument, { $ref }: JsonObject) =>
  typeof $ref === "string" ? document.resolve($ref) : undefined

/** The schema and all that it applies in place through the given keywords. */
export function partsOf(
  document: OpenApiDocument,
  schema: Json | undefined,
  through: ReadonlyArray<string> = COMBINATORS,
): Array<JsonObject> {
  const parts = new Set(isObject(schema) ? [schema] : [])
  for (const part of parts) {
    for (const next of [referentOf(document, part), ...through.flatMap((key) => listOf(part[key]))])
      if (isObject(next)) parts.add(next)
  }
  return [...parts]
}

/** The properties that any part of the schema declares. */
export const fieldsOf = (
  document: OpenApiDocument,
  schema: Json | undefined,
  through?: ReadonlyArray<string>,
): JsonObject =>
  Object.fromEntries(
    partsOf(document, schema, through).flatMap(({ properties }) =>
      isObject(properties) ? Object.entries(properties) : [],
    ),
  )

/** Rewrites the schema and its parts. A reference is replaced by its target only if that changes. */
export function rewriteInPlace(
  document: OpenApiDocument,
  root: Json,
  rewrite: (schema: JsonObject) => JsonObject,
): Json {
  const done = new Map<Json, Json>()
  function visit(schema: Json): Json {
    if (!isObject(schema)) return schema
    const known = done.get(schema)
    if (known) return known
    done.set(schema, schema) // A cycle meets the schema as it was.
    let result = rewrite(schema)
    for (const key of COMBINATORS) {
      const members = result[key]
      if (!isList(members)) continue
      const rewritten = members.map(visit)
      if (rewritten.some((member, index) => member !== members[index]))
        result = { ...result, [key]: rewritten }
    }
    const target = referentOf(document, result)
    const changed = target && visit(target)
    if (changed !== target && isObject(changed)) {
      const { $ref: _ref, ...beside } = result
      result =
        "properties" in beside || "allOf" in beside ? { allOf: [changed, beside] } : { ...changed, ...beside }
    }
    done.set(schema, result)
    return result
  }
  return visit(root)
}
