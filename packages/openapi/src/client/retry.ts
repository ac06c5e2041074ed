import { type ApiResponse, type Deadline, type NoAnswer, timeLeft } from "@countersign/core"
import * as Effect from "effect/Effect"
import { askedWaitOf, isRateLimited } from "../model/answer/rateLimit.ts"

const BACKOFF_MS = [150, 600]
/** Rather than wait longer, we pass `Retry-After` on to the model. */
const LONGEST_WAIT_MS = 10_000
const TIME_TO_TRY_MS = 500

function waitAfter(response: ApiResponse, backoff: number): number | undefined {
  const mayPass = isRateLimited(response) || (response.status >= 502 && response.status <= 504)
  return mayPass ? (askedWaitOf(response) ?? backoff) : undefined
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
