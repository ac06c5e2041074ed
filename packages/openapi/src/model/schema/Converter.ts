import {
  COMBINATORS,
  entriesOf,
  isList,
  isObject,
  type Json,
  type JsonObject,
  keptWith,
} from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { listOf, objectOf, textOf, textsOf } from "../loose.ts"
import { partsOf } from "./inPlace.ts"
import {
  annotate,
  constraintsOf,
  isNullable,
  type Keywords,
  publishedPattern,
  withCheckableStep,
} from "./keywords.ts"
import { portablePattern } from "./patterns.ts"
import {
  hasDefault,
  inheritedFields,
  isExact,
  isExclusiveChoice,
  readOnlyFields,
  shutOut,
  shutsOut,
} from "./traits.ts"

export const DEFS = "#/$defs/"
/** Below this depth, within one component, a value is left for the API to judge. */
const MAX_DEPTH = 64

/** A model reads an `input` or an `answer` schema. The validator runs a `check`, which has no prose. */
export type Purpose = "input" | "check" | "answer"

export interface Converted {
  readonly schema: JsonObject
  /** The names under `$defs` that it refers to directly. */
  readonly refs: ReadonlySet<string>
}

/** Turns a document's schemas into JSON Schema 2020-12, each component once and only when it is reached. */
export interface Converter {
  convert(schema: Json): Converted
  definition(name: string): Converted
}

interface Position {
  readonly refs: Set<string>
  readonly depth: number
  /** The component that this schema is applied in place of. */
  readonly owner?: JsonObject | undefined
  /** Whether the way from the owner led through a union. */
  readonly inUnion: boolean
  /** The read-only fields of the whole that this schema is a part of. */
  readonly readOnly: ReadonlySet<string>
  /** All the fields of that whole, when `allOf` makes it. */
  readonly fields?: ReadonlyArray<string> | undefined
}

const NONE: ReadonlySet<string> = new Set()

/** It has every key from the start, since on Node 20 a spread that adds one is several times slower. */
const positionAt = (refs: Set<string>, depth: number, owner?: JsonObject): Position => ({
  refs,
  depth,
  owner,
  inUnion: false,
  readOnly: NONE,
  fields: undefined,
})

const NESTING = new Set(
  "$ref allOf anyOf oneOf not if properties patternProperties additionalProperties unevaluatedProperties propertyNames required dependentRequired items prefixItems contains".split(
    " ",
  ),
)

/** Most schemas hold no other, and mean the same wherever they stand. */
function isLeaf(schema: JsonObject): boolean {
  for (const key in schema) if (NESTING.has(key)) return false
  return typeof schema.type === "string" && schema.type.toLowerCase() !== "array"
}

/** springdoc writes a map of any values as a map of bare objects. */
const isAnyValue = (schema: Json): boolean =>
  isObject(schema) &&
  schema.type === "object" &&
  Object.keys(schema).every((key) => /^(type|description|example|nullable)$/.test(key))

