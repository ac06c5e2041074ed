import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { LedgerUnavailable } from "../errors.ts"
import { isUnsettled } from "./Entry.ts"
import { Ledger, makeLedger, rowOf } from "./Ledger.ts"
import {
  type ApprovalStore,
  type KeptRecord,
  type LedgerStore,
  PENDING_PER_OWNER,
  type RecordStore,
  type Row,
  type RowFilter,
  type RowStore,
  type Trail,
} from "./LedgerStore.ts"

/** Of all owners together. */
const MOST_PENDING = 500
const MOST_RECORD_CHARACTERS = 200_000_000

/** Runs one synchronous step, so that no fiber can come between its test and its write. */
type Atomically = <A>(step: (now: number) => A) => Effect.Effect<A>

const full = (what: string) => new LedgerUnavailable({ message: `The memory ledger is full, at ${what}.` })

const passes = (
  row: Row,
  { ids, owners, upstreams, states, plan, since, until, ...named }: RowFilter,
): boolean =>
  (ids?.includes(row.id) ?? true) &&
  (owners?.includes(row.owner) ?? true) &&
  (states?.includes(row.state) ?? true) &&
  (!upstreams || row.upstream === undefined || upstreams.includes(row.upstream)) &&
  (plan === undefined || (row.plan ?? null) === plan) &&
  (["caller", "tool"] as const).every((key) => (named[key] ?? row[key]) === row[key]) &&
  row.claimedAt >= (since ?? -Infinity) &&
  row.claimedAt < (until ?? Infinity)

function makeRows(atomically: Atomically, capacity: number): RowStore {
  const rows = new Map<string, Row>()
  // Only what `sight` gives, so that an intent which is used often costs no more than another.
  const idsByIntent = new Map<string, ReadonlyArray<string>>()
  const rowsOf = (intent: string) => (idsByIntent.get(intent) ?? []).flatMap((id) => rows.get(id) ?? [])
  const hasTurn = ({ turn }: Row) => turn !== undefined
  const hasSucceeded = ({ state }: Row) => state === "succeeded"

  function reindex(intent: string, ...added: Array<Row>): void {
    const known = [...rowsOf(intent), ...added]
    const last = [known.findLast(hasTurn), known.findLast(hasSucceeded)]
    const ids = known.filter((row) => last.includes(row) || isUnsettled(row)).map(({ id }) => id)
    if (ids.length > 0) idsByIntent.set(intent, ids)
    else idsByIntent.delete(intent)
  }

  /** Forgets the oldest settled rows whose confirmations can no longer be used. */
  function makeRoom(now: number): void {
    for (const row of rows.values()) {
      if (rows.size < capacity * 0.9) return
      if (row.expiresAt > now || isUnsettled(row)) continue
      rows.delete(row.id)
      reindex(row.intent)
    }
  }

  function insert(row: Row, now: number): boolean | "full" {
    const latestTurn = rowsOf(row.intent).findLast(hasTurn)?.turn ?? 0
    if (rows.has(row.id) || (row.turn ?? Infinity) <= latestTurn) return false
    if (rows.size >= capacity) makeRoom(now)
    if (rows.size >= capacity) return "full"
    rows.set(row.id, row)
    reindex(row.intent, row)
    return true
  }

  const inserting = (step: (now: number) => boolean | "full") =>
    Effect.flatMap(atomically(step), (inserted) =>
      inserted === "full" ? full(`${capacity} entries in use`) : Effect.succeed(inserted),
    )

  function trailOf(intent: string): Trail {
    const known = rowsOf(intent)
    return {
      latest: known.findLast(hasTurn),
      unsettled: known.findLast(isUnsettled),
      succeeded: known.findLast(hasSucceeded),
    }
  }

  return {
    sight: (id, intent, formerIntent) =>
      atomically((now) => ({
        now,
        used: rows.get(id),
        former: formerIntent === undefined ? undefined : trailOf(formerIntent),
        ...trailOf(intent),
      })),
    insert: (row) => inserting((now) => insert(row, now)),
    insertFirst: (row) =>
      inserting(
        (now) =>
          (row.expiresAt ?? Infinity) > now &&
          rowsOf(row.intent).length === 0 &&
          insert(rowOf(row, { now }), now),
      ),
    update: (id, states, change) =>
      atomically(() => {
        const row = rows.get(id)
        if (!row || !states.includes(row.state)) return false
        rows.set(id, { ...row, ...change })
        return true
      }),
    retract: (id, attempt) =>
      atomically(() => {
        if (rows.get(id)?.attempt === attempt) rows.delete(id)
      }),
    list: (filter) =>
      atomically(() => {
        const all = [...rows.values()]
        const end = filter.after === undefined ? all.length : all.findIndex(({ id }) => id === filter.after)
        return all
          .filter((row, index) => index < end && passes(row, filter))
          .reverse()
          .slice(0, filter.limit)
      }),
    count: (state) => atomically(() => [...rows.values()].filter((row) => row.state === state).length),
  }
}

