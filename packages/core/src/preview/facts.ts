import { isList, isObject, type Json, type JsonObject } from "../json.ts"
import { keysOf } from "../parseInSteps.ts"
import type { Findings } from "./Findings.ts"

/** The fields that say which thing this is and where it stands. Clocks and counters are not among them. */
const IDENTIFYING =
  /^(id|uid|uuid|guid|key|number|sha|(full_?|display_?)?name|title|slug|state|status|phase)$/i

const isScalar = (value: Json | undefined): boolean =>
  value !== undefined && !isList(value) && !isObject(value)

export function identifyingFields(thing: Json | undefined): JsonObject {
  if (!isObject(thing)) return {}
  const fields = keysOf(thing).filter((field) => IDENTIFYING.test(field) && isScalar(thing[field]))
  return Object.fromEntries(fields.map((field) => [field, thing[field]]))
}

/** The facts that a preview leads with: which thing it is, and what the changed fields hold now. */
export function leadingFacts({ about, current, changes = [] }: Findings): JsonObject | undefined {
  const before = changes.map(({ field, before: value = null }) => [field, value])
  const facts: JsonObject = { ...(about ?? identifyingFields(current)), ...Object.fromEntries(before) }
  return Object.keys(facts).length > 0 ? facts : undefined
}
