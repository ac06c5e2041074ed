import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import { internalError, type ToolRefused } from "../errors.ts"
import type { Outcome } from "../ledger/Entry.ts"
import type { Observer } from "../Observers.ts"
import { refusalReply, type Reply } from "../result/Reply.ts"
import type { CallContext, Step } from "../Tool.ts"

/** What is known of the writes of a running step. One that has not ended is `unknown`. */
export interface Sent {
  /** The step's own request. */
  own?: Outcome | undefined
  /** The steps that its handler ran. */
  readonly inner: Array<Outcome>
}

export interface Performed {
  readonly reply: Reply
  readonly outcome: Outcome
  readonly refusal?: ToolRefused | undefined
}

function outcomeOf(
  { tool }: Step,
  { own, inner }: Sent,
  reply: Reply,
  refusal: ToolRefused | undefined,
): Outcome {
  const writes = own ? [own] : inner
  const lost = writes.find(({ state }) => state === "unknown")
  if (lost) return lost
  // With these codes a handler stops without having said what it did.
  const isInconclusive = refusal?.code === "internal_error" || refusal?.code === "timeout"
  if (isInconclusive && tool.effect !== "read") return { ...writes.at(-1), state: "unknown" }
  if (own) return own
  const done = writes.findLast(({ state }) => state === "succeeded")
  // A handler that wrote and then refused did part of its job, which is neither a success nor safe to repeat.
  if (reply.isError) return done ? { ...done, state: "unknown" } : { ...writes.at(-1), state: "failed" }
  return done ?? { state: "succeeded" }
}

/** Runs a step that is claimed, and says how it ended. It never fails. */
export const perform = Effect.fnUntraced(function* (
  step: Step,
  context: CallContext,
  sent: Sent,
  observers: Required<Observer>,
): Effect.fn.Return<Performed> {
  const exit = yield* Effect.exit(Effect.suspend(() => step.run(context)))
  if (Exit.isSuccess(exit))
    return { reply: exit.value, outcome: outcomeOf(step, sent, exit.value, undefined) }
  const { cause } = exit
  // A refusal followed by a defect, such as a rollback that failed, is a defect.
  const expected = Cause.hasDies(cause) ? undefined : Option.getOrUndefined(Cause.findErrorOption(cause))
  if (!expected)
    observers.onDefect(cause.reasons.find(Cause.isDieReason)?.defect ?? Cause.squash(cause), step.tool.name)
  const refusal = expected ?? internalError()
  const reply = refusalReply(refusal)
  return { reply, refusal, outcome: outcomeOf(step, sent, reply, refusal) }
})
