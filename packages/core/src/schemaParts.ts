import { isList, isObject, type Json, type JsonObject } from "./json.ts"

/** Through these keywords and `$ref`, a schema applies others in place: to the very value that it describes. */
export const COMBINATORS = ["allOf", "anyOf", "oneOf"] as const

/** A JSON Schema and all that it applies in place, each once. `resolve` gives what a `$ref` names. */
export function schemaParts(
  schema: Json | undefined,
  resolve: (ref: string) => Json | undefined,
  through: ReadonlyArray<string> = COMBINATORS,
): Array<JsonObject> {
  const parts = new Set(isObject(schema) ? [schema] : [])
  for (const part of parts) {
    const referent = typeof part.$ref === "string" ? resolve(part.$ref) : undefined
    if (isObject(referent)) parts.add(referent)
    for (const key of through) {
      const members = part[key]
      if (isList(members)) for (const member of members) if (isObject(member)) parts.add(member)
    }
  }
  return [...parts]
}
