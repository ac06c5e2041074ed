import {
  atOnce,
  entriesOf,
  exactNumber,
  fieldName,
  isJsonNumber,
  isList,
  isLongNumber,
  isObject,
  type Json,
  type JsonObject,
  keptWith,
  type Location,
  MAY_BE_ROUNDED,
  memberOf,
  precisionOf,
  type Problem,
  schemaParts,
  structureIn,
  unusableValues,
} from "@countersign/core"
import { listOf, objectOf, textsOf, typeOf } from "../loose.ts"
import { type Converter, DEFS } from "./Converter.ts"
import type { Validate } from "./validate.ts"

/**
 * What a null means in a field of the body that is optional and takes none. In a merge patch it is `kept`. In another
 * update it is `doubtful`: it may be meant to clear the field, and to drop it would hide that it does not.
 */
export type BodyNulls = "absent" | "doubtful" | "kept"

const typesIn = ({ type, enum: values, const: only }: JsonObject): Array<string> =>
  type === undefined ? (only === undefined ? listOf(values) : [only]).map(typeOf) : textsOf(type)

/** The scalar that the value spells in one of these types. A decimal is never made text, since 1.10 came as 1.1. */
export function respelled(value: Json, types: ReadonlySet<string>, long: (digits: string) => Json): Json {
  if (typeof value === "string") {
    if (types.has("boolean") && /^(true|false)$/i.test(value)) return value.toLowerCase() === "true"
    const isWanted = types.has("number") || (types.has("integer") && /^-?\d+$/.test(value))
    if (!isWanted || !isJsonNumber(value) || !Number.isFinite(Number(value))) return value
    return isLongNumber(value) ? long(value) : Number(value)
  }
  const spellsText = typeof value === "boolean" || (Number.isSafeInteger(value) && !types.has("integer"))
  return spellsText && types.has("string") ? JSON.stringify(value) : value
}

const isLong = (number: number): boolean =>
  !Number.isSafeInteger(number) && (Number.isInteger(number) || precisionOf(number) > 15)

/** The message's own digits are gone by now. A double that needs over 15 may stand for a longer decimal. */
function mayHaveLostDigits(
  number: number,
  types: ReadonlySet<string>,
  parts: ReadonlyArray<JsonObject>,
): boolean {
  if (Number.isSafeInteger(number) || parts.some(({ format }) => format === "double" || format === "float"))
    return false
  return types.has("number") ? precisionOf(number) > 15 : Number.isInteger(number)
}

/** Also takes what models and strict clients write for the arguments that `input` asks for. */
export function coercing(
  validate: Validate,
  converter: Converter,
  input: JsonObject,
  bodyNulls: BodyNulls,
): Validate {
  const { schema } = converter.convert(input)
  const partsOf = keptWith((root: JsonObject) =>
    schemaParts(root, (ref) => converter.definition(ref.slice(DEFS.length)).schema),
  )
  const allParts = (schemas: ReadonlyArray<Json | undefined>) => [
    ...new Set(schemas.filter(isObject).flatMap(partsOf)),
  ]

  function partsOfField(parts: ReadonlyArray<JsonObject>, name: string): Array<JsonObject> {
    const declared = allParts(parts.map(({ properties }) => memberOf(properties, name)))
    return declared.length > 0 ? declared : allParts(parts.map((part) => part.additionalProperties))
  }

  /** A strict client writes every field, with null for each that the model left out. */
  const isFilledIn = (object: JsonObject, parts: ReadonlyArray<JsonObject>): boolean =>
    Object.values(object).some((member) => member !== null) &&
    parts.every(({ properties }) =>
      entriesOf(objectOf(properties)).every(([name, field]) => name in object || memberOf(field, "readOnly")),
    )

  function coerce(args: JsonObject, long: (digits: string) => Json, problems: Array<Problem>): JsonObject {
    function visitFields(object: JsonObject, parts: ReadonlyArray<JsonObject>, steps: Location): JsonObject {
      const nulls = steps[0] === "body" ? bodyNulls : "absent"
      const isAbsent = (name: string, own: ReadonlyArray<JsonObject>): boolean => {
        const types = own.flatMap(typesIn)
        const isRefused = own.length > 0 ? types.length > 0 && !types.includes("null") : steps[0] !== "body"
        if (!isRefused || parts.every((part) => part.properties === undefined)) return false
        // A null that stands alone was meant.
        if (steps[0] === "body" && Object.keys(object).length === 1) return false
        return nulls === "absent" || (nulls === "doubtful" && isFilledIn(object, parts))
      }
      const given = entriesOf(object)
      const fields = given.flatMap(([name, member]) => {
        const own = partsOfField(parts, name)
        return member === null && isAbsent(name, own)
          ? []
          : [[name, visit(member, own, [...steps, name])] as const]
      })
      const isSame =
        fields.length === given.length && fields.every(([name, member]) => member === object[name])
      return isSame ? object : Object.fromEntries(fields)
    }

    function visit(value: Json, parts: ReadonlyArray<JsonObject>, steps: Location): Json {
      if (parts.length === 0) return value
      if (isObject(value)) return visitFields(value, parts, steps)
      if (isList(value)) {
        const own = allParts(parts.map((part) => (part.prefixItems ? undefined : part.items)))
        const items = value.map((item, index) => visit(item, own, [...steps, index]))
        return items.every((item, index) => item === value[index]) ? value : items
      }
      const types = new Set(parts.flatMap(typesIn))
      if (typeof value === "number" && types.size > 0 && mayHaveLostDigits(value, types, parts))
        problems.push({ field: fieldName(steps), problem: MAY_BE_ROUNDED })
      if (types.size === 0 || types.has(typeOf(value))) return value
      const written = typeof value === "string" ? atOnce(structureIn(value)) : undefined
      if (written && types.has(typeOf(written))) return visit(written, parts, steps)
      return respelled(value, types, long)
    }

    return visitFields(args, partsOf(schema), [])
  }

  return (args) => {
    const asWritten = validate(args)
    if ("args" in asWritten && atOnce(unusableValues(args, isLong)).length === 0) return asWritten
    const problems: Array<Problem> = []
    let holdsLong = false
    // A number that a double cannot hold is checked as the nearest one, and sent with every digit.
    const toCheck = coerce(args, (digits) => ((holdsLong = true), Number(digits)), problems)
    if (problems.length > 0) return { problems }
    if ("args" in asWritten || toCheck === args) return asWritten
    const verdict = validate(toCheck)
    return "args" in verdict && holdsLong ? { args: coerce(args, exactNumber, []) } : verdict
  }
}
