// Zod and similar libraries silently drop unknown keys. We find those keys, so that a misspelt filter is an error.
import {
  entriesOf,
  fieldName,
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  type Problem,
  valueAt,
} from "@countersign/core"
import { listOf, objectOf } from "@countersign/openapi"

const HOLD_SCHEMAS = new Set(["items", "prefixItems", "additionalProperties", "anyOf", "oneOf"])
const NAME_SCHEMAS = new Set(["properties", "patternProperties", "$defs"])

const mapValues = (object: JsonObject, change: (value: Json, key: string) => Json): JsonObject =>
  Object.fromEntries(entriesOf(object).map(([key, value]) => [key, change(value, key)]))

/** An object that lists `properties` and has no `additionalProperties` drops other keys, so it counts as closed. */
const isClosed = ({ properties, additionalProperties = properties ? false : true }: JsonObject): boolean =>
  additionalProperties === false

/** A copy of the schema with `additionalProperties: false` on each object that drops unknown keys. */
export function closed(root: JsonObject): JsonObject {
  // The parts of an `allOf` share an object's keys, so none of them may refuse the others'.
  const sharesDefinitions = /"allOf":\[.*"\$ref"/.test(JSON.stringify(root))
  function close(schema: Json): Json {
    if (!isObject(schema)) return isList(schema) ? schema.map(close) : schema
    const inner = mapValues(schema, (value, keyword) => {
      if (keyword === "$defs" && sharesDefinitions) return value
      if (NAME_SCHEMAS.has(keyword)) return mapValues(objectOf(value), close)
      return HOLD_SCHEMAS.has(keyword) ? close(value) : value
    })
    return isClosed(schema) && !schema.allOf ? { ...inner, additionalProperties: false } : inner
  }
  return objectOf(close(root))
}

/** The schemas that apply to a member. The list is empty when the object does not take that key. */
function memberSchemas(schema: JsonObject, key: string | number): Array<Json> {
  if (typeof key === "number") return [listOf(schema.prefixItems)[key] ?? schema.items ?? true]
  const named = memberOf(schema.properties, key)
  if (named !== undefined) return [named]
  const patterns = entriesOf(objectOf(schema.patternProperties))
  const matching = patterns.filter(([pattern]) => new RegExp(pattern).test(key)).map(([, one]) => one)
  return matching.length > 0 || isClosed(schema) ? matching : [schema.additionalProperties ?? true]
}

/** Whether the value has a union branch's required keys, and agrees with its `const` properties. */
const mayFit = ({ required, properties }: JsonObject, value: Json): boolean =>
  listOf(required).every((key) => typeof key !== "string" || memberOf(value, key) !== undefined) &&
  entriesOf(objectOf(properties)).every(([key, one]) => {
    const [tag, given] = [memberOf(one, "const"), memberOf(value, key)]
    return tag === undefined || given === undefined || tag === given
  })

/** The keys of `args` that would be dropped. Where the branches of a union disagree, `decoded` shows which was taken. */
export function unknownKeys(root: JsonObject, args: JsonObject, decoded: unknown): Array<Problem> {
  function branchesOf(schema: Json | undefined, seen: ReadonlyArray<Json> = []): Array<JsonObject> {
    if (!isObject(schema)) return [{}]
    if (seen.includes(schema)) return []
    const { $ref, anyOf, oneOf, allOf, properties } = schema
    const target = typeof $ref === "string" && valueAt(root, $ref.split("/").slice(1))
    const others = [anyOf, oneOf, allOf].flatMap(listOf).concat(target ? [target] : [])
    const own = properties || schema.items || others.length === 0 ? [schema] : []
    return [...own, ...others.flatMap((other) => branchesOf(other, [...seen, schema]))]
  }

  function visit(schemas: Array<Json>, value: Json, kept: unknown, path: Array<PropertyKey>): Array<Problem> {
    if (typeof value !== "object" || value === null) return []
    const kind = isList(value) ? "array" : "object"
    const ofKind = [...new Set(schemas.flatMap((schema) => branchesOf(schema)))].filter(
      ({ type = kind }) => type === kind || listOf(type).includes(kind),
    )
    const fitting = ofKind.filter((branch) => mayFit(branch, value))
    const branches = fitting.length > 0 ? fitting : ofKind
    if (branches.length === 0) return []
    const output: Record<PropertyKey, unknown> = Object(kept)
    const wasDecodedToObject = kept === output
    return (isList(value) ? [...value.entries()] : entriesOf(value)).flatMap(([key, member]) => {
      const inner = branches.map((branch) => memberSchemas(branch, key))
      const refusing = branches.filter((_, index) => inner[index]?.length === 0)
      // If only some branches of a union take the key, it is unknown only when the decoded object lacks it.
      const dropped = refusing.length > 0 && wasDecodedToObject && !(key in output)
      if (refusing.length < branches.length && !dropped)
        return visit(inner.flat(), member, output[key], [...path, key])
      const known = new Set(refusing.flatMap(({ properties }) => Object.keys(objectOf(properties))))
      const problem = `is not known. Known here: ${[...known].join(", ") || "none"}.`
      return [{ field: fieldName([...path, key]), problem }]
    })
  }
  return visit([root], args, decoded, [])
}
