import { entriesOf, isList, isObject, type Json, type JsonObject, keptWith } from "@countersign/core"
import { listOf, textOf } from "../loose.ts"
import { acyclicDefinitions } from "./acyclic.ts"
import { type Converted, type Converter, DEFS } from "./Converter.ts"
import type { Keywords } from "./keywords.ts"

const sizeOf = keptWith(({ schema }: Converted) => JSON.stringify(schema).length)

/** The schema with the definitions that it reaches, or nothing if they pass the budget. */
export function wholeSchema(
  converter: Converter,
  root: Converted,
  budget = Infinity,
): JsonObject | undefined {
  const reached = new Set(root.refs)
  const definitions: Array<[string, JsonObject]> = []
  let size = budget === Infinity ? 0 : sizeOf(root)
  for (const name of reached) {
    if (size > budget) break
    const definition = converter.definition(name)
    if (budget !== Infinity) size += name.length + 4 + sizeOf(definition)
    definitions.push([name, definition.schema])
    for (const next of definition.refs) reached.add(next)
  }
  if (size > budget) return undefined
  return definitions.length > 0 ? { ...root.schema, $defs: Object.fromEntries(definitions) } : root.schema
}

interface Detail {
  /** How many levels of fields are named. */
  readonly depth: number
  /** How many of them keep the start of their description. */
  readonly described: number
}

const DESCRIPTION_LENGTH = 160
const MAX_ENUM = 60
/** Each of these only makes sense beside parts that an outline may leave out. */
const DROPPED = new Set([
  "not",
  "if",
  "then",
  "else",
  "unevaluatedProperties",
  "examples",
  "propertyNames",
  "contains",
])

const brief = (text: string): string =>
  text.length > DESCRIPTION_LENGTH ? `${text.slice(0, DESCRIPTION_LENGTH).toWellFormed()}…` : text

/** A field's outlines by their detail. Many operations take the same large body, and each tries several depths. */
const outlinesOf = keptWith((_field: JsonObject) => new Map<string, { result: Json; size: number }>())

/** The schema to a depth, with references written out. Nothing if that passes the budget. */
function outline(
  converter: Converter,
  root: JsonObject,
  { depth, described }: Detail,
  budget: number,
): JsonObject | undefined {
  let size = 0

  function visitField(schema: Json, level: number): Json {
    if (!isObject(schema)) return schema
    const [kept, detail, before] = [outlinesOf(schema), `${depth - level} ${described - level}`, size]
    const known = kept.get(detail)
    const result = known?.result ?? visit(schema, level, 0)
    if (known) size += known.size
    // Past the budget, parts are missing.
    else if (size <= budget) kept.set(detail, { result, size: size - before })
    return result
  }

  function visit(schema: Json, level: number, nesting: number): Json {
    if (!isObject(schema)) return schema
    if (size > budget || nesting > 24) return {}
    if (typeof schema.$ref === "string") {
      const { $ref, ...own } = schema
      const referent = converter.definition(textOf($ref).slice(DEFS.length)).schema
      const onlyProse = Object.keys(own).every((key) => key === "description")
      return visit(
        onlyProse ? { ...referent, ...own } : { ...own, allOf: [...listOf(own.allOf), referent] },
        level,
        nesting + 1,
      )
    }
    const result: Keywords = {}
    const opens = level < depth
    const part = (member: Json) => visit(member, level, nesting + 1)
    size += 3
    for (const [key, value] of entriesOf(schema)) {
      if (DROPPED.has(key) || (key === "enum" && listOf(value).length > MAX_ENUM * (depth - level + 1)))
        continue
      if (key === "properties" || key === "patternProperties") {
        if (!opens || !isObject(value)) continue
        size += Object.keys(value).join('":"').length
        result[key] = Object.fromEntries(
          entriesOf(value).map(([name, member]) => [name, visitField(member, level + 1)]),
        )
      } else if (key === "additionalProperties") {
        if (opens) result[key] = visitField(value, level + 1)
      } else if (key === "items") {
        result[key] = part(value)
      } else if (isList(value) && /^(allOf|anyOf|oneOf|prefixItems)$/.test(key)) {
        // Looser alternatives may overlap, so a `oneOf` can no longer ask for exactly one.
        if (opens || value.length <= 2 || key === "prefixItems")
          result[key === "oneOf" ? "anyOf" : key] = value.map(part)
      } else if (key !== "description" || level <= described) {
        result[key] = key === "description" ? brief(textOf(value)) : value
        size += JSON.stringify(result[key]).length
      }
      if (key in result || key === "oneOf") size += key.length + 6
    }
    return result
  }

  const result = visit(root, 0, 0)
  return size <= budget && isObject(result) ? result : undefined
}

/**
 * A schema that stands alone within the budget: whole if that fits, and otherwise as deep as fits.
 * `floor` is what to give when not even one level does.
 */
export function boundedSchema(
  converter: Converter,
  root: Converted,
  budget: number,
  floor: () => JsonObject,
): JsonObject {
  const whole = wholeSchema(converter, root, budget)
  if (whole && !whole.$defs) return whole
  if (whole) {
    const $defs = acyclicDefinitions(converter, root)
    const acyclic = { ...whole, $defs }
    // What stands in for a reference is longer than it.
    const isUncut = entriesOf($defs).every(([name, schema]) => schema === converter.definition(name).schema)
    if (isUncut || JSON.stringify(acyclic).length <= budget) return acyclic
  }
  let best: JsonObject | undefined
  for (const described of [2, 1, -1]) {
    for (let depth = 2; depth <= 8; depth++) {
      const deeper = outline(converter, root.schema, { depth, described }, budget)
      if (!deeper) break
      best = deeper
    }
    if (best) break
  }
  return {
    ...(best ?? floor()),
    description: "Shortened: deeper fields are not shown here, but are accepted and checked.",
  }
}
