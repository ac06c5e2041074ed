import {
  entriesOf,
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  type Tool,
} from "@countersign/core"
import { DESCRIBE } from "./names.ts"

const SCHEMA_BUDGET = 8000
const MAX_OPTIONAL = 10
const MAX_VALUES = 8

const listOf = (value: Json | undefined): ReadonlyArray<Json> =>
  isList(value) ? value : value === undefined ? [] : [value]

/** A tool's arguments in a line each: enough to call a simple one without its schema. */
export function signatureOf(tool: Tool): JsonObject {
  const root = tool.inputSchema(SCHEMA_BUDGET)

  function partsOf(schema: Json | undefined, through: ReadonlyArray<string>): Array<JsonObject> {
    const parts = new Set(isObject(schema) ? [schema] : [])
    for (const part of parts) {
      const target =
        typeof part.$ref === "string" ? memberOf(root.$defs, part.$ref.split("/").at(-1) ?? "") : undefined
      for (const next of [target, ...through.flatMap((key) => listOf(part[key]))])
        if (isObject(next)) parts.add(next)
    }
    return [...parts]
  }

  function typeOf(schema: Json | undefined, inList = false): string {
    const parts = partsOf(schema, ["allOf", "anyOf", "oneOf"])
    const values = parts.flatMap((part) => listOf(part.enum))
    if (values.length > 0 && values.length <= MAX_VALUES)
      return values.map((value) => JSON.stringify(value)).join("|")
    const named = (type: Json, { items }: JsonObject) =>
      type === "array" && !inList ? `array of ${typeOf(items, true)}` : typeof type === "string" ? type : ""
    // Only an integer beyond 2^53 is given as a string, which a hit need not say.
    const types = parts.flatMap((part) =>
      part.format === "int64" ? ["integer"] : listOf(part.type).map((type) => named(type, part)),
    )
    return [...new Set(types)].filter((type) => type !== "null").join("|") || "any"
  }

  function fieldsOf(schema: Json | undefined, depth: number): JsonObject | undefined {
    const parts = partsOf(schema, ["allOf"])
    const required = new Set(parts.flatMap((part) => listOf(part.required)))
    const fields = parts
      .flatMap(({ properties }) => (isObject(properties) ? entriesOf(properties) : []))
      .filter(
        ([name, field]) => !memberOf(field, "readOnly") && (depth > 0 || !/^(select|pages)$/.test(name)),
      )
    if (fields.length === 0) return undefined
    const optional = fields.filter(([name]) => !required.has(name))
    const shown = [...fields.filter(([name]) => required.has(name)), ...optional.slice(0, MAX_OPTIONAL)]
    const described = shown.map(([name, field]) => [
      name,
      (depth === 0 && fieldsOf(field, 1)) || `${typeOf(field)}${required.has(name) ? ", required" : ""}`,
    ])
    const more = optional.length > MAX_OPTIONAL && {
      "…": `${optional.length - MAX_OPTIONAL} more: see ${DESCRIBE}`,
    }
    return { ...Object.fromEntries(described), ...more }
  }

  return fieldsOf(root, 0) ?? {}
}
