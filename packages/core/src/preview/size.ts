// A preview keeps several copies of what it compares, and cannot pause within each, so it takes only so much.
import { isList, isObject, type Json, printJson } from "../json.ts"
import { keysAtEnds, keysOf } from "../parseInSteps.ts"
import { printInPieces } from "../printInSteps.ts"
import { outweighs } from "../result/size.ts"
import { shortened } from "./visible.ts"

/** About 1 MB of ordinary JSON, or 3 MB of text. */
const MOST_VALUES = 50_000
const weightOf = (text: string): number => 1 + (text.length >> 6)

/** Outside of lists. Each such field can be written, checked and restored by itself, while a list counts as a whole. */
const MOST_FIELDS = 12_000

/** An undo keeps the path of each field, so one counts again for every so many characters of it. */
const PATH_OF_A_FIELD = 128

function fieldsIn(value: Json | undefined, pathLength = 0): number {
  let count = 0
  if (!isObject(value)) return count
  for (const key of keysOf(value)) {
    const length = pathLength + key.length + '"":,'.length
    count += Math.ceil(length / PATH_OF_A_FIELD) + fieldsIn(value[key], length)
  }
  return count
}

export const isTooLargeToCompare = (value: Json | undefined): boolean =>
  outweighs(value, MOST_VALUES, weightOf) || fieldsIn(value) > MOST_FIELDS

/** Stands among the facts of such a target for all that could not be compared. */
export const TOO_LARGE = { size: "too large to compare" } as const

/** The keys under which an answer keeps the thing. */
export const WRAPPER = /^(data|result|item|value|response|payload|d)$/

const KEYS_AT_EACH_END = 1000
const LONGEST_TEXT = 2000
/** Where a thing keeps its name and state. In an object of few members it may be anywhere. */
const HEAD = /^(metadata|attributes|status|head)$/
const FEW_MEMBERS = 12

function pruned(value: Json | undefined, levels: number): Json | undefined {
  if (typeof value === "string")
    return value.length > LONGEST_TEXT ? `${value.slice(0, LONGEST_TEXT).toWellFormed()}…` : value
  if (isList(value)) return value.slice(0, 1).map((item) => pruned(item, 0) ?? null)
  if (!isObject(value)) return value
  const keys = levels > 0 ? keysAtEnds(keysOf(value), KEYS_AT_EACH_END) : []
  const opens = (key: string) => keys.length <= FEW_MEMBERS || WRAPPER.test(key) || HEAD.test(key)
  return Object.fromEntries(keys.map((key) => [key, pruned(value[key], opens(key) ? levels - 1 : 0)]))
}

/**
 * The value itself, or of one that is too large the scalars that tell its name, identity and state. Its lists and
 * other objects are then cut, and are not to be shown, sent or compared.
 */
export const sampleOf = (value: Json | undefined): Json | undefined =>
  isTooLargeToCompare(value) ? pruned(value, 3) : value

/** As `shortened`, for a value on one line. Of one that is too large, only the start is printed. */
export function shortenedJson(value: Json, room: number, hidden?: string): string {
  if (!isTooLargeToCompare(value)) return shortened(printJson(value), room, hidden)
  let start = ""
  for (const _ of printInPieces(value, printJson, (piece) => (start += piece)))
    if (start.length > room + 1) return shortened(start, room, hidden, true)
  return shortened(start, room, hidden)
}
