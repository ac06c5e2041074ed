import { entriesOf, isList, isObject, type Json, type JsonObject, memberOf } from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { listOf, objectOf, textsOf } from "../loose.ts"
import { fieldsOf, partsOf } from "./inPlace.ts"
import type { PatternOf } from "./keywords.ts"

const ALL_OF = ["allOf"]

/** Marks an object of ours whose fields are arguments, which the caller gives whatever their schemas say of answers. */
export const ARGUMENTS = "x-countersign-arguments"

/** The fields that only answers have, in any part of the schema. */
export function readOnlyFields(document: OpenApiDocument, schema: JsonObject): Set<string> {
  if (schema[ARGUMENTS]) return new Set()
  const isReadOnly = (field: Json | undefined) =>
    isObject(field) &&
    ((field.$ref ?? field.allOf) ? partsOf(document, field, ALL_OF) : [field]).some(
      ({ readOnly }) => readOnly === true,
    )
  return new Set(
    partsOf(document, schema, ALL_OF).flatMap(({ properties }) =>
      Object.keys(objectOf(properties)).filter((name) => isReadOnly(memberOf(properties, name))),
    ),
  )
}

/** A default is what the API takes in a field's absence, so such a field may not truly be required. */
export const hasDefault = (schema: JsonObject, name: string): boolean =>
  !schema[ARGUMENTS] && (memberOf(memberOf(schema.properties, name), "default") ?? null) !== null

/** The fields of every part that a schema is made of with `allOf`. */
export const inheritedFields = (document: OpenApiDocument, schema: JsonObject): Array<string> =>
  Object.keys(fieldsOf(document, schema, ALL_OF))

/** Generators close a parent and its child alike, so that by the letter each refuses the other's fields. */
export const shutOut = (schema: JsonObject, fields: ReadonlyArray<string> = []): Array<string> =>
  schema.additionalProperties === false
    ? fields.filter((name) => !Object.hasOwn(objectOf(schema.properties), name))
    : []

export const shutsOut = (
  document: OpenApiDocument,
  schema: JsonObject,
  fields: ReadonlyArray<string>,
): boolean => partsOf(document, schema, ALL_OF).some((part) => shutOut(part, fields).length > 0)

/**
 * Whether a `oneOf` means "this field or that one, not both". The alternatives of most others overlap by accident,
 * or are told apart by a discriminator, so holding a value to exactly one would refuse what the API takes.
 */
export function isExclusiveChoice(document: OpenApiDocument, schema: JsonObject): boolean {
  const members = listOf(schema.oneOf)
  if (schema.discriminator || members.length > 16) return false
  const demands = members.map((member) => {
    const readOnly = readOnlyFields(document, objectOf(member))
    return partsOf(document, member, ALL_OF)
      .flatMap((part) => textsOf(part.required).filter((name) => !hasDefault(part, name)))
      .filter((name) => !readOnly.has(name))
  })
  return demands.every((own) =>
    demands.every((other) => other === own || own.some((name) => !other.includes(name))),
  )
}

const EXACT_KEYWORDS = new Set([
  "type",
  "enum",
  "const",
  "required",
  "minimum",
  "maximum",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
  "description",
])

/** Whether conversion leaves the schema's meaning exactly as it is. */
export function isExact(schema: Json | undefined, patternOf: PatternOf, depth = 0): boolean {
  if (!isObject(schema) || depth > 8) return false
  return entriesOf(schema).every(([key, value]) => {
    if (key === "pattern") return patternOf(value) !== undefined
    if (key === "properties")
      return isObject(value) && Object.values(value).every((member) => isExact(member, patternOf, depth + 1))
    if (key === "anyOf" || key === "allOf")
      return isList(value) && value.every((member) => isExact(member, patternOf, depth + 1))
    return EXACT_KEYWORDS.has(key)
  })
}
