import * as Effect from "effect/Effect"
import { type ApiRequest, type ApiResponse, type NoAnswer, requestIdOf } from "../ApiClient.ts"
import { ToolRefused } from "../errors.ts"
import type { CallContext } from "../Tool.ts"
import type { Challenge } from "./Challenge.ts"
import { digestOfRequest } from "./digest.ts"
import type { Outcome } from "./Ledger.ts"

type Send = CallContext["send"]

/** What a confirmed call was cleared to send. */
export interface Clearance {
  readonly challenge: Challenge
  readonly requests: ReadonlyArray<ApiRequest>
}

const notCleared = ({ method, path }: ApiRequest, why: string) =>
  Effect.fail(
    new ToolRefused({ code: "write_not_cleared", message: `${method} ${path} was not sent: ${why}.` }),
  )

const isHarmless = ({ kind }: ApiRequest): boolean => kind === "read" || kind === "rehearsal"

/** For a `read` tool, and for every preview. */
export const readsOnly =
  (send: Send): Send =>
  (request) =>
    isHarmless(request) ? send(request) : notCleared(request, "this call may only read")

/** Only a 4xx shows that a write did not happen. After a redirect, a 421 or a 5xx it may have. */
export function stateAfter(status: number): Outcome["state"] {
  if (status < 300 || status === 303) return "succeeded"
  return status >= 400 && status < 500 && status !== 421 ? "failed" : "unknown"
}

/** The id as the UUID that many APIs demand. A call's further writes each differ from it in the first group. */
function idempotencyKey(id: string, position: number): string {
  const first = ((Number.parseInt(id.slice(0, 8), 16) ^ position) >>> 0).toString(16).padStart(8, "0")
  return first + id.slice(8).replace(/(.{4})(.{4})(.{4})/, "-$1-$2-$3-")
}

function withSealedHeaders(request: ApiRequest, { id, etag }: Challenge, position: number): ApiRequest {
  const headers = {
    ...(request.takesIdempotencyKey && { "idempotency-key": idempotencyKey(id, position) }),
    ...(request.takesIfMatch && etag !== undefined && { "if-match": etag }),
    ...request.headers,
  }
  return { ...request, headers }
}

export interface WriteGuard {
  readonly send: Send
  /** How each write ended. One that has not ended is `unknown`. */
  readonly outcomes: ReadonlyArray<Outcome>
}

/** Lets creates through, and a destructive request only if it was sealed and has not been sent yet. */
export function guardWrites(send: Send, clearance?: Clearance): WriteGuard {
  const unsent: Array<string | undefined> = clearance?.requests.map(digestOfRequest) ?? []
  const outcomes: Array<Outcome> = []

  function recorded(request: ApiRequest): ReturnType<Send> {
    const position = outcomes.push({ state: "unknown" }) - 1
    const record = (outcome: Outcome) => Effect.sync(() => void (outcomes[position] = outcome))
    const answered = (response: ApiResponse) =>
      record({
        state: stateAfter(response.status),
        status: response.status,
        requestId: requestIdOf(response),
      })
    const unanswered = (error: NoAnswer | ToolRefused) =>
      record({ state: error._tag === "NoAnswer" && error.mayHaveArrived ? "unknown" : "failed" })
    return send(request).pipe(Effect.tap(answered), Effect.tapError(unanswered))
  }

  const guarded: Send = (request) =>
    Effect.suspend(() => {
      if (isHarmless(request)) return send(request)
      const position = unsent.length > 0 ? unsent.indexOf(digestOfRequest(request)) : -1
      if (!clearance || position < 0) {
        return request.kind === "create"
          ? recorded(request)
          : notCleared(request, "it was not confirmed, or was already sent")
      }
      unsent[position] = undefined
      return recorded(withSealedHeaders(request, clearance.challenge, position))
    })

  return { send: guarded, outcomes }
}
