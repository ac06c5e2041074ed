import { type ApiResponse, inTurn, type Outgoing, timeLeft } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { overLimit } from "./failures.ts"

/** The answers that the process is reading, or that wait to be parsed. */
export const inFlight = { bytes: 0 }

const MAX_BYTES_IN_FLIGHT = 512 * 1024 * 1024
/** An answer this small is let through even past that limit, and waits for no other. */
const SMALL_ANSWER = 256 * 1024
const BUSY = "The server is reading too many large answers at once. Try again, or ask for less."
/** A stream that was read until the deadline still gets its turn. */
const LEAST_WAIT_MS = 2000

/** Large answers go on one by one, each after the last is parsed. Until then they stay compressed, and off the heap. */
const largeAnswers = Semaphore.makeUnsafe(1)

/** Why an answer of which this much has come may not be read on, if it may not. */
export const reasonToStop = (size: number, maxBytes: number): string | undefined =>
  size > maxBytes
    ? overLimit(maxBytes)
    : size > SMALL_ANSWER && inFlight.bytes > MAX_BYTES_IN_FLIGHT
      ? BUSY
      : undefined

const isCompressed = ({ headers, body }: ApiResponse): boolean =>
  !!headers["content-encoding"] && body.length > 0

/** Nothing for an answer that grows past `maxBytes`. */
const unpacked = (response: ApiResponse, maxBytes: number): Effect.Effect<ApiResponse | undefined> =>
  isCompressed(response)
    ? Effect.promise(async () => (await import("./decompress.ts")).decompress(response, maxBytes))
    : Effect.succeed(response)

function admittedInTurn(response: ApiResponse, { maxBytes, deadline }: Outgoing) {
  const withoutBody = (incomplete: string): ApiResponse => ({
    ...response,
    body: new Uint8Array(),
    incomplete,
  })
  const whole = largeAnswers.withPermit(inTurn(unpacked(response, maxBytes))).pipe(
    Effect.map((answer) => answer ?? withoutBody(overLimit(maxBytes))),
    Effect.timeoutOrElse({
      duration: Math.max(timeLeft(deadline), LEAST_WAIT_MS),
      orElse: () => Effect.succeed(withoutBody(BUSY)),
    }),
  )
  return Effect.acquireUseRelease(
    Effect.sync(() => (inFlight.bytes += response.body.length)),
    () => whole,
    () => Effect.sync(() => (inFlight.bytes -= response.body.length)),
  )
}

/** The answer, decompressed: at once if it is small, and otherwise in its turn. */
export function admitted(response: ApiResponse, request: Outgoing): Effect.Effect<ApiResponse> {
  if (response.body.length > SMALL_ANSWER) return admittedInTurn(response, request)
  if (!isCompressed(response)) return Effect.succeed(response)
  // Only by decompressing its start can we tell whether it is small.
  return Effect.flatMap(unpacked(response, Math.min(SMALL_ANSWER, request.maxBytes)), (small) =>
    small ? Effect.succeed(small) : admittedInTurn(response, request),
  )
}
