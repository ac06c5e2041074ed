import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import { type ApprovalStore, PENDING_PER_CALLER } from "./ApprovalStore.ts"

/** Of all callers together. */
const MOST_PENDING = 500

interface Kept {
  readonly binding: string
  readonly expiresAt: number
  readonly content?: string
  readonly decision?: string
}

export function makeMemoryApprovalStore(): ApprovalStore {
  const approvals = new Map<string, Kept>()
  const atomically = <A>(step: (now: number) => A) => Effect.map(Clock.currentTimeMillis, step)
  const live = (id: string, now: number) => {
    const kept = approvals.get(id)
    return kept && kept.expiresAt > now ? kept : undefined
  }
  // Apart from `add`, so that the timer holds on to the id alone.
  const eraseAfter = (id: string, ms: number) => setTimeout(() => approvals.delete(id), ms).unref()

  return {
    add: ({ id, ...added }) =>
      atomically((now) => {
        const pending = [...approvals.values()].filter(({ content, expiresAt }) => content && expiresAt > now)
        const own = pending.filter(({ binding }) => binding === added.binding)
        if (own.length >= PENDING_PER_CALLER || pending.length >= MOST_PENDING) return false
        approvals.set(id, added)
        eraseAfter(id, Math.max(0, added.expiresAt - now))
        return true
      }),
    status: (id) =>
      atomically((now) => {
        const kept = live(id, now)
        return kept && { msLeft: kept.expiresAt - now, decision: kept.decision }
      }),
    content: (id) => atomically((now) => live(id, now)?.content),
    decide: (id, decision) =>
      atomically((now) => {
        const kept = live(id, now)
        if (kept?.content === undefined) return false
        approvals.set(id, { binding: kept.binding, expiresAt: kept.expiresAt, decision })
        return true
      }),
    remove: (id) => Effect.sync(() => void approvals.delete(id)),
  }
}
