import {
  type CallContext,
  type Json,
  type JsonObject,
  type Reply,
  timeLeft,
  type ToolRefused,
  valueOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Address } from "./routes.ts"

/** A slow read must not keep the question from being asked. */
const READ_MS = 10_000

/** What a read gave, or why it gave nothing. */
export interface Reading {
  readonly value?: Json | undefined
  readonly problem?: string | undefined
  readonly isAbsent?: boolean | undefined
  readonly reply?: Reply | undefined
}

export function readingOf(reply: Reply): Reading {
  const { isError, status, facts } = reply
  if (isError)
    return { reply, problem: `The API answered ${status}.`, isAbsent: status === 404 || status === 410 }
  if (facts?.incomplete) return { reply, problem: "The answer did not arrive whole." }
  return { reply, value: valueOf(reply) ?? undefined }
}

export const attempt = (
  { deadline }: Pick<CallContext, "deadline">,
  call: Effect.Effect<Reply, ToolRefused>,
): Effect.Effect<Reading> =>
  call.pipe(
    Effect.match({ onSuccess: readingOf, onFailure: ({ message }): Reading => ({ problem: message }) }),
    Effect.timeoutOrElse({
      duration: Math.min(READ_MS, timeLeft(deadline) / 2),
      orElse: () => Effect.succeed({ problem: "It took too long." }),
    }),
  )

/** Reads as the caller would, so under the same rules and masks. */
export const read = (
  context: CallContext,
  { operation, args }: Address,
  options?: JsonObject,
): Effect.Effect<Reading> =>
  attempt(context, Effect.flatMap(context.prepare(operation.name, { ...args, ...options }), context.run))