/** A map whose values are not found from their expiry on, and are then erased. */
class Expiring<A extends { readonly expiresAt: number }> {
  readonly #kept = new Map<string, { readonly value: A; readonly timer: NodeJS.Timeout }>()

  get(id: string, now: number): A | undefined {
    const value = this.#kept.get(id)?.value
    return value && value.expiresAt > now ? value : undefined
  }

  entries(now: number): Array<[string, A]> {
    return [...this.#kept].flatMap(([id, { value }]) => (value.expiresAt > now ? [[id, value]] : []))
  }

  set(id: string, value: A, now: number): void {
    this.delete(id)
    // A timer cannot wait longer than this.
    const wait = Math.min(Math.max(0, value.expiresAt - now), 2 ** 31 - 1)
    const erase = () => (wait < value.expiresAt - now ? this.set(id, value, now + wait) : this.delete(id))
    this.#kept.set(id, { value, timer: setTimeout(erase, wait).unref() })
  }

  delete(id: string): void {
    clearTimeout(this.#kept.get(id)?.timer)
    this.#kept.delete(id)
  }
}

function makeApprovals(atomically: Atomically): ApprovalStore {
  const approvals = new Expiring<{ owner: string; expiresAt: number; content?: string; decision?: string }>()
  const undecided = (now: number, owner?: string) =>
    approvals
      .entries(now)
      .filter(([, one]) => one.content !== undefined && one.owner === (owner ?? one.owner))
  return {
    add: ({ id, ...added }) =>
      atomically((now) => {
        const hasRoom =
          undecided(now, added.owner).length < PENDING_PER_OWNER && undecided(now).length < MOST_PENDING
        if (hasRoom) approvals.set(id, added, now)
        return hasRoom
      }),
    status: (id) =>
      atomically((now) => {
        const kept = approvals.get(id, now)
        return kept && { msLeft: kept.expiresAt - now, decision: kept.decision }
      }),
    content: (id) => atomically((now) => approvals.get(id, now)?.content),
    undecided: (owner) =>
      atomically((now) =>
        undecided(now, owner)
          .sort(([, a], [, b]) => a.expiresAt - b.expiresAt)
          .map(([id]) => id),
      ),
    decide: (id, decision) =>
      atomically((now) => {
        const kept = approvals.get(id, now)
        if (kept?.content === undefined) return false
        approvals.set(id, { owner: kept.owner, expiresAt: kept.expiresAt, decision }, now)
        return true
      }),
    remove: (id) => atomically(() => approvals.delete(id)),
  }
}

function makeRecords(atomically: Atomically): RecordStore {
  const records = new Expiring<KeptRecord>()
  /** Never too low. It is counted afresh only when it passes the limit. */
  let characters = 0

  function put(record: KeptRecord, now: number): boolean {
    const { length } = record.content
    if (characters + length > MOST_RECORD_CHARACTERS)
      characters = records.entries(now).reduce((sum, [, { content }]) => sum + content.length, 0)
    if (characters + length > MOST_RECORD_CHARACTERS) return false
    characters += length
    records.set(record.id, record, now)
    return true
  }

  const putting = (recordAt: (now: number) => KeptRecord) =>
    Effect.flatMap(
      atomically((now) => put(recordAt(now), now)),
      (isKept) => (isKept ? Effect.void : full("200 MB of plans and earlier values")),
    )

  return {
    put: (record) => putting(() => record),
    putFor: (record, lifetimeMs) => putting((now) => ({ ...record, expiresAt: now + lifetimeMs })),
    swap: (record, expected) =>
      atomically((now) => records.get(record.id, now)?.content === expected && put(record, now)),
    content: (id) => atomically((now) => records.get(id, now)?.content),
    count: (owner) =>
      atomically((now) => records.entries(now).filter(([, one]) => one.owner === owner).length),
    list: (owner, limit, before = Infinity) =>
      atomically((now) =>
        records
          .entries(now)
          .flatMap(([, one]) => (one.owner === owner && one.expiresAt < before ? [one] : []))
          .sort((a, b) => b.expiresAt - a.expiresAt)
          .slice(0, limit),
      ),
    remove: (id) => atomically(() => records.delete(id)),
  }
}

export function makeMemoryStore(
  capacity = 100_000,
  now: Effect.Effect<number> = Clock.currentTimeMillis,
): LedgerStore {
  const atomically: Atomically = (step) => Effect.map(now, step)
  return {
    now,
    rows: makeRows(atomically, capacity),
    approvals: makeApprovals(atomically),
    records: makeRecords(atomically),
  }
}

/** For one process, whose end loses it all. When it is full of entries that it must not forget, it refuses claims. */
export const layerMemoryLedger = (capacity?: number): Layer.Layer<Ledger> =>
  Layer.sync(Ledger, () => makeLedger(makeMemoryStore(capacity), { kind: "process" }))
