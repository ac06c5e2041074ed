// A small input can take far more memory once it is parsed or encoded, so what counts is what it has become.
import * as Effect from "effect/Effect"
import type { Call } from "./Call.ts"
import { ToolRefused } from "./errors.ts"
import type { Json } from "./json.ts"
import { keptWith } from "./memo.ts"
import type { Step } from "./Tool.ts"
import type { Steps } from "./turns.ts"
import { walk } from "./walk.ts"

/** What a parsed value takes of the heap at most, beside its text. */
const BYTES_PER_VALUE = 64
/** For `{},` */
const BASE64_PER_VALUE = 4
const MOST_MB_FOR_A_CALL = 128
/** Even the most reads of a script come to little at this size. */
const UNCOUNTED_BYTES = 8192

/** What a value takes of the heap, beside its texts. */
export function* heapBytesOf(value: Json): Steps<number> {
  let bytes = 0
  yield* walk(value, () => void (bytes += BYTES_PER_VALUE))
  return bytes
}

const tooMuch = (message: string) => new ToolRefused({ code: "too_much_at_once", message })

const holdFor = ({ carrier }: Call, bytes: number): Effect.Effect<void, ToolRefused> =>
  bytes <= UNCOUNTED_BYTES || carrier?.hold?.(bytes) !== false
    ? Effect.void
    : Effect.fail(tooMuch("Too many large calls are in flight. Try this one again when others have ended."))

/** A stored record is counted before it is opened, and so as the most that it can become. */
export const holdStored = (call: Call, length: number): Effect.Effect<void, ToolRefused> =>
  holdFor(call, (length * BYTES_PER_VALUE) / BASE64_PER_VALUE)

const encodedBy = keptWith<Call, { bytes: number }>(() => ({ bytes: 0 }))

/** Counts a step's request. Its JSON and its local files are no larger than what was given, which is limited already. */
export function holdRequest(call: Call, step: Step): Effect.Effect<Step, ToolRefused> {
  const { path = "", body } = step.request ?? {}
  const isEncoded = body && !body.isJson && !step.fileHashes?.length
  // It is also kept as text, of up to two bytes a character.
  const bytes = 2 * (path.length + (isEncoded ? body.bytes.length : 0))
  if (bytes <= UNCOUNTED_BYTES) return Effect.succeed(step)
  if ((encodedBy(call).bytes += bytes) <= MOST_MB_FOR_A_CALL * 2 ** 20)
    return Effect.as(holdFor(call, bytes), step)
  return Effect.fail(
    tooMuch(
      `Once encoded, this call's requests come to over ${MOST_MB_FOR_A_CALL / 2} MB, which is the limit. Do the job in parts.`,
    ),
  )
}
