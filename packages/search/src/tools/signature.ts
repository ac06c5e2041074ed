// A tool as one line of TypeScript: enough to write most calls and scripts without its schemas.
import {
  entriesOf,
  isList,
  isObject,
  type Json,
  type JsonObject,
  keptWith,
  memberOf,
  schemaParts,
  type Tool,
} from "@countersign/core"

/** How much of a schema is read for a signature. */
const READ_BUDGET = 24_000
const MAX_VALUES = 8
/** With less room than this, an object is not opened. */
const LEAST_ROOM = 40
/** With this much, a leading field shows its first members at once. */
const ROOMY = 300
/** Every tool takes these, and the tools' own descriptions say so. */
const COMMON = /^(select|pages|reveal|unchecked)$/
/** The fields that a script most often needs, which come first. */
const LEADING =
  "id number name namespace title items data result results values metadata state status labels".split(" ")
/** An object of one of these names holds what the answer is about, so it is opened first. */
const WRAPPING = /^(items|data|results?|values?|metadata|spec)$/i

/** In characters. A required field is shown whatever the room. */
export interface Room {
  readonly argument: number
  readonly answer: number
}

interface Field {
  readonly name: string
  readonly schema: Json
  readonly isRequired: boolean
}

const listOf = (value: Json | undefined): ReadonlyArray<Json> =>
  isList(value) ? value : value === undefined ? [] : [value]

const keyOf = (name: string) => (/^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name))

function printerFor(root: JsonObject, side: "input" | "answer") {
  const partsOf = (schema: Json | undefined) =>
    schemaParts(schema, (ref) => memberOf(root.$defs, ref.split("/").at(-1) ?? ""))

  function fieldsOf(schema: Json | undefined): Array<Field> {
    const parts = partsOf(schema)
    // What one branch of a union requires, another may not.
    const isUnion = parts.some(({ anyOf, oneOf }) => listOf(anyOf ?? oneOf).length > 1)
    const required = new Set(
      side === "input" && !isUnion ? parts.flatMap((part) => listOf(part.required)) : [],
    )
    const members = new Map(
      parts.flatMap(({ properties }) => (isObject(properties) ? entriesOf(properties) : [])),
    )
    const rankOf = ({ name, isRequired }: Field) => (isRequired ? -1 : [...LEADING, name].indexOf(name))
    return [...members]
      .filter(([, member]) => side === "answer" || !memberOf(member, "readOnly"))
      .map(([name, member]) => ({ name, schema: member, isRequired: required.has(name) }))
      .sort((a, b) => rankOf(a) - rankOf(b))
  }

  function memberText({ name, schema, isRequired }: Field, room: number): string {
    const type = typeOf(schema, room)
    return `${keyOf(name)}${isRequired || side === "answer" ? "" : "?"}${type === "string" ? "" : `: ${type}`}`
  }

  function objectText(fields: ReadonlyArray<Field>, room: number): string {
    const texts = new Map<Field, string>()
    let left = room
    for (const field of fields) {
      const text = memberText(field, room >= ROOMY && LEADING.includes(field.name) ? LEAST_ROOM : 0)
      if (field.isRequired || text.length < left) texts.set(field, text)
      else break
      left -= text.length + 2
    }
    const wrappingFirst = [...texts].sort(
      ([a], [b]) => Number(WRAPPING.test(b.name)) - Number(WRAPPING.test(a.name)),
    )
    for (const [field, closed] of wrappingFirst) {
      const opened =
        left < LEAST_ROOM ? closed : memberText(field, WRAPPING.test(field.name) ? left : left / 2)
      if (opened.length <= closed.length) continue
      texts.set(field, opened)
      left -= opened.length - closed.length
    }
    return `{${[...texts.values(), ...(texts.size < fields.length ? ["…"] : [])].join(", ")}}`
  }

  function typeOf(schema: Json | undefined, room: number, depth = 0): string {
    const parts = partsOf(schema)
    const values = parts.flatMap((part) => listOf(part.enum ?? part.const)).filter((value) => value !== null)
    // Single quotes need no escape in the JSON that carries them.
    const literal = (value: Json) => JSON.stringify(value).replace(/^"([^'\\]*)"$/, "'$1'")
    if (values.length > 0 && values.length <= MAX_VALUES) return [...new Set(values.map(literal))].join("|")
    const list = parts.find(({ type }) => listOf(type).includes("array"))
    const fields = fieldsOf(schema)
    if (fields.length > 0) return room < LEAST_ROOM ? "{…}" : objectText(fields, room)
    if (list)
      return depth > 2 ? "any[]" : typeOf(list.items, room, depth + 1).replace(/^[^{].*\|.*/, "($&)") + "[]"
    // Only an integer beyond 2^53 is given as a string, which a signature need not say.
    const types = parts.flatMap(({ format, type }) => (format === "int64" ? ["number"] : listOf(type)))
    const named = types.flatMap((type) =>
      type === "integer" ? "number" : type === "null" ? [] : String(type as string),
    )
    return [...new Set(named)].join("|") || "any"
  }

  return { fieldsOf, memberText, typeOf }
}

const inputOf = keptWith((tool: Tool) => tool.inputSchema(READ_BUDGET))

/** The names of the path values that a caller gives. */
export function pathValuesOf(tool: Tool): Array<string> {
  const root = inputOf(tool)
  return printerFor(root, "input")
    .fieldsOf(memberOf(root.properties, "path"))
    .map(({ name }) => name)
}

/** Such as `({path: {id: number}, body?: {title?}}) => {id: number, title}`. A field without a type is a string. */
export function signatureOf(tool: Tool, room: Room): string {
  const [input, answer] = [inputOf(tool), tool.endpoint?.schemaOf("answer", READ_BUDGET)]
  const { fieldsOf, memberText } = printerFor(input, "input")
  const args = fieldsOf(input)
    .filter(({ name }) => !tool.endpoint || !COMMON.test(name))
    .map((field) => memberText(field, room.argument))
  return `({${args.join(", ")}}) => ${answer ? printerFor(answer, "answer").typeOf(answer, room.answer) : "unknown"}`
}
