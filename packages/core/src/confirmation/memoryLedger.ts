import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { LedgerUnavailable } from "../errors.ts"
import { type Claim, type Entry, type EntryFilter, isUnsettled, Ledger, type Verdict } from "./Ledger.ts"
import { makeMemoryApprovalStore } from "./memoryApprovalStore.ts"

const asOf = (entry: Entry, now: number): Entry =>
  entry.state === "dispatched" && entry.deadline <= now ? { ...entry, state: "unknown" } : entry

const passes = (entry: Entry, filter: EntryFilter): boolean =>
  (["binding", "caller", "tool", "state"] as const).every(
    (key) => (filter[key] ?? entry[key]) === entry[key],
  ) &&
  entry.claimedAt >= (filter.since ?? -Infinity) &&
  entry.claimedAt < (filter.until ?? Infinity)

function make(capacity: number): Ledger["Service"] {
  const entries = new Map<string, Entry>()
  // Only what `history` and `claim` need, so that an intent which is used often costs no more than another.
  const idsByIntent = new Map<string, ReadonlyArray<string>>()

  // Each operation is one synchronous step, so no fiber can come between its test and its write.
  const atomically = <A>(step: (now: number) => A) => Effect.map(Clock.currentTimeMillis, step)

  const read = (id: string, now: number) => {
    const entry = entries.get(id)
    return entry && asOf(entry, now)
  }
  const all = (now: number) => [...entries.values()].map((entry) => asOf(entry, now))
  const ofIntent = (intent: string, now: number) =>
    (idsByIntent.get(intent) ?? []).flatMap((id) => read(id, now) ?? [])

  function reindex(intent: string, ...added: Array<string>): void {
    const known = [...(idsByIntent.get(intent) ?? []), ...added].flatMap((id) => entries.get(id) ?? [])
    const succeeded = known.findLast(({ state }) => state === "succeeded")
    const ids = known.filter((entry) => entry === succeeded || isUnsettled(entry)).map(({ id }) => id)
    if (ids.length > 0) idsByIntent.set(intent, ids)
    else idsByIntent.delete(intent)
  }

  /** Forgets the oldest settled entries whose challenges can no longer be used. */
  function makeRoom(now: number): void {
    for (const entry of entries.values()) {
      if (entries.size < capacity * 0.9) return
      if (entry.expiresAt > now || isUnsettled(entry)) continue
      entries.delete(entry.id)
      reindex(entry.intent)
    }
  }

  function claim({ runMs, blockMs, lifts, ...claimed }: Claim, now: number): Verdict | "full" {
    const { id, intent, state } = claimed
    const used = read(id, now)
    if (used) return { kind: "used", entry: used }
    if (claimed.expiresAt <= now) return { kind: "expired" }
    const rivals = state === "dispatched" ? ofIntent(intent, now) : []
    const blocker = rivals.find((entry) => isUnsettled(entry) && entry.blocksUntil > now)
    if (blocker && !(blocker.id === lifts && blocker.state === "unknown"))
      return { kind: "blocked", entry: blocker }
    if (entries.size >= capacity) makeRoom(now)
    if (entries.size >= capacity) return "full"
    if (blocker) update(blocker.id, { blocksUntil: now })
    entries.set(id, { ...claimed, claimedAt: now, deadline: now + runMs, blocksUntil: now + runMs + blockMs })
    reindex(intent, id)
    return { kind: "won" }
  }

  function update(id: string, change: Partial<Entry>): Entry | undefined {
    const entry = entries.get(id)
    return entry && entries.set(id, { ...entry, ...change }).get(id)
  }

  const full = () =>
    new LedgerUnavailable({ message: `The memory ledger is full, at ${capacity} entries in use.` })

  return {
    shared: false,
    approvals: makeMemoryApprovalStore(),
    now: Clock.currentTimeMillis,
    history: (intent) =>
      atomically((now) => {
        const known = ofIntent(intent, now)
        return {
          now,
          unsettled: known.findLast(isUnsettled),
          succeeded: known.findLast(({ state }) => state === "succeeded"),
        }
      }),
    claim: (claimed) =>
      Effect.flatMap(
        atomically((now) => claim(claimed, now)),
        (verdict) => (verdict === "full" ? Effect.fail(full()) : Effect.succeed(verdict)),
      ),
    settle: (id, outcome) =>
      Effect.sync(() => {
        if (entries.get(id)?.state === "dispatched") update(id, outcome)
      }),
    resolve: (id, state) =>
      atomically((now) => (read(id, now)?.state === "unknown" ? update(id, { state }) : undefined)),
    find: (id) => atomically((now) => read(id, now)),
    list: (filter) =>
      atomically((now) =>
        all(now)
          .filter((entry) => passes(entry, filter))
          .reverse()
          .slice(0, filter.limit),
      ),
    unknownCount: atomically((now) => all(now).filter(({ state }) => state === "unknown").length),
  }
}

/** For one process. When it is full of entries that it must not forget, it refuses new claims. */
export const layerMemoryLedger = (capacity = 100_000): Layer.Layer<Ledger> =>
  Layer.sync(Ledger, () => make(capacity))
