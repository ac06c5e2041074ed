import * as Effect from "effect/Effect"
import type { Call } from "../Call.ts"
import { InvalidChallenge, type LedgerUnavailable, ToolRefused } from "../errors.ts"
import type { Json } from "../json.ts"
import { TOKEN_ARGUMENT } from "../publish.ts"
import { Settings } from "../Settings.ts"
import type { CallContext, PreparedCall, Tool } from "../Tool.ts"
import { standingOf } from "./consent.ts"
import { digestOfCall, intentOf } from "./digest.ts"
import type { GateAnswer } from "./GatedCall.ts"
import { issueChallenge } from "./issue.ts"
import type { Ledger } from "./Ledger.ts"
import { meets, requiredLevel } from "./level.ts"
import { approvalReply, recordedReply } from "./notices.ts"
import { redeem } from "./redeem.ts"
import { Sealer } from "./Sealer.ts"
import { Writes } from "./Writes.ts"

const START_AGAIN = "Nothing was sent. Make the call again without it, for a new preview."
const EXPIRED = "has expired"
const MISMATCH =
  "is not for this call: it was issued for other arguments (a default that has changed since the preview counts), for another caller or before a restart, or it was altered"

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

  const standing = yield* standingOf(challenge, gated)
  switch (standing.kind) {
    case "used":
      return recordedReply(standing.entry)
    case "pending":
      return approvalReply(sealed, standing.url)
    case "unanswered":
      return yield* issueChallenge(gated, required)
    case "expired":
      return yield* refuse(EXPIRED)
    default: {
      const reply = yield* (yield* Writes).toTheEnd(redeem(gated, challenge, standing))
      return reply ?? (yield* refuse(EXPIRED))
    }
  }
})
