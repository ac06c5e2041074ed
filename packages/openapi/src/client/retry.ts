import { type ApiResponse, type Deadline, type NoAnswer, timeLeft } from "@countersign/core"
import * as Effect from "effect/Effect"

const BACKOFF_MS = [150, 600]
/** Rather than wait longer, we pass `Retry-After` on to the model. */
const LONGEST_WAIT_MS = 10_000
const TIME_TO_TRY_MS = 500

function retryAfterMs(header: string | undefined): number | undefined {
  if (header === undefined) return undefined
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now()
  return Number.isNaN(wait) ? undefined : Math.max(0, wait)
}

function waitAfter({ status, headers }: ApiResponse, backoff: number): number | undefined {
  if (status !== 429 && status !== 502 && status !== 503 && status !== 504) return undefined
  return retryAfterMs(headers["retry-after"]) ?? backoff
}

/** Tries a read again after a failure that may pass, while the deadline allows. */
export function withRetries(
  read: Effect.Effect<ApiResponse, NoAnswer>,
  deadline: Deadline,
  attempt = 0,
  waited = 0,
): Effect.Effect<ApiResponse, NoAnswer> {
  const backoff = BACKOFF_MS[attempt]
  if (backoff === undefined) return read
  const again = (wait: number | undefined) =>
    wait !== undefined && waited + wait <= LONGEST_WAIT_MS && wait + TIME_TO_TRY_MS < timeLeft(deadline)
      ? Effect.delay(withRetries(read, deadline, attempt + 1, waited + wait), wait)
      : undefined
  return Effect.matchEffect(read, {
    onSuccess: (response) => again(waitAfter(response, backoff)) ?? Effect.succeed(response),
    onFailure: (error) => again(backoff) ?? Effect.fail(error),
  })
}
