import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import { internalError, type ToolRefused } from "../errors.ts"
import { Observers } from "../Observers.ts"
import { refusalReply, type Reply } from "../result/Reply.ts"
import type { CallContext, PreparedCall, Tool } from "../Tool.ts"
import { digestOfCall } from "./digest.ts"
import { type Clearance, guardWrites } from "./guard.ts"
import type { Outcome } from "./Ledger.ts"
import { unknownOutcomeReply } from "./notices.ts"

/** Tells the observers why, and the model only that it happened. */
export const reportDefect = (cause: unknown, tool: string): Effect.Effect<ToolRefused> =>
  Observers.useSync((observers) => {
    observers.onDefect(cause, tool)
    return internalError()
  })

/** The codes with which a handler stops without having said what it did. */
const INCONCLUSIVE = new Set(["internal_error", "timeout"])

function outcomeOf(writes: ReadonlyArray<Outcome>, reply: Reply, refusal: ToolRefused | undefined): Outcome {
  const lost = writes.find(({ state }) => state === "unknown")
  if (lost) return lost
  const done = writes.findLast(({ state }) => state === "succeeded")
  if (INCONCLUSIVE.has(refusal?.code ?? "")) return { ...writes.at(-1), state: "unknown" }
  // A tool that wrote and then refused did part of its job, which is neither a success nor safe to repeat.
  if (done) return reply.isError ? { ...done, state: "unknown" } : done
  return writes.at(-1) ?? { state: reply.isError ? "failed" : "succeeded" }
}

const defectIn = (cause: Cause.Cause<unknown>): unknown =>
  cause.reasons.find(Cause.isDieReason)?.defect ?? Cause.squash(cause)

/** Runs a call that writes, and says how it ended. It never fails. */
export const runWrite = Effect.fnUntraced(function* (
  tool: Tool,
  prepared: PreparedCall,
  context: CallContext,
  clearance?: Clearance,
): Effect.fn.Return<{ readonly reply: Reply; readonly outcome: Outcome }> {
  const { send, outcomes } = guardWrites(context.send, clearance)
  const exit = yield* Effect.exit(Effect.suspend(() => prepared.run({ ...context, send })))
  let refusal: ToolRefused | undefined
  let reply: Reply
  if (Exit.isSuccess(exit)) {
    reply = exit.value
  } else {
    // A refusal followed by a defect, such as a rollback that failed, is a defect.
    const expected = Cause.hasDies(exit.cause) ? Option.none() : Cause.findErrorOption(exit.cause)
    refusal = Option.isSome(expected) ? expected.value : yield* reportDefect(defectIn(exit.cause), tool.name)
    reply = refusalReply(refusal)
  }
  const outcome = outcomeOf(outcomes, reply, refusal)
  return {
    outcome,
    reply: outcome.state === "unknown" ? unknownOutcomeReply(outcome, reply, clearance?.challenge.id) : reply,
  }
})

/** Runs a write that needs no confirmation. It has an audit event, but no entry in the ledger. */
export const runCreate = Effect.fnUntraced(function* (
  tool: Tool,
  prepared: PreparedCall,
  context: CallContext,
): Effect.fn.Return<Reply> {
  const { name: caller } = yield* context.caller.identity
  const { reply, outcome } = yield* runWrite(tool, prepared, context)
  const { state, status, requestId: apiRequestId } = outcome
  const { onAudit } = yield* Observers
  onAudit({ caller, tool: tool.name, digest: digestOfCall(prepared), outcome: state, status, apiRequestId })
  return reply
})
