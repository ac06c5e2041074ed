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
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g

/** A number that keeps these digits when it is printed. */
export const exactNumber = (digits: string): Json => MARK + digits

const significant = (number: string): string => number.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "")

const wouldRound = (digits: string): boolean =>
  /^-?\d+$/.test(digits)
    ? !Number.isSafeInteger(Number(digits))
    : significant(digits) !== significant(String(Number(digits)))

/** `JSON.parse` that keeps every digit. Print the value with `printJson`, or hand it on with `plainJson`. */
export function parseJson(text: string): Json {
  if (!text.match(LONG_NUMBER)?.some(wouldRound)) return JSON.parse(text)
  const keep = (token: string) => (token[0] !== '"' && wouldRound(token) ? `"${MARK}${token}"` : token)
  return JSON.parse(text.replace(STRING_OR_NUMBER, keep))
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
