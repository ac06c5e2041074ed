import type { Json, JsonObject } from "./json.ts"
import type { Steps } from "./turns.ts"

/** The bytes that are parsed in one step. */
const PARSE_STEP = 64 * 1024
/** 64 MB of ordinary JSON holds about half as many. As `[{},{},…]` it holds 22 million, which take over 1 GB. */
const MAX_JSON_VALUES = 5_000_000
const MAX_DEPTH = 1000

/** JSON that may be valid, but that would take too much memory. */
export class JsonTooLarge extends Error {}

const [QUOTE, BACKSLASH, COMMA, LETTER_U] = [34, 92, 44, 117]
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [91, 93, 123, 125]
const isSpace = (code: number | undefined): boolean => code === 32 || code === 9 || code === 10 || code === 13
const continuesCharacter = (code: number): boolean => code >> 6 === 0b10

function afterSpace(bytes: Uint8Array, from: number): number {
  let at = from
  while (isSpace(bytes[at])) at++
  return at
}

/** From within a string to its closing quote, or else to the first place past `limit` at which it may be cut. */
function endOfText(bytes: Uint8Array, from: number, limit: number): number {
  let at = from
  for (; at < bytes.length; at++) {
    const code = bytes[at] ?? 0
    if (code === QUOTE || (at > limit && !continuesCharacter(code))) break
    if (code === BACKSLASH) at += bytes[at + 1] === LETTER_U ? "uXXXX".length : 1
  }
  return at
}

interface Run {
  /** The comma or bracket after the last whole member. If `isLong`, the bracket or quote that opens the first one. */
  readonly end: number
  /** The first member is a list, an object or a text that is longer than a step. */
  readonly isLong: boolean
  readonly values: number
}

/** Finds as many whole members of a list or an object as fit in one step. */
function runFrom(bytes: Uint8Array, from: number, step: number, isList: boolean): Run {
  // A key is read whole, however long.
  const firstKey = isList ? -1 : afterSpace(bytes, from)
  let [depth, values, valuesBeforeComma, lastComma, firstBracket] = [0, 1, 0, -1, -1]
  for (let at = from; at < bytes.length; at++) {
    const code = bytes[at]
    let longText = -1
    if (code === QUOTE) {
      const start = at
      at = endOfText(bytes, start + 1, start === firstKey ? Infinity : start + step)
      if (bytes[at] !== QUOTE) longText = start
    } else if (code === COMMA) {
      if (depth === 0) {
        lastComma = at
        valuesBeforeComma = values
      }
      values++
    } else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      if (firstBracket < 0) firstBracket = at
      depth++
      values++
    } else if ((code === CLOSE_LIST || code === CLOSE_OBJECT) && depth-- === 0)
      return { end: at, isLong: false, values }
    if (at - from < step && longText < 0) continue
    if (lastComma >= 0) return { end: lastComma, isLong: false, values: valuesBeforeComma }
    if (depth > 0) return { end: firstBracket, isLong: true, values: 1 }
    if (longText >= 0) return { end: longText, isLong: true, values: 1 }
  }
  throw new SyntaxError("The JSON ends too soon")
}

const longObjects = new WeakMap<JsonObject, ReadonlyArray<string>>()

/** An object's keys. V8 takes 100 ms to list half a million, so those of a long object are kept from its parsing. */
export const keysOf = (object: JsonObject): ReadonlyArray<string> =>
  longObjects.get(object) ?? Object.keys(object)

/** The first and the last `count` keys, or all if they are no more. */
export const keysAtEnds = (keys: ReadonlyArray<string>, count: number): ReadonlyArray<string> =>
  keys.length > 2 * count ? keys.slice(0, count).concat(keys.slice(-count)) : keys

/** As `JSON.parse` adds a member: `__proto__` is a key like any other. */
function define(object: Record<string, Json>, key: string, value: Json): void {
  if (key === "__proto__")
    Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true })
  else object[key] = value
}

type Parse = (text: string) => Json

/** A long value, and where its last byte is. */
interface Parsed {
  readonly value: Json
  readonly end: number
}

