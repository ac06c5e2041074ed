// A preview is worked out with few pauses, so it looks through only so much.
import * as Effect from "effect/Effect"
import { isList, isObject, type Json, printJson } from "../json.ts"
import { keysAtEnds, keysOf } from "../parseInSteps.ts"
import { printInPieces } from "../printInSteps.ts"
import { mayFit, outweighs } from "../result/size.ts"
import { paced, SIZABLE } from "../turns.ts"
import { shortened } from "./visible.ts"

/** About 1 MB of ordinary JSON, or 3 MB of text. */
const MOST_VALUES = 50_000
const weightOf = (text: string): number => 1 + (text.length >> 6)

export const isTooLargeToCompare = (value: Json | undefined): boolean =>
  outweighs(value, MOST_VALUES, weightOf)

const KEYS_AT_EACH_END = 1000
const LONGEST_TEXT = 2000
/** Where an answer keeps the thing, and the thing its name and state. In an object of few members it may be any. */
const HEAD = /^(data|result|item|value|response|payload|d|metadata|attributes|status|head)$/
const FEW_MEMBERS = 12

function pruned(value: Json | undefined, levels: number): Json | undefined {
  if (typeof value === "string")
    return value.length > LONGEST_TEXT ? `${value.slice(0, LONGEST_TEXT).toWellFormed()}…` : value
  if (isList(value)) return value.slice(0, 1).map((item) => pruned(item, 0) ?? null)
  if (!isObject(value)) return value
  const keys = levels > 0 ? keysAtEnds(keysOf(value), KEYS_AT_EACH_END) : []
  const opens = (key: string) => keys.length <= FEW_MEMBERS || HEAD.test(key)
  return Object.fromEntries(keys.map((key) => [key, pruned(value[key], opens(key) ? levels - 1 : 0)]))
}

/**
 * The value itself, or of one that is too large the scalars that tell its name, identity and state. Its lists and
 * other objects are then cut, and are not to be shown, sent or compared.
 */
export const sampleOf = (value: Json | undefined): Json | undefined =>
  isTooLargeToCompare(value) ? pruned(value, 3) : value

/** Lets other calls run between the parts of a preview, where a value is sizable enough to make those long. */
export const pauseFor = (value: Json | undefined): Effect.Effect<void> =>
  paced(mayFit(value ?? null, SIZABLE) ? 0 : SIZABLE, Effect.void)

/** As `shortened`, for a value on one line. Of one that is too large, only the start is printed. */
export function shortenedJson(value: Json, room: number, hidden?: string): string {
  if (!isTooLargeToCompare(value)) return shortened(printJson(value), room, hidden)
  let start = ""
  for (const _ of printInPieces(value, printJson, (piece) => (start += piece)))
    if (start.length > room + 1) return shortened(start, room, hidden, true)
  return shortened(start, room, hidden)
}
