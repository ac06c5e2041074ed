import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { timeLeft } from "../ApiClient.ts"
import type { LedgerUnavailable, ToolRefused } from "../errors.ts"
import { type AuditEvent, Observers } from "../Observers.ts"
import type { Reply } from "../result/Reply.ts"
import { Settings } from "../Settings.ts"
import type { Challenge } from "./Challenge.ts"
import type { Consent } from "./consent.ts"
import type { GatedCall } from "./GatedCall.ts"
import { Ledger } from "./Ledger.ts"
import { blockedRefusal, declinedReply, recordedReply } from "./notices.ts"
import { runWrite } from "./write.ts"

/** After the call's own deadline, the time to record its outcome before the entry reads as `unknown`. */
const RECORDING_MS = 2000
const RECORDING_RETRIES = { schedule: Schedule.exponential(100), times: 5 }
/** A ledger that hangs must not keep the answer back until the client has given up. */
const RECORDING_LIMIT_MS = 8000

/** Uses a verified challenge up, and runs the call if that was a yes. Gives nothing if the challenge has expired. */
export const redeem = Effect.fnUntraced(function* (
  { tool, prepared, context, identity, subject, intent }: GatedCall,
  challenge: Challenge,
  { kind, by: approver, reason }: Consent,
): Effect.fn.Return<Reply | undefined, ToolRefused | LedgerUnavailable, Ledger> {
  const [ledger, observers, { blockMs }] = [yield* Ledger, yield* Observers, yield* Settings]
  const { id, level, expiresAt, lifts } = challenge
  const audit = (event: Pick<AuditEvent, "outcome" | "status" | "apiRequestId">) =>
    observers.onAudit({
      caller: identity.name,
      tool: tool.name,
      confirmation: id,
      digest: subject.digest,
      level,
      approver,
      ...event,
    })

  const verdict = yield* ledger.claim({
    ...subject,
    id,
    intent,
    level,
    expiresAt,
    lifts,
    approver,
    blockMs,
    caller: identity.name,
    state: kind === "approved" ? "dispatched" : "declined",
    runMs: Math.ceil(timeLeft(context.deadline)) + RECORDING_MS,
  })
  if (verdict.kind === "expired") return undefined
  if (verdict.kind === "used") {
    const declinedOnPage = kind === "declined" && approver !== undefined && verdict.entry.state === "declined"
    return declinedOnPage ? declinedReply(id, reason) : recordedReply(verdict.entry)
  }
  if (verdict.kind === "blocked") return yield* blockedRefusal(verdict.entry, ledger.shared)
  if (kind === "declined") {
    audit({ outcome: "declined" })
    return declinedReply(id, reason)
  }

  const { reply, outcome } = yield* runWrite(tool, prepared, context, {
    challenge,
    requests: prepared.requests,
  })
  audit({ outcome: outcome.state, status: outcome.status, apiRequestId: outcome.requestId })
  // The model hears what happened even if the ledger cannot. The entry then reads as `unknown`, which is safe.
  yield* ledger.settle(id, outcome).pipe(
    Effect.retry(RECORDING_RETRIES),
    Effect.timeout(RECORDING_LIMIT_MS),
    Effect.catch((error) => Effect.sync(() => observers.onDefect(error, "ledger"))),
  )
  return reply
})
