import { type Json, type JsonObject, setMember } from "./json.ts"
import type { Steps } from "./turns.ts"

/** The bytes that are parsed in one step. */
const PARSE_STEP = 64 * 1024
/** 64 MB of ordinary JSON holds about half as many. As `[{},{},…]` it holds 22 million, which take over 1 GB. */
const MAX_JSON_VALUES = 5_000_000
const MAX_DEPTH = 1000
/** V8 copies all of an object's keys each time that they double, which takes 60 ms for 700,000. */
const MAX_KEYS = 500_000
/** A key, a number or white space cannot be read in parts. */
const LONGEST_UNBROKEN = 1024 * 1024

/** JSON that may be valid, but that would take too much memory or hold the thread. */
export class JsonTooLarge extends Error {}

const unbroken = (): JsonTooLarge => new JsonTooLarge("holds a key, a number or white space of over 1 MB")

const [QUOTE, BACKSLASH, COMMA, LETTER_U] = [34, 92, 44, 117]
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [91, 93, 123, 125]
const isSpace = (code: number | undefined): boolean => code === 32 || code === 9 || code === 10 || code === 13
const continuesCharacter = (code: number): boolean => code >> 6 === 0b10

function afterSpace(bytes: Uint8Array, from: number): number {
  let at = from
  while (isSpace(bytes[at])) if (++at - from > LONGEST_UNBROKEN) throw unbroken()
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
  const firstKey = isList ? -1 : afterSpace(bytes, from)
  let [depth, values, valuesBeforeComma, lastComma, firstBracket] = [0, 1, 0, -1, -1]
  for (let at = from; at < bytes.length; at++) {
    const code = bytes[at]
    let longText = -1
    if (code === QUOTE) {
      const start = at
      at = endOfText(bytes, start + 1, start + (start === firstKey ? LONGEST_UNBROKEN : step))
      if (bytes[at] !== QUOTE && start !== firstKey) longText = start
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
    if (at - from > LONGEST_UNBROKEN) throw unbroken()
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

type Parse = (text: string) => Json

/** A long value, from its first byte to its last, in the parts that are parsed one at a time. */
interface Outline {
  readonly start: number
  readonly end: number
  readonly parts: ReadonlyArray<Part>
}

interface Part {
  readonly from: number
  readonly to: number
  /** The part then holds only what stands before this member's value. */
  readonly long?: Outline | undefined
}

type Counter = (values: number) => void

function counter(): Counter {
  let total = 0
  return (values) => {
    if ((total += values) > MAX_JSON_VALUES)
      throw new JsonTooLarge(`holds over ${MAX_JSON_VALUES.toLocaleString("en")} values`)
  }
}

function* outlineOfText(bytes: Buffer, start: number, step: number): Steps<Outline> {
  const parts: Array<Part> = []
  for (let from = start + 1, to = from; from < bytes.length; from = to) {
    to = endOfText(bytes, from, from + step)
    parts.push({ from, to })
    if (bytes[to] === QUOTE) return { start, end: to, parts }
    yield
  }
  throw new SyntaxError("The JSON ends too soon")
}

/** It only finds where members end, so what is too large is refused before any of it takes memory. */
function* outlineOf(bytes: Buffer, start: number, step: number, count: Counter, depth = 0): Steps<Outline> {
  if (bytes[start] === QUOTE) return yield* outlineOfText(bytes, start, step)
  if (depth > MAX_DEPTH) throw new JsonTooLarge(`is nested over ${MAX_DEPTH} deep`)
  const isList = bytes[start] === OPEN_LIST
  const parts: Array<Part> = []
  for (let from = start + 1, end = start; ; from = end + 1) {
    const { end: to, isLong, values } = runFrom(bytes, from, step, isList)
    count(values)
    if (afterSpace(bytes, from) === to && !isLong && (from > start + 1 || bytes[to] === COMMA))
      throw new SyntaxError("A member is missing")
    yield
    const long = isLong ? yield* outlineOf(bytes, to, step, count, depth + 1) : undefined
    parts.push({ from, to, long })
    end = long ? afterSpace(bytes, long.end + 1) : to
    if (bytes[end] === (isList ? CLOSE_LIST : CLOSE_OBJECT)) return { start, end, parts }
    if (bytes[end] !== COMMA) throw new SyntaxError(`A comma or ${isList ? "]" : "}"} is missing`)
  }
}

/** A list of millions that grew item by item would be copied many times, and be hard on the garbage collector. */
const joined = (runs: ReadonlyArray<Json>): Array<Json> => new Array<Json>().concat(...runs)

function* parseOutlined(bytes: Buffer, { start, parts }: Outline, parse: Parse): Steps<Json> {
  // An empty list stands in for a long member, so that its key is read and checked too.
  const textOf = ({ from, to, long }: Part) => bytes.toString("utf8", from, to) + (long ? "[]" : "")

  if (bytes[start] === QUOTE) {
    let text = ""
    for (const part of parts) {
      text += parse(`"${textOf(part)}"`) as string
      yield
    }
    return text
  }

  if (bytes[start] === OPEN_LIST) {
    const runs: Array<Json> = []
    for (const part of parts) {
      const run = parse(`[${textOf(part)}]`)
      yield
      runs.push(part.long ? [yield* parseOutlined(bytes, part.long, parse)] : run)
    }
    return joined(runs)
  }

  const [members, allKeys]: [Record<string, Json>, Array<string>] = [{}, []]
  for (const part of parts) {
    const run = parse(`{${textOf(part)}}`) as typeof members
    for (const key of Object.keys(run)) {
      if (!Object.hasOwn(members, key)) allKeys.push(key)
      setMember(members, key, part.long ? yield* parseOutlined(bytes, part.long, parse) : (run[key] ?? null))
    }
    if (allKeys.length > MAX_KEYS)
      throw new JsonTooLarge(`holds an object of over ${MAX_KEYS.toLocaleString("en")} keys`)
    yield
  }
  longObjects.set(members, allKeys)
  return members
}

function* parseLong(bytes: Buffer, parse: Parse, step: number, count: Counter): Steps<Json> {
  const start = afterSpace(bytes, 0)
  if (![OPEN_LIST, OPEN_OBJECT, QUOTE].includes(bytes[start] ?? 0)) {
    if (bytes.length > LONGEST_UNBROKEN) throw new SyntaxError("It is too long for a number")
    return parse(bytes.toString())
  }
  const outline = yield* outlineOf(bytes, start, step, count)
  if (afterSpace(bytes, outline.end + 1) < bytes.length) throw new SyntaxError("Text follows the JSON")
  return yield* parseOutlined(bytes, outline, parse)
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
  const [runs, count] = [new Array<Array<Json>>(), counter()]
  let [lines, size] = [new Array<string>(), 0]

  function parseRun(): void {
    const values = lines.map((line) => parse(line))
    if (lines.length > 0) count(runFrom(Buffer.from(`${lines.join()}]`), 0, Infinity, true).values)
    runs.push(values)
    lines = []
    size = 0
  }

  for (const [line] of text.matchAll(/\S[^\n]*/g)) {
    if (size + line.length > PARSE_STEP) yield parseRun()
    if (line.length > PARSE_STEP) runs.push([yield* parseLong(Buffer.from(line), parse, PARSE_STEP, count)])
    else {
      lines.push(line)
      size += line.length
    }
  }
  parseRun()
  return joined(runs)
}
