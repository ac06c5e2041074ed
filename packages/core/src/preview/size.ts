// A preview is worked out without a pause, so it looks through only so much.
import { type Json, printJson } from "../json.ts"
import { printInPieces } from "../printInSteps.ts"
import { fit } from "../result/fit.ts"
import { outweighs } from "../result/size.ts"
import { shortened } from "./visible.ts"

/** About 1 MB of ordinary JSON, or 3 MB of text. */
const MOST_VALUES = 50_000
const weightOf = (text: string): number => 1 + (text.length >> 6)
const SAMPLE_LENGTH = 20_000

export const isTooLargeToCompare = (value: Json | undefined): boolean =>
  outweighs(value, MOST_VALUES, weightOf)

/** The value itself, or of one that is too large enough to name it by. It is never to be sent or compared. */
export const sampleOf = <A extends Json | undefined>(value: A): A | Json =>
  value !== undefined && isTooLargeToCompare(value) ? fit(value, SAMPLE_LENGTH).value : value

/** As `shortened`, for a value on one line. Of one that is too large, only the start is printed. */
export function shortenedJson(value: Json, room: number, hidden?: string): string {
  if (!isTooLargeToCompare(value)) return shortened(printJson(value), room, hidden)
  let start = ""
  for (const _ of printInPieces(value, printJson, (piece) => (start += piece)))
    if (start.length > room + 1) return shortened(start, room, hidden, "over ")
  return shortened(start, room, hidden)
}