function makeConverter(document: OpenApiDocument, purpose: Purpose): Converter {
  const names = new Map<JsonObject, string>()
  const sources = new Map<string, JsonObject>()
  const definitionOf = keptWith((source: JsonObject) => convertRoot(source, source))

  const patternOf = purpose === "check" ? portablePattern : publishedPattern

  function keywordsOf(schema: JsonObject): Keywords {
    const result = constraintsOf(schema, patternOf)
    return purpose === "check" && schema.if === undefined ? withCheckableStep(result) : result
  }

  const leafOf = keptWith((schema: JsonObject) => {
    const result = keywordsOf(schema)
    if (purpose !== "check") annotate(result, schema)
    return result
  })

  function convertRoot(schema: Json, owner?: JsonObject): Converted {
    const refs = new Set<string>()
    return { schema: convert(schema, positionAt(refs, 0, owner)), refs }
  }

  function nameOf(ref: string, target: JsonObject): string {
    let name = names.get(target)
    if (name !== undefined) return name
    const stem = (ref.split("/").at(-1) ?? "").replace(/[^\w.-]|^__/g, "-").slice(-80) || "schema"
    name = sources.has(stem) ? `${stem}-${sources.size}` : stem
    names.set(target, name)
    sources.set(name, target)
    return name
  }

  /** A parent that lists its children, each of which extends it, would send a validator round for ever. */
  const loopsBack = (target: JsonObject, { owner, inUnion }: Position): boolean =>
    owner !== undefined &&
    partsOf(document, target, inUnion ? ["anyOf", "oneOf"] : COMBINATORS).includes(owner)

  function convertReference(ref: string, at: Position): JsonObject {
    const target = document.resolve(ref)
    if (!isObject(target)) return {}
    const needsCopy =
      !at.inUnion &&
      (textsOf(target.required).some(
        (name) => at.readOnly.has(name) && !readOnlyFields(document, target).has(name),
      ) ||
        (at.fields !== undefined && shutsOut(document, target, at.fields)))
    if (loopsBack(target, at)) {
      const { $ref: _ref, allOf: _all, anyOf: _any, oneOf: _one, ...own } = target
      return at.inUnion ? {} : convert(own, at)
    }
    if (needsCopy) return convert(target, { ...at, depth: at.depth + 1 })
    const name = nameOf(ref, target)
    at.refs.add(name)
    return { $ref: DEFS + name }
  }

  function addMembers(result: Keywords, schema: JsonObject, at: Position): void {
    const { readOnly } = at
    const inner = (member: Json) => convert(member, positionAt(at.refs, at.depth + 1))
    const each = (members: JsonObject, to: (name: string, member: Json) => Json) =>
      Object.fromEntries(entriesOf(members).map(([name, member]) => [name, to(name, member)]))
    // A read-only field may still be sent, as it is when an object goes back as it was read.
    if (isObject(schema.properties))
      result.properties = each(schema.properties, (name, member) =>
        readOnly.has(name) ? { readOnly: true } : inner(member),
      )
    const inherited = shutOut(schema, at.fields).map((name) => [name, {}] as const)
    if (inherited.length > 0)
      result.properties = { ...objectOf(result.properties), ...Object.fromEntries(inherited) }
    const isDemanded = (name: string) =>
      !readOnly.has(name) && (purpose === "answer" || !hasDefault(schema, name))
    const required = isList(schema.required) ? [...new Set(textsOf(schema.required))].filter(isDemanded) : []
    if (required.length > 0) result.required = required

    const patterned = entriesOf(objectOf(schema.patternProperties)).map(
      ([pattern, member]) => [patternOf(pattern), inner(member)] as const,
    )
    if (patterned.every(([pattern]) => pattern !== undefined)) {
      if (patterned.length > 0) result.patternProperties = Object.fromEntries(patterned)
      for (const key of ["additionalProperties", "unevaluatedProperties"]) {
        if (schema[key] === false || isObject(schema[key]))
          result[key] = schema[key] && (isAnyValue(schema[key]) ? {} : inner(schema[key]))
      }
    }
    if (isObject(schema.propertyNames)) result.propertyNames = inner(schema.propertyNames)
    if (isObject(schema.dependentRequired))
      result.dependentRequired = each(schema.dependentRequired, (_, needed) => [...new Set(textsOf(needed))])

    const [prefix, items] = isList(schema.items)
      ? [schema.items, schema.additionalItems]
      : [listOf(schema.prefixItems), schema.items]
    if (prefix.length > 0) result.prefixItems = prefix.map(inner)
    if (items === false) result.maxItems = prefix.length
    // Some clients refuse a list that says nothing of its items.
    if (isObject(items) || textsOf(result.type).includes("array")) result.items = inner(objectOf(items))
    if (isObject(schema.contains) && schema.minContains !== 0) result.contains = inner(schema.contains)
  }

  function addCombinators(result: Keywords, schema: JsonObject, at: Position): void {
    for (const key of COMBINATORS) {
      const members = listOf(schema[key])
      if (members.length === 0) continue
      const converted = members.map((member) =>
        convert(member, { ...at, depth: at.depth + 1, inUnion: at.inUnion || key !== "allOf" }),
      )
      const kept = key === "oneOf" && !isExclusiveChoice(document, schema) ? "anyOf" : key
      if (result[kept]) result.allOf = [...listOf(result.allOf), { [kept]: converted }]
      else result[kept] = converted
    }
    // Loosening what is negated would tighten the whole.
    const detached = (member: Json | undefined) => convert(member ?? {}, { ...at, depth: at.depth + 1 })
    if (isExact(schema.not, patternOf)) result.not = detached(schema.not)
    if (isExact(schema.if, patternOf))
      for (const key of ["if", "then", "else"]) if (isObject(schema[key])) result[key] = detached(schema[key])
  }

  function convert(schema: Json, at: Position): JsonObject {
    if (schema === false) return { not: {} }
    if (!isObject(schema) || at.depth > MAX_DEPTH) return {}
    if (isLeaf(schema)) return leafOf(schema)
    const isReference = typeof schema.$ref === "string"
    // Before 3.1, what stands beside a reference constrains nothing.
    const own = isReference && document.version !== "3.1" ? { description: schema.description } : schema
    const result = keywordsOf(own)
    const hasFields = own.properties !== undefined || own.required !== undefined || own.allOf !== undefined
    const readOnly =
      purpose !== "answer" && hasFields
        ? new Set([...at.readOnly, ...readOnlyFields(document, own)])
        : at.readOnly
    const fields = own.allOf ? [...(at.fields ?? []), ...inheritedFields(document, own)] : at.fields
    const position = { ...at, readOnly, fields }
    addMembers(result, own, position)
    addCombinators(result, own, position)
    if (isReference) {
      const target = convertReference(textOf(schema.$ref), position)
      if (target.$ref || Object.keys(result).length === 0) Object.assign(result, target)
      else result.allOf = [...listOf(result.allOf), target]
    }
    const composed = isReference || COMBINATORS.some((key) => key in result)
    const whole: Keywords = composed && isNullable(schema) ? { anyOf: [result, { type: "null" }] } : result
    if (purpose !== "check") annotate(whole, own)
    return whole
  }

  return {
    convert: (schema) => convertRoot(schema),
    definition: (name) => definitionOf(sources.get(name) ?? {}),
  }
}

export const convertersOf: (document: OpenApiDocument) => Readonly<Record<Purpose, Converter>> = keptWith(
  (document) => ({
    input: makeConverter(document, "input"),
    check: makeConverter(document, "check"),
    answer: makeConverter(document, "answer"),
  }),
)
