import { entriesOf, isList, isObject, type Json, type JsonObject, memberOf } from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { objectOf, textOf } from "../loose.ts"
import { fieldsOf, partsOf } from "../schema/inPlace.ts"
import { textOfValue } from "./styles.ts"
import { Unsendable } from "./Unsendable.ts"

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
function escaped(value: Json, field: string, inAttribute = false): string {
  const text = textOfValue(value)
  if (/[^\t\n\r -\ufffd]/.test(text))
    throw new Unsendable(field, "holds a control character, which XML cannot carry")
  return text.replace(
    inAttribute ? /[&<>"\t\n\r]/g : /[&<>\r]/g,
    (char) => ENTITIES[char] ?? `&#${char.charCodeAt(0)};`,
  )
}

function qualified({ name, prefix }: JsonObject, fallback: string, field: string): string {
  const whole = `${prefix ? `${textOf(prefix)}:` : ""}${textOf(name) || fallback}`
  if (!NAME.test(whole)) throw new Unsendable(field, "has a name that XML cannot carry")
  return whole
}

const namespaceOf = ({ namespace, prefix }: JsonObject): Array<string> =>
  namespace ? [` xmlns${prefix ? `:${textOf(prefix)}` : ""}="${escaped(namespace, "body", true)}"`] : []

/** Writes a body as OpenAPI's XML Objects describe it, with its elements in the schema's order. */
export function encodeXml(document: OpenApiDocument, root: Json, body: Json): string {
  function element(
    xml: JsonObject,
    name: string,
    field: string,
    content: string,
    attributes: ReadonlyArray<string> = [],
  ): string {
    const tag = qualified(xml, name, field)
    return `<${tag}${[...new Set([...namespaceOf(xml), ...attributes])].join("")}>${content}</${tag}>`
  }

  function write(value: Json, schema: Json | undefined, name: string, field: string): string {
    const xml = xmlOf(document, schema)
    if (value === null) return ""
    if (isList(value)) {
      const itemSchema = partsOf(document, schema).find((part) => part.items)?.items
      const isWrapped = xml.wrapped === true || xml.nodeType === "element" || field === "body"
      const itemName = (isWrapped && textOf(xml.name)) || name
      const items = value
        .map((item, index) => write(item, itemSchema, itemName, `${field}[${index}]`))
        .join("")
      return isWrapped ? element(xml, name, field, items) : items
    }
    if (!isObject(value)) {
      const isText = xml.nodeType === "text" || xml.nodeType === "cdata" || xml["x-text"] === true
      return isText ? escaped(value, field) : element(xml, name, field, escaped(value, field))
    }
    const fields = fieldsOf(document, schema)
    const order = [
      ...new Set([
        ...Object.keys(fields),
        ...entriesOf(value)
          .map(([key]) => key)
          .sort(),
      ]),
    ]
    const attributes: Array<string> = []
    let content = ""
    for (const key of order) {
      const [member = null, own, at] = [memberOf(value, key), memberOf(fields, key), `${field}.${key}`]
      const ownXml = xmlOf(document, own)
      if (ownXml.attribute !== true && ownXml.nodeType !== "attribute") content += write(member, own, key, at)
      else if (member !== null)
        attributes.push(
          ...(ownXml.prefix ? namespaceOf(ownXml) : []),
          ` ${qualified(ownXml, key, at)}="${escaped(member, at, true)}"`,
        )
    }
    return element(xml, name, field, content, attributes)
  }

  return `<?xml version="1.0" encoding="UTF-8"?>${write(body, root, xmlRootOf(document, root), "body")}`
}
