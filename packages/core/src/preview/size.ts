// A preview keeps several copies of what it compares, and cannot pause within each, so it takes only so much.
import { isList, isObject, type Json, type JsonObject, printJson } from "../json.ts"
import { keysAtEnds, keysOf } from "../parseInSteps.ts"
import { printInPieces } from "../printInSteps.ts"
import { outweighs } from "../result/size.ts"
import { shortened } from "./visible.ts"

/** About 1 MB of ordinary JSON, or 3 MB of text. */
const MOST_VALUES = 50_000
const weightOf = (text: string): number => 1 + (text.length >> 6)

/** Outside of lists. Each such field can be written, checked and restored by itself, while a list counts as a whole. */
const MOST_FIELDS = 12_000

/** One with a long path counts as several, since an undo keeps the path of each. */
function fieldsIn(value: Json | undefined, pathLength = 0): number {
  if (!isObject(value)) return 0
  const weigh = (key: string, length = pathLength + key.length + 4) =>
    1 + (length >> 7) + fieldsIn(value[key], length)
  return keysOf(value).reduce((count, key) => count + weigh(key), 0)
}

export const isTooLargeToCompare = (value: Json | undefined): boolean =>
  outweighs(value, MOST_VALUES, weightOf) || fieldsIn(value) > MOST_FIELDS

/** Stands among the facts of such a target for all that could not be compared. */
export const TOO_LARGE = { size: "too large to compare" } as const

/** The keys among which a thing's name, identity and state are looked for. An object of more is a map. */
export const namingKeysOf = (object: JsonObject): ReadonlyArray<string> => keysAtEnds(keysOf(object), 1000)

/** The keys under which an answer keeps the thing. */
export const WRAPPER = /^(data|result|item|value|response|payload|d)$/

const LONGEST_TEXT = 2000
/** Where an answer keeps the thing, and the thing its name and state. In an object of few members it may be any. */
const HEAD = new RegExp(`${WRAPPER.source}|^(metadata|attributes|status|head)$`)
const FEW_MEMBERS = 12

function pruned(value: Json | undefined, levels: number): Json | undefined {
  if (typeof value === "string")
    return value.length > LONGEST_TEXT ? `${value.slice(0, LONGEST_TEXT).toWellFormed()}…` : value
  if (isList(value)) return value.slice(0, 1).map((item) => pruned(item, 0) ?? null)
  if (!isObject(value)) return value
  const keys = levels > 0 ? namingKeysOf(value) : []
  const opens = (key: string) => keys.length <= FEW_MEMBERS || HEAD.test(key)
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
