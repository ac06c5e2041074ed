import {
  type ApiResponse,
  heapBytesOf,
  inSlices,
  inTurn,
  type Json,
  lazily,
  type Outgoing,
  paced,
  timeLeft,
  withPauses,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { type Chunks, concatInSteps, lengthOf } from "../model/bytes.ts"
import { overLimit } from "./failures.ts"

/** The answers that the process is reading, that wait to be parsed, or that are kept as `pages` of a call. */
export const inFlight = { bytes: 0, pages: 0 }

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

/**
 * What an answer that has grown by `added` to `size` must wait for before more is read, if anything. Large answers
 * take turns, or many of them at once would make each round of the event loop long for every other call.
 */
export const pauseInReading = (size: number, added: number): Promise<void> | undefined =>
  size % SMALL_ANSWER < added ? Effect.runPromise(paced(size, Effect.void)) : undefined

const mostForPages = lazily(() =>
  Math.min(
    MAX_BYTES_IN_FLIGHT / 2,
    process.getBuiltinModule("node:v8").getHeapStatistics().heap_size_limit / 4,
  ),
)

/** Counts a page as in flight until the scope closes. False if there is no room to read another beside it. */
export const keepPage = Effect.fnUntraced(function* (value: Json, bytes: number) {
  const size = bytes + (yield* inSlices(() => heapBytesOf(value)))
  const count = (change: number) =>
    Effect.sync(() => {
      inFlight.bytes += change
      inFlight.pages += change
    })
  yield* Effect.acquireRelease(count(size), () => count(-size))
  return inFlight.pages <= mostForPages()
})

/** An answer as it came from the socket. */
export interface Arrived extends Omit<ApiResponse, "body"> {
  readonly chunks: Chunks
}

const withBody = ({ status, headers, incomplete }: Arrived, body: Uint8Array): ApiResponse => ({
  status,
  headers,
  body,
  incomplete,
})

const isCompressed = ({ headers, chunks }: Arrived): boolean =>
  !!headers["content-encoding"] && lengthOf(chunks) > 0

/** Nothing for an answer that grows past `maxBytes`. */
const unpacked = (answer: Arrived, maxBytes: number): Effect.Effect<Arrived | undefined> =>
  isCompressed(answer)
    ? Effect.promise(async () => (await import("./decompress.ts")).decompress(answer, maxBytes))
    : Effect.succeed(answer)

function admittedInTurn(answer: Arrived, { maxBytes, deadline }: Outgoing): Effect.Effect<ApiResponse> {
  const size = lengthOf(answer.chunks)
  const withoutBody = (incomplete: string) =>
    Effect.succeed(withBody({ ...answer, incomplete }, new Uint8Array()))
  const whole = Effect.flatMap(unpacked(answer, maxBytes), (plain) =>
    plain
      ? Effect.map(withPauses(concatInSteps(plain.chunks)), (body) => withBody(plain, body))
      : withoutBody(overLimit(maxBytes)),
  )
  return Effect.acquireUseRelease(
    Effect.sync(() => (inFlight.bytes += size)),
    () =>
      Effect.timeoutOrElse(largeAnswers.withPermit(inTurn(whole)), {
        duration: Math.max(timeLeft(deadline), LEAST_WAIT_MS),
        orElse: () => withoutBody(BUSY),
      }),
    () => Effect.sync(() => (inFlight.bytes -= size)),
  )
}

function admittedSoon(small: Arrived): Effect.Effect<ApiResponse> {
  const [first, second] = small.chunks
  const body = first && !second ? first : Buffer.concat(small.chunks)
  return paced(body.length, Effect.succeed(withBody(small, body)))
}

/** The answer, whole and decompressed: soon if it is small, and otherwise in its turn. */
export function admitted(answer: Arrived, request: Outgoing): Effect.Effect<ApiResponse> {
  if (lengthOf(answer.chunks) > SMALL_ANSWER) return admittedInTurn(answer, request)
  if (!isCompressed(answer)) return admittedSoon(answer)
  // Only by decompressing its start can we tell whether it is small.
  return Effect.flatMap(unpacked(answer, Math.min(SMALL_ANSWER, request.maxBytes)), (small) =>
    small ? admittedSoon(small) : admittedInTurn(answer, request),
  )
}
