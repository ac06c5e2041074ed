import * as Effect from "effect/Effect"
import { timeLeft } from "../ApiClient.ts"
import type { Call } from "../Call.ts"
import { InvalidChallenge, type LedgerUnavailable, ToolRefused } from "../errors.ts"
import type { Json } from "../json.ts"
import { TOKEN_ARGUMENT } from "../publish.ts"
import { Settings } from "../Settings.ts"
import type { CallContext, PreparedCall, Tool } from "../Tool.ts"
import { Approvals } from "./Approvals.ts"
import type { Challenge } from "./Challenge.ts"
import { digestOfCall, intentOf } from "./digest.ts"
import type { GateAnswer, GatedCall } from "./GatedCall.ts"
import { issueChallenge } from "./issue.ts"
import { Ledger } from "./Ledger.ts"
import { meets, requiredLevel } from "./level.ts"
import { approvalReply, recordedReply } from "./notices.ts"
import { type Consent, redeem } from "./redeem.ts"
import { Sealer } from "./Sealer.ts"
import { Writes } from "./Writes.ts"

const APPROVAL_WAIT_MS = 15_000
const START_AGAIN = "Nothing was sent. Make the call again without it, for a new preview."
const MISMATCH =
  "is not for this call: it was issued for other arguments, for another caller or before a restart, or it was altered"

/** What the person on the approval page said, or `pending`. Nothing once it is too late. */
const approvalOf = Effect.fnUntraced(function* ({ id }: Challenge, { context }: GatedCall) {
  const approvals = yield* Approvals
  const decision = yield* (
    approvals?.decision(id, Math.min(APPROVAL_WAIT_MS, timeLeft(context.deadline) / 3)) ?? Effect.undefined
  )
  if (!approvals || !decision || decision.kind === "expired") return undefined
  if (decision.kind === "pending") return { pendingAt: yield* approvals.urlOf(id, context.caller) }
  const consent: Consent = { ...decision, agreed: decision.kind === "approved" }
  return consent
})

/** Lets a destructive call run only on a verified challenge and an explicit yes, and then once. */
export const passGate = Effect.fnUntraced(function* (
  tool: Tool,
  call: Call,
  prepared: PreparedCall,
  context: CallContext,
  token: Json | undefined,
): Effect.fn.Return<
  GateAnswer,
  ToolRefused | InvalidChallenge | LedgerUnavailable,
  Ledger | Sealer | Writes
> {
  const identity = yield* call.caller.identity
  const subject = { binding: identity.binding, tool: tool.name, digest: digestOfCall(prepared) }
  const gated = {
    tool,
    call,
    prepared,
    context,
    identity,
    subject,
    intent: intentOf(identity.binding, tool.name, prepared),
  }
  const required = requiredLevel(tool.confirm ?? (yield* Settings).confirm, call.reach)

  const { resumed } = call
  // Some models fill every optional argument, with null or an empty string.
  const sealed = resumed?.state ?? (token || undefined)
  if (sealed === undefined) return yield* issueChallenge(gated, required)

  const refuse = (why: string) =>
    Effect.fail<InvalidChallenge | ToolRefused>(
      resumed
        ? new InvalidChallenge({ message: `The requestState ${why}. ${START_AGAIN}` })
        : new ToolRefused({
            code: "invalid_confirmation",
            message: `The ${TOKEN_ARGUMENT} ${why}. ${START_AGAIN}`,
          }),
    )
  if (typeof sealed !== "string") return yield* refuse("must be a string")
  const challenge = (yield* Sealer).open(sealed, subject)
  if (!challenge) return yield* refuse(MISMATCH)
  // A token is the model's yes and an answer is the person's, so neither stands in for the other.
  if (!meets(challenge.level, required) || challenge.level === (resumed ? "token" : "ask")) {
    return yield* refuse("is not accepted here, where a person must confirm")
  }

  let consent: Consent = { agreed: !resumed || resumed.answer === "yes" }
  if (challenge.level === "approval" && resumed?.answer !== "no") {
    const entry = yield* (yield* Ledger).find(challenge.id)
    // The page records a decline itself, but the person's reason is not in the ledger.
    if (entry && entry.state !== "declined") return recordedReply(entry)
    const approval = yield* approvalOf(challenge, gated)
    if (!approval) return entry ? recordedReply(entry) : yield* refuse("has expired")
    if ("pendingAt" in approval) return approvalReply(sealed, approval.pendingAt)
    consent = approval
  } else if (challenge.level === "approval") {
    yield* (yield* Approvals)?.withdraw(challenge.id) ?? Effect.void
  } else if (resumed && resumed.answer === undefined) {
    const entry = yield* (yield* Ledger).find(challenge.id)
    return entry ? recordedReply(entry) : yield* issueChallenge(gated, required)
  }
  return (
    (yield* (yield* Writes).toTheEnd(redeem(gated, challenge, consent))) ?? (yield* refuse("has expired"))
  )
})
