import {
  COMBINATORS,
  isList,
  isObject,
  type Json,
  type JsonObject,
  keysOf,
  memberOf,
  schemaParts,
  setMember,
  type Steps,
} from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { textsOf } from "../loose.ts"

const referentOf = (document: OpenApiDocument, { $ref }: JsonObject) =>
  typeof $ref === "string" ? document.resolve($ref) : undefined

/** The schema and all that it applies in place through the given keywords. */
export const partsOf = (
  document: OpenApiDocument,
  schema: Json | undefined,
  through?: ReadonlyArray<string>,
): Array<JsonObject> => schemaParts(schema, (ref) => document.resolve(ref), through)

/** The parts of the schema of one item or field of a value, from the parts of the value's own. */
export const partsWithin = (
  document: OpenApiDocument,
  parts: ReadonlyArray<JsonObject>,
  step: string | number,
): Array<JsonObject> =>
  parts.flatMap(({ items, properties, additionalProperties }) =>
    partsOf(
      document,
      typeof step === "number" ? items : (memberOf(properties, step) ?? additionalProperties),
    ),
  )

/** Changes each scalar that the schema describes, and copies only what holds a change. `change` is told its types. */
export function mapScalars(
  document: OpenApiDocument,
  root: Json,
  schema: Json | undefined,
  change: (scalar: Json, types: ReadonlySet<string>) => Json,
): Steps<Json> {
  function* visit(value: Json, parts: ReadonlyArray<JsonObject>): Steps<Json> {
    yield
    if (parts.length === 0) return value
    if (!isList(value) && !isObject(value))
      return change(value, new Set(parts.flatMap(({ type }) => textsOf(type))))
    const changes = new Map<string | number, Json>()
    for (const step of isList(value) ? value.keys() : keysOf(value)) {
      const member = memberOf(value, String(step)) ?? null
      const changed = yield* visit(member, partsWithin(document, parts, step))
      if (changed !== member) changes.set(step, changed)
    }
    if (changes.size === 0) return value
    if (isList(value)) return value.map((item, index) => changes.get(index) ?? item)
    const copy: Record<string, Json> = {}
    for (const key of keysOf(value)) {
      const member = changes.get(key) ?? value[key]
      if (member !== undefined) setMember(copy, key, member)
      yield
    }
    return copy
  }
  return visit(root, partsOf(document, schema))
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
