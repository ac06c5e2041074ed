import { randomUUID } from "node:crypto"

export type Json = null | boolean | number | string | ReadonlyArray<Json> | JsonObject
export interface JsonObject {
  readonly [key: string]: Json | undefined
}

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === "object" && value !== null && !Array.isArray(value)

export const isList = (value: unknown): value is ReadonlyArray<Json> => Array.isArray(value)

/** The members that have a value. */
export const entriesOf = (object: JsonObject): Array<[string, Json]> =>
  Object.entries(object).filter((entry): entry is [string, Json] => entry[1] !== undefined)

/** An own member, so that a key such as `constructor` finds nothing. */
export const memberOf = (value: Json | undefined, key: string): Json | undefined =>
  typeof value === "object" && value !== null && Object.hasOwn(value, key)
    ? (value as JsonObject)[key]
    : undefined

// A number that a double cannot hold travels as a string behind this mark, which no input can guess.
const MARK = `exact-${randomUUID()}:`
const MARKED = new RegExp(`"${MARK}(-?[\\d.eE+-]+)"|${MARK}`, "g")
const LONG_NUMBER = /(?<![\w".])-?\d[\d.]{15,}(?:[eE][+-]?\d+)?|(?<![\w".])-?\d[\d.]*[eE][+-]?\d{3,}/g
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]{4,}/g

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

/** `JSON.parse` that keeps every digit. Print the value with `printJson`, or hand it on with `plainJson`. */
export function parseJson(text: string): Json {
  // Parsed as it is first, since marks could make bad JSON good, or show in its error.
  const value: Json = JSON.parse(text)
  if (!text.match(LONG_NUMBER)?.some(wouldRound)) return value
  let quoted = false
  const marked = text.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') quoted = !quoted
    else if (!quoted && wouldRound(token)) return `"${MARK}${token}"`
    return token
  })
  return JSON.parse(marked)
}

export function printJson(value: Json): string {
  const text = JSON.stringify(value)
  return text.includes(MARK) ? text.replace(MARKED, "$1") : text
}

/** The value with its exact numbers as strings, which survive any JSON parser. */
export function plainJson<A extends Json>(value: A): A {
  const text = JSON.stringify(value)
  return text.includes(MARK) ? JSON.parse(text.replaceAll(MARK, "")) : value
}

/** Both forms for the price of one pass. */
export function bothForms<A extends Json>(value: A): { readonly text: string; readonly plain: A } {
  const text = JSON.stringify(value)
  return text.includes(MARK) ? { text: printJson(value), plain: plainJson(value) } : { text, plain: value }
}
