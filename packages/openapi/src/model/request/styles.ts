import {
  entriesOf,
  exactDigits,
  isList,
  isObject,
  type Json,
  outweighs,
  printJson,
  replaceInSteps,
  type Steps,
} from "@countersign/core"
import { essenceOf, isJsonType } from "../mediaTypes.ts"
import type { Styling } from "../Operation.ts"
import { Unsendable } from "./Unsendable.ts"

export type Escape = (text: string) => string
export type Pair = readonly [name: string, value: string]

/** Everything but RFC 3986's unreserved characters. */
export const escapeAll: Escape = (text) =>
  /^[\w.~-]*$/.test(text)
    ? text
    : encodeURIComponent(text).replace(
        /[!'()*]/g,
        (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`,
      )

/** Reserved expansion, but for `&`, `#` and `+`, which would end the value or change it. */
const escapeUnreserved: Escape = (text) =>
  text.replace(/%(?![0-9a-f]{2})|[^\w.~:/?@!$'()*,;=[\]%-]+/gi, encodeURIComponent)

export const asIs: Escape = (text) => text

export const escapeFor = ({ allowReserved }: Styling): Escape =>
  allowReserved ? escapeUnreserved : escapeAll

/** A piece of text that splits no character, and no escape that is there already. */
const PIECE = /(?:%[0-9a-f]{2}|[^]){1,2000}/giu

export const escapeInSteps = (text: string, escape: Escape): Steps<string> =>
  replaceInSteps(text, PIECE, ([piece]) => escape(piece))

const ESCAPED_AT_ONCE = 64

/** Styling cannot pause, so it runs once only to learn its long texts, and again when those are escaped. */
export function* styleInSteps<A>(style: (escape: Escape) => A, escape: Escape): Steps<A> {
  const long = new Map<string, string>()
  const styled = style((text) => {
    if (text.length <= ESCAPED_AT_ONCE) return escape(text)
    long.set(text, "")
    return ""
  })
  if (long.size === 0) return styled
  for (const text of long.keys()) {
    long.set(text, yield* escapeInSteps(text, escape))
    yield
  }
  return style((text) => long.get(text) ?? escape(text))
}

/** Styles are applied without a pause. Servers refuse far less than this in a URL, or as the fields of a form. */
const MOST_VALUES = 10_000

/** Throws `Unsendable` for values that would take long to style. */
export function checkStylable(field: string, values: Json, weightOf: (text: string) => number): void {
  if (outweighs(values, MOST_VALUES, weightOf, ESCAPED_AT_ONCE))
    throw new Unsendable(
      field,
      `must hold at most ${MOST_VALUES} values, where a list, an object, a long name, a long text in a URL and a member of a very wide object count extra: send less in one call`,
    )
}

export const weightToEscape = (text: string): number => 1 + Math.floor(text.length / ESCAPED_AT_ONCE)

/** A value with no style of its own, such as an object in a list, is written as JSON. */
export function textOfValue(value: Json): string {
  // Parsers of decimals refuse an exponent.
  if (typeof value === "number" && String(value).includes("e"))
    return value.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 17 })
  return typeof value === "string" ? (exactDigits(value) ?? value) : printJson(value)
}

const inMediaType = (value: Json, mediaType: string): string =>
  isJsonType(essenceOf(mediaType)) ? printJson(value) : textOfValue(value)

const DELIMITERS: Readonly<Record<string, string>> = {
  spaceDelimited: " ",
  pipeDelimited: "|",
  tabDelimited: "\t",
}

/** As in RFC 6570, null stands for no value. */
const membersOf = (value: Json): Array<readonly [key: string | undefined, text: string]> =>
  (isObject(value)
    ? entriesOf(value)
    : (isList(value) ? value : [value]).map((item) => [undefined, item] as const)
  )
    .filter(([, member]) => member !== null)
    .map(([key, member]) => [key, textOfValue(member)])

/** A list's items, or an object's keys and values, between delimiters. */
function joined(value: Json, style: string, escape: Escape): string {
  const delimiter = DELIMITERS[style]
  const texts = membersOf(value).flatMap(([key, text]) => (key === undefined ? [text] : [key, text]))
  return texts.map(escape).join(delimiter ? escape(delimiter) : ",")
}

/** Turns the lists inside a list into text, each level in its own style. */
const flattened = (value: Json, [style, ...deeper]: ReadonlyArray<string> = []): Json =>
  style && isList(value)
    ? value.map((item) => (item === null ? item : joined(flattened(item, deeper), style, asIs)))
    : value

/** Each value under its name in brackets, as in `a[b][]`. */
export function deepEntries(
  name: string,
  value: Json,
  isWhole?: (value: Json) => boolean,
): Array<readonly [string, Json]> {
  if (isWhole?.(value)) return [[name, value]]
  if (isObject(value))
    return entriesOf(value).flatMap(([key, member]) => deepEntries(`${name}[${key}]`, member, isWhole))
  if (isList(value))
    return value.flatMap((item, index) =>
      deepEntries(`${name}[${typeof item === "object" && !isWhole?.(item) ? index : ""}]`, item, isWhole),
    )
  return [[name, value ?? ""]]
}

/** A value for a query, a form or a cookie. The names are not escaped yet, and the values are. */
export function pairsOf(
  name: string,
  value: Json,
  styling: Styling,
  escapeBy: Escape = escapeAll,
): Array<Pair> {
  const { style, explode, mediaType, itemStyles } = styling
  const escape = escapeBy === escapeAll ? escapeFor(styling) : escapeBy
  if (mediaType) return [[name, escape(inMediaType(value, mediaType))]]
  if (value === null) return []
  if (typeof value !== "object") return [[name, escape(textOfValue(value))]]
  if (style === "deepObject")
    return deepEntries(name, value).map(([key, member]) => [key, escape(textOfValue(member))])
  const flat = flattened(value, itemStyles)
  if (!explode) return membersOf(flat).length > 0 ? [[name, joined(flat, style, escape)]] : []
  // A list repeats its key, also inside an object.
  return (isObject(flat) ? entriesOf(flat) : [[name, flat] as const]).flatMap(([key, member]) =>
    membersOf(isList(member) ? member : [member]).map(([, text]): Pair => [key, escape(text)]),
  )
}

export const queryOf = (pairs: ReadonlyArray<Pair>): string =>
  pairs.map(([name, value]) => `${escapeAll(name)}=${value}`).join("&")

/** A value for a path or a header. */
export function expand(
  name: string,
  value: Json,
  { style, explode, mediaType, itemStyles }: Styling,
  escape: Escape,
): string {
  if (mediaType) return escape(inMediaType(value, mediaType))
  if (style === "matrix") {
    const pairs = pairsOf(name, value, { style, explode, allowReserved: false })
    return pairs.map(([key, text]) => `;${escape(key)}${text && `=${text}`}`).join("")
  }
  const lead = style === "label" ? "." : ""
  if (typeof value === "string") return lead + escape(textOfValue(value))
  if (!explode) return lead + joined(flattened(value, itemStyles), style, escape)
  return (
    lead +
    membersOf(value)
      .map(([key, text]) => (key === undefined ? escape(text) : `${escape(key)}=${escape(text)}`))
      .join(lead || ",")
  )
}
