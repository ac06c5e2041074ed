import * as Effect from "effect/Effect"
import { EVERY_STEP } from "./Details.ts"
import type { LedgerUnavailable } from "../errors.ts"
import type { Entry } from "./Entry.ts"
import { Ledger } from "./Ledger.ts"

type Resolving<A> = Effect.fn.Return<A, LedgerUnavailable, Ledger>
type Word = "succeeded" | "failed"

const resolveWithin = Effect.fnUntraced(function* (id: string, state: Word, by: string): Resolving<void> {
  const ledger = yield* Ledger
  for (const step of yield* ledger.list({ plan: id, state: "unknown", limit: EVERY_STEP })) {
    yield* ledger.resolve(step.id, state, by)
    yield* resolveWithin(step.id, state, by)
  }
})

/** A plan with no step in doubt has succeeded only if all of its steps have. */
const resolveAbove = Effect.fnUntraced(function* ({ plan: id }: Entry, by: string): Resolving<void> {
  if (id === undefined) return
  const ledger = yield* Ledger
  const [plan, steps] = [yield* ledger.find(id), yield* ledger.list({ plan: id, limit: EVERY_STEP })]
  if (!plan || steps.some(({ state }) => state === "unknown")) return
  const isWhole = steps.length >= (plan.steps ?? 0) && steps.every(({ state }) => state === "succeeded")
  yield* ledger.resolve(id, isWhole ? "succeeded" : "failed", by)
  yield* resolveAbove(plan, by)
})

/**
 * Settles an `unknown` entry on an operator's word. A plan and its step in doubt are one doubt, so settling either
 * settles both. Gives nothing for an entry that is not `unknown`.
 */
export const resolveEntry = Effect.fnUntraced(function* (
  id: string,
  state: Word,
  by: string,
): Resolving<Entry | undefined> {
  const resolved = yield* (yield* Ledger).resolve(id, state, by)
  if (!resolved) return undefined
  yield* resolveWithin(id, state, by)
  yield* resolveAbove(resolved, by)
  return resolved
})
