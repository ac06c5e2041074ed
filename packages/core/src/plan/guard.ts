import * as Effect from "effect/Effect"
import { type ApiRequest, type ApiResponse, type NoAnswer, requestIdOf } from "../ApiRequest.ts"
import { isHarmless, notCleared } from "../CallScope.ts"
import type { ToolRefused } from "../errors.ts"
import type { Outcome } from "../ledger/Entry.ts"
import type { CallContext, Step } from "../Tool.ts"
import { digestOfRequest } from "./digest.ts"

type Send = CallContext["send"]

/** Only a 4xx shows that a write did not happen. After a redirect, a 421 or a 5xx it may have. */
export function stateAfter(status: number): Outcome["state"] {
  if (status < 300 || status === 303) return "succeeded"
  return status >= 400 && status < 500 && status !== 421 ? "failed" : "unknown"
}

function withSealedHeaders(request: ApiRequest, id: string, etag: string | undefined): ApiRequest {
  const headers = {
    // Many APIs demand the form of a UUID.
    ...(request.takesIdempotencyKey && {
      "idempotency-key": id.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
    }),
    ...(request.takesIfMatch && etag !== undefined && { "if-match": etag }),
    ...request.headers,
  }
  return { ...request, headers }
}

/** Lets any read through, and the step's own request once. `record` is told how that stands whenever it changes. */
export function guardedSend(
  send: Send,
  step: Step,
  { id, etag }: { readonly id: string; readonly etag: string | undefined },
  record: (outcome: Outcome) => void,
): Send {
  let unsent = step.request
  const answered = (response: ApiResponse) =>
    Effect.sync(() =>
      record({
        state: stateAfter(response.status),
        status: response.status,
        requestId: requestIdOf(response),
      }),
    )
  const unanswered = (error: NoAnswer | ToolRefused) =>
    Effect.sync(() =>
      record({ state: error._tag === "NoAnswer" && error.mayHaveArrived ? "unknown" : "failed" }),
    )

  return (request, upstream) =>
    Effect.suspend(() => {
      if (isHarmless(request)) return send(request, upstream)
      if (!unsent || (request !== unsent && digestOfRequest(request) !== digestOfRequest(unsent)))
        return Effect.fail(
          notCleared(`${request.method} ${request.path}`, "it was not confirmed, or was already sent"),
        )
      unsent = undefined
      record({ state: "unknown" })
      return send(withSealedHeaders(request, id, etag), upstream).pipe(
        Effect.tap(answered),
        Effect.tapError(unanswered),
      )
    })
}