function counter(): (values: number) => void {
  let total = 0
  return (values) => {
    if ((total += values) > MAX_JSON_VALUES)
      throw new JsonTooLarge(`holds over ${MAX_JSON_VALUES.toLocaleString("en")} values`)
  }
}

/** It only finds where members end. `parse` reads each run of them. */
function* parseLong(bytes: Buffer, parse: Parse, step: number, count: (values: number) => void): Steps<Json> {
  function* text(start: number): Steps<Parsed> {
    let value = ""
    for (let from = start + 1, end = from; from < bytes.length; from = end) {
      end = endOfText(bytes, from, from + step)
      value += parse(`"${bytes.toString("utf8", from, end)}"`) as string
      if (bytes[end] === QUOTE) return { value, end }
      yield
    }
    throw new SyntaxError("The JSON ends too soon")
  }

  const long = (start: number, depth: number) =>
    bytes[start] === QUOTE ? text(start) : container(start, depth)

  function* container(start: number, depth: number): Steps<Parsed> {
    if (depth > MAX_DEPTH) throw new JsonTooLarge(`is nested over ${MAX_DEPTH} deep`)
    const isList = bytes[start] === OPEN_LIST
    const [open, close] = isList ? ["[", "]"] : ["{", "}"]
    const [items, members]: [Array<Json>, Record<string, Json>] = [[], {}]
    const allKeys: Array<string> = []
    longObjects.set(members, allKeys)
    for (let from = start + 1, end = start; ; from = end + 1) {
      const run = runFrom(bytes, from, step, isList)
      count(run.values)
      // An empty list stands in for a long member, so that its key is read and checked too.
      const part = parse(
        open + bytes.toString("utf8", from, run.end) + (run.isLong ? "[]" : "") + close,
      ) as typeof members
      const keys = isList ? [] : Object.keys(part)
      end = run.end
      if (afterSpace(bytes, from) === end && !run.isLong && (from > start + 1 || bytes[end] === COMMA))
        throw new SyntaxError("A member is missing")
      yield
      if (run.isLong) {
        const member = yield* long(run.end, depth + 1)
        define(part, keys[0] ?? "0", member.value)
        end = afterSpace(bytes, member.end + 1)
      }
      if (isList) for (const item of Object.values(part)) items.push(item)
      else {
        for (const key of keys) {
          if (!Object.hasOwn(members, key)) allKeys.push(key)
          define(members, key, part[key] ?? null)
        }
      }
      if (bytes[end] === close.charCodeAt(0)) return { value: isList ? items : members, end }
      if (bytes[end] !== COMMA) throw new SyntaxError(`A comma or ${close} is missing`)
    }
  }

  const start = afterSpace(bytes, 0)
  if (![OPEN_LIST, OPEN_OBJECT, QUOTE].includes(bytes[start] ?? 0)) return parse(bytes.toString())
  const { value, end } = yield* long(start, 0)
  if (afterSpace(bytes, end + 1) < bytes.length) throw new SyntaxError("Text follows the JSON")
  return value
}

/**
 * Gives what `parse` gives for the text, and throws if that would, but can pause. It also throws `JsonTooLarge`.
 * A long text is best given as UTF-8, since making one string of it cannot pause.
 */
export function* parseInSteps(text: string | Buffer, parse: Parse, step = PARSE_STEP): Steps<Json> {
  if (text.length <= step) return parse(text.toString())
  return yield* parseLong(typeof text === "string" ? Buffer.from(text) : text, parse, step, counter())
}

/** The same for one value to a line. Blank lines are skipped. */
export function* parseLinesInSteps(text: string, parse: Parse): Steps<Array<Json>> {
  const [values, count] = [new Array<Json>(), counter()]
  for (const [line] of text.matchAll(/\S[^\n]*/g)) {
    if (line.length > PARSE_STEP) values.push(yield* parseLong(Buffer.from(line), parse, PARSE_STEP, count))
    else {
      values.push(parse(line))
      count(runFrom(Buffer.from(`${line}]`), 0, Infinity, true).values)
    }
    yield
  }
  return values
}
