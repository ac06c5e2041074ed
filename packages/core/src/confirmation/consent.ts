import * as Effect from "effect/Effect"
import { timeLeft } from "../ApiClient.ts"
import type { LedgerUnavailable, ToolRefused } from "../errors.ts"
import { Approvals } from "./Approvals.ts"
import type { Challenge } from "./Challenge.ts"
import type { GatedCall } from "./GatedCall.ts"
import { type Entry, Ledger } from "./Ledger.ts"

const APPROVAL_WAIT_MS = 15_000

export interface Consent {
  readonly kind: "approved" | "declined"
  /** The person, where we know who it was. */
  readonly by?: string | undefined
  readonly reason?: string | undefined
}

/** Where a verified challenge stands. */
export type Standing =
  | Consent
  | { readonly kind: "used"; readonly entry: Entry }
  | { readonly kind: "pending"; readonly url: string }
  | { readonly kind: "unanswered" }
  | { readonly kind: "expired" }

type Asking = Effect.fn.Return<Standing, ToolRefused | LedgerUnavailable, Ledger>

const onThePage = Effect.fnUntraced(function* ({ id }: Challenge, { call, context }: GatedCall): Asking {
  const approvals = yield* Approvals
  if (call.resumed?.answer === "no") {
    if (approvals) yield* approvals.withdraw(id)
    return { kind: "declined" }
  }
  const entry = yield* (yield* Ledger).find(id)
  const tooLate: Standing = entry ? { kind: "used", entry } : { kind: "expired" }
  // The page records a decline itself, but the person's reason is not in the ledger.
  if (!approvals || (entry && entry.state !== "declined")) return tooLate
  const decision = yield* approvals.decision(id, Math.min(APPROVAL_WAIT_MS, timeLeft(context.deadline) / 3))
  if (decision.kind === "pending") return { kind: "pending", url: yield* approvals.urlOf(id, call.caller) }
  return decision.kind === "expired" ? tooLate : decision
})

/** Finds the yes or no that the challenge's level asks for. */
export const standingOf = Effect.fnUntraced(function* (challenge: Challenge, gated: GatedCall): Asking {
  if (challenge.level === "token") return { kind: "approved" }
  if (challenge.level === "approval") return yield* onThePage(challenge, gated)
  const answer = gated.call.resumed?.answer
  if (answer) return { kind: answer === "yes" ? "approved" : "declined" }
  const entry = yield* (yield* Ledger).find(challenge.id)
  return entry ? { kind: "used", entry } : { kind: "unanswered" }
})
