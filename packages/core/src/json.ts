import { randomUUID } from "node:crypto"

/** Any value that JSON can hold. */
export type Json = null | boolean | number | string | ReadonlyArray<Json> | JsonObject
/** An object of JSON values. */
export interface JsonObject {
  readonly [key: string]: Json | undefined
}

/** Whether a value is an object, and neither null nor an array. */
export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value)

/** Whether a value is an array. */
export const isList = (value: unknown): value is ReadonlyArray<Json> => Array.isArray(value)

const hasValue = (entry: [string, Json | undefined]): entry is [string, Json] => entry[1] !== undefined

/** The members that have a value. */
export const entriesOf = (object: JsonObject): Array<[string, Json]> =>
  Object.entries(object).filter(hasValue)

/** An own member, so that a key such as `constructor` finds nothing. */
export const memberOf = (value: Json | undefined, key: string): Json | undefined =>
  typeof value === "object" && value !== null && Object.hasOwn(value, key)
    ? (value as JsonObject)[key]
    : undefined

/** As `JSON.parse` adds a member: `__proto__` is a key like any other. */
export function setMember(object: Record<string, Json>, key: string, value: Json): void {
  if (key === "__proto__")
    Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true })
  else object[key] = value
}

export const valueAt = (root: Json | undefined, steps: ReadonlyArray<string>): Json | undefined =>
  steps.reduce(memberOf, root)

// A number that a double cannot hold travels as a string behind this mark, which no input can guess. Its
// first character is a rare one, which makes it quick to look for.
const MARK = `~exact-${randomUUID()}:`
const MARKED = new RegExp(`"${MARK}(-?[\\d.eE+-]+)"|${MARK}`, "g")
/**
 * What a number that may round holds, and a hash or an id seldom does. V8 skips through text many times faster when
 * a repeat is spelt out.
 */
const SIGNS_OF_LONG_NUMBER = [new RegExp("[\\d.]".repeat(16)), /\d[eE][\d+-]\d\d\d*(?![\w"-])/]
/** Matches such a number only as a value. Quoting one that stands as a key would turn invalid JSON into valid JSON. */
const LONG_NUMBER = /[\d-](?<![^\s,:[].)(?=[\d.]{15}|[\d.]*[eE][+-]?\d{3})[\d.eE+-]*(?=\s*(?:[,\]}]|$))/g
const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/

/** A number that keeps these digits when it is printed. */
export const exactNumber = (digits: string): Json => MARK + digits

/** The digits of an exact number, and nothing for any other text. */
export const exactDigits = (text: string): string | undefined =>
  text.startsWith(MARK) ? text.slice(MARK.length) : undefined

const significant = (number: string): string | undefined =>
  /[1-9](?:\d*[1-9])?/.exec(number.replace(/e.*|\D/gi, ""))?.[0]

const wouldRound = (digits: string): boolean =>
  /^-?\d+$/.test(digits)
    ? !Number.isSafeInteger(Number(digits))
    : significant(digits) !== significant(String(Number(digits)))

export const isJsonNumber = (text: string): boolean => JSON_NUMBER.test(text)

/** How many digits a number has, without the zeros before and after them. */
export const precisionOf = (number: number): number => significant(String(number))?.length ?? 0

/** Whether the text is a number that a double cannot hold. */
export const isLongNumber = (text: string): boolean => isJsonNumber(text) && wouldRound(text)

function isEscaped(text: string, position: number): boolean {
  let start = position
  while (text[start - 1] === "\\") start--
  return (position - start) % 2 === 1
}

/** The text with each number that would round replaced, but for those within strings. */
function replacingLong(text: string, replace: (digits: string) => string): string {
  let quote = text.indexOf('"')
  let quoted = false
  return text.replace(LONG_NUMBER, (digits: string, position: number) => {
    if (!isLongNumber(digits)) return digits
    for (; quote >= 0 && quote < position; quote = text.indexOf('"', quote + 1))
      if (!isEscaped(text, quote)) quoted = !quoted
    return quoted ? digits : replace(digits)
  })
}

function parseReplacingLong(text: string, replace: (digits: string) => string): Json {
  if (!SIGNS_OF_LONG_NUMBER.some((sign) => sign.test(text))) return JSON.parse(text)
  try {
    return JSON.parse(replacingLong(text, replace))
  } catch {
    // This fails too, with an error that shows no mark.
    return JSON.parse(text)
  }
}

const marked = (digits: string): string => `"${MARK}${digits}"`

/** `JSON.parse` that keeps every digit. Print the value with `printJson`, or hand it on with `plainJson`. */
export const parseJson = (text: string): Json => parseReplacingLong(text, marked)

/** Some languages print a double with 17 digits, as in 0.10000000000000001. Nothing of such a number is lost. */
function infiniteUnlessDouble(digits: string): string {
  const prints = [String(Number(digits)), Number(digits).toPrecision(17)]
  return prints.some((print) => significant(print) === significant(digits)) ? digits : "1e999"
}

/** `JSON.parse` for a client's message. A number that would lose digits becomes Infinity, which no tool takes. */
export const parseMessage = (text: string): Json => parseReplacingLong(text, infiniteUnlessDouble)

const withDigits = (text: string): string => (text.includes(MARK) ? text.replace(MARKED, "$1") : text)

export const printJson = (value: Json): string => withDigits(JSON.stringify(value))

/** The `canonicalize` package would throw on half of a surrogate pair, which an API may send. */
function printSorted(value: Json = null): string {
  if (isList(value)) return `[${value.map(printSorted).join()}]`
  if (!isObject(value)) return JSON.stringify(value)
  const keys = Object.keys(value).filter((key) => value[key] !== undefined)
  const members = keys.sort().map((key) => `${JSON.stringify(key)}:${printSorted(value[key])}`)
  return `{${members.join()}}`
}

/** RFC 8785, with exact numbers as their digits: one text for equal values, in every process. */
export const canonicalJson = (value: Json): string => withDigits(printSorted(value))

/** Copies only what holds a mark. */
function withoutMarks(value: Json | undefined): Json | undefined {
  if (typeof value === "string") return value.includes(MARK) ? value.replaceAll(MARK, "") : value
  if (isList(value)) {
    const items = value.map((item) => withoutMarks(item) ?? null)
    return items.every((item, index) => item === value[index]) ? value : items
  }
  if (!isObject(value)) return value
  let copy: Record<string, Json | undefined> | undefined
  for (const key in value) {
    const member = value[key]
    const plain = withoutMarks(member)
    if (plain !== member) (copy ??= { ...value })[key] = plain
  }
  return copy ?? value
}

/** The value with its exact numbers as strings, which survive any JSON parser. */
export const plainJson = <A extends Json>(value: A): A => withoutMarks(value) as A

/** As `plainJson`, printed. */
export const printPlainJson = (value: Json): string => JSON.stringify(value).replaceAll(MARK, "")

/** What `printJson`, `plainJson` and `printPlainJson` give. */
export interface Forms<A> {
  readonly text: string
  readonly plain: A
  readonly plainText: string
}

/** All three for the price of one pass. */
export function allForms<A extends Json>(value: A): Forms<A> {
  const text = JSON.stringify(value)
  return text.includes(MARK)
    ? { text: withDigits(text), plain: plainJson(value), plainText: text.replaceAll(MARK, "") }
    : { text, plain: value, plainText: text }
}
