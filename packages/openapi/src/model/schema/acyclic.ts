import { entriesOf, isList, isObject, type Json, type JsonObject } from "@countersign/core"
import { type Converted, type Converter, DEFS } from "./Converter.ts"

/** These hold values, in which a `$ref` is data. */
const VALUES = new Set(["default", "const", "enum", "examples"])

/** The schema with a looser one in place of each of these references. */
function withoutReferences(
  converter: Converter,
  schema: Json,
  names: ReadonlySet<string>,
  keysAreNames = false,
): Json {
  if (isList(schema)) return schema.map((member) => withoutReferences(converter, member, names))
  if (!isObject(schema)) return schema
  const name = !keysAreNames && typeof schema.$ref === "string" ? schema.$ref.slice(DEFS.length) : ""
  const entries = entriesOf(schema).map(([key, member]): [string, Json] => {
    if (keysAreNames) return [key, withoutReferences(converter, member, names)]
    if (VALUES.has(key)) return [key, member]
    // Looser alternatives may overlap.
    return [
      key === "oneOf" && !schema.anyOf ? "anyOf" : key,
      withoutReferences(converter, member, names, /^(properties|patternProperties)$/.test(key)),
    ]
  })
  if (!names.has(name)) return Object.fromEntries(entries)
  const {
    $ref: _ref,
    unevaluatedProperties: _rest,
    description,
    ...own
  }: JsonObject = Object.fromEntries(entries)
  const { type } = converter.definition(name).schema
  const prose = typeof description === "string" ? `${description} ` : ""
  return {
    type,
    ...([type].flat().includes("array") && { items: {} }),
    ...own,
    description: `${prose}A ${name}, as in $defs.`,
  }
}

/** The definitions that a schema reaches, with each reference that would close a cycle cut. Providers refuse cycles. */
export function acyclicDefinitions(converter: Converter, root: Converted): JsonObject {
  const definitions = new Map<string, Json>()
  const way: Array<{ readonly name: string; readonly rest: Iterator<string>; readonly back: Set<string> }> =
    []
  const open = new Set<string>()
  function enter(name: string): void {
    const { schema, refs } = converter.definition(name)
    definitions.set(name, schema)
    open.add(name)
    way.push({ name, rest: refs.values(), back: new Set() })
  }

  for (const start of root.refs) {
    if (!definitions.has(start)) enter(start)
    for (let here = way.at(-1); here; here = way.at(-1)) {
      const next = here.rest.next()
      if (next.done) {
        const { name, back } = here
        if (back.size > 0)
          definitions.set(name, withoutReferences(converter, definitions.get(name) ?? {}, back))
        open.delete(name)
        way.pop()
      } else if (open.has(next.value)) here.back.add(next.value)
      else if (!definitions.has(next.value)) enter(next.value)
    }
  }
  return Object.fromEntries(definitions)
}
