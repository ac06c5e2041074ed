import * as Effect from "effect/Effect"
import type { LedgerUnavailable } from "../errors.ts"
import type { Entry } from "./Entry.ts"
import { Ledger } from "./Ledger.ts"

/** More than any plan has. */
export const EVERY_STEP = 100_000

/**
 * Settles an `unknown` entry on an operator's word. A plan and its step in doubt are one doubt, so settling either
 * settles both. Gives nothing for an entry that is not `unknown`.
 */
export const resolveEntry = Effect.fnUntraced(function* (
  id: string,
  state: "succeeded" | "failed",
  by: string,
): Effect.fn.Return<Entry | undefined, LedgerUnavailable, Ledger> {
  const ledger = yield* Ledger
  const resolved = yield* ledger.resolve(id, state, by)
  if (!resolved) return undefined
  const steps = yield* ledger.list({ plan: resolved.plan ?? id, limit: EVERY_STEP })
  const inDoubt = steps.filter((step) => step.state === "unknown")
  if (resolved.plan === undefined) {
    for (const step of inDoubt) yield* ledger.resolve(step.id, state, by)
  } else if (inDoubt.length === 0) {
    const planned = (yield* ledger.find(resolved.plan))?.steps ?? 0
    const isWhole = steps.length >= planned && steps.every((step) => step.state === "succeeded")
    yield* ledger.resolve(resolved.plan, isWhole ? "succeeded" : "failed", by)
  }
  return resolved
})
