import {
  compare,
  filterInSteps,
  isList,
  isObject,
  type Json,
  type JsonObject,
  keysOf,
  memberOf,
  printInSteps,
  printJson,
  sortInSteps,
  type Steps,
} from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { objectOf, textOf } from "../loose.ts"
import { fieldsOf, partsOf } from "../schema/inPlace.ts"
import { escapeInSteps, textOfValue } from "./styles.ts"
import { Unsendable } from "./Unsendable.ts"

/** Each item of a list repeats its name, so a small body can make a huge text. */
const MOST_CHARACTERS = 32_000_000
const JOINED_AT_ONCE = 1000

const NAME = /^[\p{L}_][\p{L}\p{N}_.-]*(:[\p{L}_][\p{L}\p{N}_.-]*)?$/u
const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" }

/** A schema's XML Object. What stands beside a reference wins over what it refers to. */
const xmlOf = (document: OpenApiDocument, schema: Json | undefined): JsonObject =>
  Object.assign(
    {},
    ...partsOf(document, schema, ["allOf"])
      .map(({ xml }) => objectOf(xml))
      .reverse(),
  )

/** The root element's name: its own, or else that of the component. Empty if it has neither. */
export const xmlRootOf = (document: OpenApiDocument, schema: Json): string =>
  textOf(xmlOf(document, schema).name) ||
  (/\/(?:schemas|definitions)\/([^/]+)$/.exec(textOf(memberOf(schema, "$ref")))?.[1] ?? "")

/** A parser would turn the white space in an attribute into spaces, and a carriage return anywhere into a line feed. */
function escaped(text: string, field: string, inAttribute = false): string {
  if (/[^\t\n\r -\ufffd]/.test(text))
    throw new Unsendable(field, "holds a control character, which XML cannot carry")
  return text.replace(
    inAttribute ? /[&<>"\t\n\r]/g : /[&<>\r]/g,
    (char) => ENTITIES[char] ?? `&#${char.charCodeAt(0)};`,
  )
}

function* escapedValue(value: Json, field: string, inAttribute = false): Steps<string> {
  const text = typeof value === "object" ? yield* printInSteps(value, printJson) : textOfValue(value)
  return yield* escapeInSteps(text, (piece) => escaped(piece, field, inAttribute))
}

function qualified({ name, prefix }: JsonObject, fallback: string, field: string): string {
  const whole = `${prefix ? `${textOf(prefix)}:` : ""}${textOf(name) || fallback}`
  if (!NAME.test(whole)) throw new Unsendable(field, "has a name that XML cannot carry")
  return whole
}

const namespaceOf = ({ namespace, prefix }: JsonObject): Array<string> =>
  namespace
    ? [` xmlns${prefix ? `:${textOf(prefix)}` : ""}="${escaped(textOfValue(namespace), "body", true)}"`]
    : []

/** Writes a body as OpenAPI's XML Objects describe it, with its elements in the schema's order. */
export function* encodeXml(document: OpenApiDocument, root: Json, body: Json): Steps<string> {
  const parts = ['<?xml version="1.0" encoding="UTF-8"?>']
  let [done, length] = ["", 0]

  function add(part: string): void {
    if ((length += part.length) > MOST_CHARACTERS)
      throw new Unsendable(
        "body",
        `must be at most ${MOST_CHARACTERS} characters as XML: send less in one call`,
      )
    // With `+=` alone, V8 would join millions of parts in one go when the text is first read.
    if (parts.push(part) > JOINED_AT_ONCE) done += parts.splice(0).join("")
  }

  /** Gives the tag that closes the element. */
  function open(
    xml: JsonObject,
    name: string,
    field: string,
    attributes: ReadonlyArray<string> = [],
  ): string {
    const tag = qualified(xml, name, field)
    add(`<${tag}${[...new Set([...namespaceOf(xml), ...attributes])].join("")}>`)
    return `</${tag}>`
  }

  function* writeList(
    list: ReadonlyArray<Json>,
    schema: Json | undefined,
    name: string,
    field: string,
  ): Steps<void> {
    const xml = xmlOf(document, schema)
    const itemSchema = partsOf(document, schema).find((part) => part.items)?.items
    const isWrapped = xml.wrapped === true || xml.nodeType === "element" || field === "body"
    const itemName = (isWrapped && textOf(xml.name)) || name
    const close = isWrapped ? open(xml, name, field) : ""
    for (const [index, item] of list.entries()) yield* write(item, itemSchema, itemName, `${field}[${index}]`)
    add(close)
  }

  function* writeObject(
    object: JsonObject,
    schema: Json | undefined,
    name: string,
    field: string,
  ): Steps<void> {
    const fields = fieldsOf(document, schema)
    const [attributes, elements] = [new Array<string>(), new Array<string>()]
    for (const [key, own] of Object.entries(fields)) {
      const [member = null, xml, at] = [memberOf(object, key), xmlOf(document, own), `${field}.${key}`]
      if (member === null) continue
      if (xml.attribute !== true && xml.nodeType !== "attribute") elements.push(key)
      else
        attributes.push(
          ...(xml.prefix ? namespaceOf(xml) : []),
          ` ${qualified(xml, key, at)}="${yield* escapedValue(member, at, true)}"`,
        )
    }
    const others = yield* filterInSteps(keysOf(object), (key) => !Object.hasOwn(fields, key))
    const close = open(xmlOf(document, schema), name, field, attributes)
    for (const key of elements.concat(yield* sortInSteps(others, compare)))
      yield* write(memberOf(object, key) ?? null, memberOf(fields, key), key, `${field}.${key}`)
    add(close)
  }

  function* write(value: Json, schema: Json | undefined, name: string, field: string): Steps<void> {
    yield
    if (value === null) return
    if (isList(value)) return yield* writeList(value, schema, name, field)
    if (isObject(value)) return yield* writeObject(value, schema, name, field)
    const xml = xmlOf(document, schema)
    const isText = xml.nodeType === "text" || xml.nodeType === "cdata" || xml["x-text"] === true
    const close = isText ? "" : open(xml, name, field)
    add((yield* escapedValue(value, field)) + close)
  }

  yield* write(body, root, xmlRootOf(document, root), "body")
  return done + parts.join("")
}
