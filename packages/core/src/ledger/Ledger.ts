import { randomUUID } from "node:crypto"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { LedgerUnavailable } from "../errors.ts"
import { type Entry, type EntryFilter, isUnsettled, type NewEntry, type Outcome, UNSETTLED } from "./Entry.ts"
import type {
  ApprovalStore,
  FirstRow,
  LedgerStore,
  RecordStore,
  Row,
  Sighting,
  Stored,
} from "./LedgerStore.ts"

export interface Claim extends NewEntry {
  /** Only a `dispatched` claim heeds or sets a block. The others just use the id up. */
  readonly state: "dispatched" | "declined" | "not_sent"
  /** When its confirmation expires, if it has one. */
  readonly expiresAt?: number | undefined
  /** From now to the deadline. */
  readonly runMs: number
  /** From the deadline to the end of the block. */
  readonly blockMs: number
  /** An entry whose block this claim ends, if that entry reads as `unknown`. */
  readonly lifts?: string | undefined
  /** The intent's last success when the step was shown, or `null` for none. Absent when nothing was shown. */
  readonly knownSuccess?: string | null | undefined
}

/** When several apply, the first one here is the answer. Only `won` changes anything. */
export type ClaimResult =
  | { readonly kind: "used"; readonly entry: Entry }
  | { readonly kind: "expired" }
  | { readonly kind: "blocked"; readonly entry: Entry }
  /** The intent has succeeded since the step was shown. */
  | { readonly kind: "repeated"; readonly entry: Entry }
  | { readonly kind: "won" }

export interface History {
  readonly now: number
  /** The entry that keeps the intent from running now. */
  readonly blocker?: Entry | undefined
  /** The intent's last entry that is `dispatched` or `unknown`, and its last that succeeded. */
  readonly unsettled?: Entry | undefined
  readonly succeeded?: Entry | undefined
}

/** Which processes see a ledger's entries. */
export type Sharing =
  | { readonly kind: "process" }
  /** Those of one user on one machine, which find their seal key beside it. */
  | { readonly kind: "machine"; readonly key: Stored<Uint8Array> }
  /** All that are given it, which must be given the same seal keys. */
  | { readonly kind: "replicas" }

/** The service that lets each write be claimed once, and keeps its outcome. */
export class Ledger extends Context.Service<
  Ledger,
  {
    readonly sharing: Sharing
    /** The ledger's clock. Reading it also shows that the ledger can be reached. */
    readonly now: Stored<number>
    readonly approvals: ApprovalStore
    readonly records: RecordStore
    /** An intent that has no past of its own has that of `formerIntent`, under which an older format stored it. */
    history(intent: string, formerIntent?: string): Stored<History>
    /** An id is won once, and an intent by one unsettled entry at a time. */
    claim(claim: Claim): Stored<ClaimResult>
    /** Records how a dispatched step ended, also past its deadline. Any other entry is left as it is. */
    settle(id: string, outcome: Outcome, details?: string): Stored<void>
    /** Gives a running plan more time. False if it has ended, is past its deadline or was asked to stop. */
    renew(id: string, runMs: number): Stored<boolean>
    /** Asks a running plan to stop before its next step. */
    stop(id: string): Stored<void>
    /** An operator's word on an entry that reads as `unknown`. Gives nothing for any other entry. */
    resolve(id: string, state: "succeeded" | "failed", by: string): Stored<Entry | undefined>
    find(id: string): Stored<Entry | undefined>
    /** The last claimed first. */
    list(filter: EntryFilter): Stored<ReadonlyArray<Entry>>
    readonly unknownCount: Stored<number>
  }
>()("countersign/Ledger") {}

/** More unsettled entries than this are not told apart by a list or a count. */
const MOST_UNSETTLED = 100_000
const RETRACTING = { schedule: Schedule.spaced("500 millis"), times: 120 }

const entryOf = ({ turn: _turn, attempt: _attempt, ...entry }: Row, now: number): Entry =>
  entry.state === "dispatched" && entry.deadline <= now ? { ...entry, state: "unknown" } : entry

function historyOf({ now, ...rows }: Sighting): History {
  const [latest, unsettled, succeeded] = [rows.latest, rows.unsettled, rows.succeeded].map(
    (row) => row && entryOf(row, now),
  )
  const blocks = latest && isUnsettled(latest) && latest.blocksUntil > now
  return { now, blocker: blocks ? latest : undefined, unsettled, succeeded }
}

function ownOrFormerHistory(seen: Sighting): History {
  if (!seen.former || seen.unsettled || seen.succeeded) return historyOf(seen)
  // A claim knows nothing of the former intent, so its success is told of but not sealed.
  const { succeeded, ...former } = historyOf({ ...seen.former, now: seen.now })
  return { ...former, succeeded: succeeded && { ...succeeded, id: "" } }
}

