import { isList, type Json, type JsonObject } from "@countersign/core"
import { flagOf, numberOf, textOf, textsOf } from "../loose.ts"
import { portablePattern } from "./patterns.ts"

export type Keywords = Record<string, Json | undefined>

const TYPES = new Set(["null", "boolean", "object", "array", "number", "integer", "string"])
const COUNTS = new Set(["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"])
const MAX_SAMPLE = 200

export const isNullable = (schema: JsonObject): boolean =>
  flagOf(schema.nullable ?? schema["x-nullable"]) ?? false

function typesOf(schema: JsonObject): Array<string> | undefined {
  if (schema.format === "int-or-string" || schema["x-kubernetes-int-or-string"] === true)
    return ["integer", "string"]
  if (typeof schema.type === "string" && TYPES.has(schema.type)) return [schema.type]
  // An unquoted `null` in a YAML list of types is the value, not the word.
  const declared = isList(schema.type)
    ? schema.type.map((type) => (type === null ? "null" : textOf(type)))
    : textsOf(schema.type)
  const types = declared.map((type) => (type === "file" ? "string" : type.toLowerCase()))
  return types.length > 0 && types.every((type) => TYPES.has(type)) ? [...new Set(types)] : undefined
}

/** A value as its type asks for it: YAML and careless authors write `1` for `"1"`, and the reverse. */
function asTyped(value: Json, types: ReadonlyArray<string> | undefined): Json {
  if (!types || typeof value === "object") return value
  const numeric = types.includes("integer") || types.includes("number")
  if (types.includes(typeof value) || (numeric && typeof value === "number")) return value
  if (types.includes("string")) return String(value)
  return (numeric ? numberOf(value) : types.includes("boolean") ? flagOf(value) : undefined) ?? value
}

function isSmall(value: Json | undefined, depth = 0): boolean {
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER
  return (
    typeof value !== "object" ||
    value === null ||
    (depth < 16 && Object.values(value).every((member) => isSmall(member, depth + 1)))
  )
}

function allowedValues(
  schema: JsonObject,
  types: ReadonlyArray<string> | undefined,
): Array<Json> | undefined {
  const listed = schema.const === undefined ? schema.enum : [schema.const]
  if (!isList(listed) || listed.length === 0) return undefined
  // On a list or an object, an enum of words was meant for the members.
  if (
    types?.every((type) => type === "array" || type === "object") &&
    listed.every((value) => typeof value !== "object")
  )
    return undefined
  const values = listed.map((value) => asTyped(value, types))
  // A rounded member would refuse the true one.
  return isSmall(values) ? [...new Set(isNullable(schema) ? [...values, null] : values)] : undefined
}

function addBound(result: Keywords, schema: JsonObject, inclusive: string, exclusive: string): void {
  const bound = numberOf(schema[inclusive])
  const strict = numberOf(schema[exclusive])
  if (strict !== undefined) result[exclusive] = strict
  if (bound !== undefined)
    result[schema[exclusive] === true && strict === undefined ? exclusive : inclusive] = bound
}

/** A document's pattern as a converted schema has it, if it has it at all. */
export type PatternOf = (pattern: unknown) => string | undefined

/** Providers refuse a tool over one pattern with a Unicode class, a lookaround or a back reference. */
export const publishedPattern: PatternOf = (declared) => {
  const pattern = portablePattern(declared)
  return pattern && /\\[pP]\{|\(\?<?[=!]|\\[1-9k]/.test(pattern.replaceAll("\\\\", "")) ? undefined : pattern
}

/** Past this many steps, division in binary cannot tell whether a number is a multiple of a step such as 0.01. */
const MAX_STEPS = 1e9

/** Leaves it to the API to judge a decimal step of a number that is too large for us to. */
export function withCheckableStep(keywords: Keywords): Keywords {
  const { multipleOf: step, ...others } = keywords
  if (typeof step !== "number" || Number.isInteger(step)) return keywords
  return {
    ...others,
    if: { minimum: -step * MAX_STEPS, maximum: step * MAX_STEPS },
    then: { multipleOf: step }, // oxlint-disable-line unicorn/no-thenable
  }
}

/** The keywords that constrain a value without another schema, as JSON Schema 2020-12 has them. */
export function constraintsOf(schema: JsonObject, patternOf: PatternOf): Keywords {
  const result: Keywords = {}
  const types = typesOf(schema)
  if (types) {
    const all = isNullable(schema) && !types.includes("null") ? [...types, "null"] : types
    result.type = all.length === 1 ? all[0] : all
  }
  const values = allowedValues(schema, types)
  if (values && schema.const !== undefined && values.length === 1) result.const = values[0]
  else if (values) result.enum = values
  addBound(result, schema, "minimum", "exclusiveMinimum")
  addBound(result, schema, "maximum", "exclusiveMaximum")
  for (const key in schema) {
    const count = COUNTS.has(key) ? numberOf(schema[key]) : undefined
    if (count !== undefined && Number.isInteger(count) && count >= 0) result[key] = count
  }
  const step = numberOf(schema.multipleOf)
  if (step !== undefined && step > 0) result.multipleOf = step
  // To such a number, digits beyond a double's make no difference.
  if (schema.format === "double" || schema.format === "float") result.format = schema.format
  if (schema.uniqueItems === true) result.uniqueItems = true
  const pattern = patternOf(schema.pattern)
  if (pattern) result.pattern = pattern
  return result
}

/** Adds what helps a model and constrains nothing. */
export function annotate(result: Keywords, schema: JsonObject): void {
  const sample = (value: Json | undefined) =>
    value !== undefined && isSmall(value) && JSON.stringify(value).length <= MAX_SAMPLE
  const description = textOf(schema.description).trim()
  if (description) result.description = description
  if (typeof schema.format === "string" && schema.format !== "int-or-string") result.format = schema.format
  if (sample(schema.default)) result.default = asTyped(schema.default ?? null, typesOf(schema))
  const example = schema.example ?? (isList(schema.examples) ? schema.examples[0] : undefined)
  if (typeof example === "string" && sample(example) && !result.enum) result.examples = [example]
  if (schema.deprecated === true) result.deprecated = true
  const mayBeHuge =
    /^u?int64$/.test(textOf(schema.format)) || Number(result.maximum) > Number.MAX_SAFE_INTEGER
  if (
    mayBeHuge &&
    !result.enum &&
    textsOf(result.type).includes("integer") &&
    !textsOf(result.type).includes("string")
  ) {
    result.type = [...textsOf(result.type), "string"]
    result.pattern = String.raw`^-?\d{16,}$`
  }
}