function resultOf({ state, expiresAt = Infinity, lifts, knownSuccess }: Claim, seen: Sighting): ClaimResult {
  const { now, blocker, succeeded } = historyOf(seen)
  if (seen.used) return { kind: "used", entry: entryOf(seen.used, now) }
  if (expiresAt <= now) return { kind: "expired" }
  if (state !== "dispatched") return { kind: "won" }
  if (blocker && !(blocker.id === lifts && blocker.state === "unknown"))
    return { kind: "blocked", entry: blocker }
  if (succeeded && knownSuccess !== undefined && succeeded.id !== knownSuccess)
    return { kind: "repeated", entry: succeeded }
  return { kind: "won" }
}

/** The row of a claim that is made at this sighting. */
export function rowOf(claim: FirstRow, { now, latest }: Sighting): Row {
  const { runMs, blockMs, expiresAt = now, ...entry } = claim
  return {
    ...entry,
    expiresAt,
    claimedAt: now,
    deadline: now + runMs,
    blocksUntil: now + runMs + blockMs,
    turn: entry.state === "dispatched" ? (latest?.turn ?? 0) + 1 : undefined,
  }
}

/** The ledger's rules, on any store. */
export function makeLedger(
  { now, rows, approvals, records }: LedgerStore,
  sharing: Sharing,
): Ledger["Service"] {
  /** The attempts that may have been stored although the store reported a failure, by their entry's id. */
  const inDoubt = new Map<string, string>()

  /** Nothing was sent under such an attempt, so its row would falsely say that the step is running. */
  const retract = (id: string): Stored<void> =>
    Effect.suspend(() => {
      const attempt = inDoubt.get(id)
      if (attempt === undefined) return Effect.void
      return Effect.map(rows.retract(id, attempt), () => void inDoubt.delete(id))
    })

  const retractSoon = (id: string, attempt: string) =>
    Effect.suspend(() => {
      inDoubt.set(id, attempt)
      const forget = Effect.sync(() => inDoubt.get(id) === attempt && inDoubt.delete(id))
      return Effect.forkDetach(Effect.catch(Effect.retry(retract(id), RETRACTING), () => forget))
    })

  const claim = Effect.fnUntraced(function* (
    wanted: Claim,
  ): Effect.fn.Return<ClaimResult, LedgerUnavailable> {
    const { lifts, knownSuccess, ...row } = wanted
    const { id, intent, state } = row
    const attempt = randomUUID()
    const inserts = (insert: Stored<boolean>) => Effect.tapError(insert, () => retractSoon(id, attempt))
    yield* retract(id)
    // Most writes are the first of their intent, and no rule stands against those, so they need no read.
    const mayBeFirst = state === "dispatched" && !lifts && !knownSuccess
    if (mayBeFirst && (yield* inserts(rows.insertFirst({ ...row, attempt })))) return { kind: "won" }
    // A rival that claims between our read and our insert takes the id or the turn, and so we read again.
    for (;;) {
      const seen = yield* rows.sight(id, intent)
      const result = resultOf(wanted, seen)
      if (result.kind !== "won") return result
      if (yield* inserts(rows.insert({ ...rowOf(row, seen), attempt }))) return result
    }
  })

  const find = (id: string) =>
    Effect.map(rows.sight(id, ""), (seen) => seen.used && entryOf(seen.used, seen.now))

  const list = Effect.fnUntraced(function* ({ state, limit, ...filter }: EntryFilter) {
    // Which of the two an unsettled row reads as depends on the clock, so the store gives both.
    const isTimed = state !== undefined && UNSETTLED.includes(state)
    const states = isTimed ? UNSETTLED : state && [state]
    const time = yield* now
    const found = yield* rows.list({ ...filter, states, limit: isTimed ? MOST_UNSETTLED : limit })
    return found
      .map((row) => entryOf(row, time))
      .filter((entry) => entry.state === (state ?? entry.state))
      .slice(0, limit)
  })

  return {
    sharing,
    now,
    approvals,
    records,
    claim,
    find,
    list,
    history: (intent, formerIntent) => Effect.map(rows.sight("", intent, formerIntent), ownOrFormerHistory),
    settle: (id, outcome, details) =>
      Effect.asVoid(rows.update(id, ["dispatched"], { ...outcome, ...(details && { details }) })),
    renew: Effect.fnUntraced(function* (id, runMs) {
      const { used, now: time } = yield* rows.sight(id, "")
      if (!used || used.deadline <= time || used.stoppedAt !== undefined) return false
      return yield* rows.update(id, ["dispatched"], { deadline: time + runMs })
    }),
    stop: (id) =>
      Effect.asVoid(Effect.flatMap(now, (stoppedAt) => rows.update(id, ["dispatched"], { stoppedAt }))),
    resolve: Effect.fnUntraced(function* (id, state, resolvedBy) {
      const { used, now: resolvedAt } = yield* rows.sight(id, "")
      if (!used || entryOf(used, resolvedAt).state !== "unknown") return undefined
      const isResolved = yield* rows.update(id, UNSETTLED, { state, resolvedBy, resolvedAt })
      return isResolved ? yield* find(id) : undefined
    }),
    unknownCount: Effect.gen(function* () {
      const time = yield* now
      const dispatched = yield* rows.list({ states: ["dispatched"], limit: MOST_UNSETTLED })
      return (yield* rows.count("unknown")) + dispatched.filter(({ deadline }) => deadline <= time).length
    }),
  }
}
