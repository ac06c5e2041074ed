import type * as Effect from "effect/Effect"
import type { LedgerUnavailable } from "../errors.ts"
import type { Entry, EntryFilter, State } from "./Entry.ts"

export type Stored<A> = Effect.Effect<A, LedgerUnavailable>

/** An entry as it is stored, so `dispatched` also past its deadline. */
export interface Row extends Entry {
  /** Counts the dispatches of an intent. No two rows have the same intent and turn. */
  readonly turn?: number | undefined
  /** Random for each try to claim, so that a claim whose answer was lost can be recognised. */
  readonly attempt?: string | undefined
}

/** Some of the rows of one intent. */
export interface Trail {
  /** The one with the highest turn. */
  readonly latest?: Row | undefined
  /** The last that is `dispatched` or `unknown`, and the last that succeeded. */
  readonly unsettled?: Row | undefined
  readonly succeeded?: Row | undefined
}

/** What bears on a claim, read at one moment. */
export interface Sighting extends Trail {
  readonly now: number
  /** The row with the id. */
  readonly used?: Row | undefined
  /** Of the former intent, if one was asked for. */
  readonly former?: Trail | undefined
}

/** A row whose times the store sets from its clock. Without `expiresAt` it expires as it is claimed. */
export interface FirstRow extends Omit<Row, "expiresAt" | "claimedAt" | "deadline" | "blocksUntil" | "turn"> {
  readonly expiresAt?: number | undefined
  /** From now to the deadline, and from then to the end of the block. */
  readonly runMs: number
  readonly blockMs: number
}

export interface RowFilter extends Omit<EntryFilter, "state"> {
  readonly states?: ReadonlyArray<State> | undefined
}

export interface RowStore {
  sight(id: string, intent: string, formerIntent?: string): Stored<Sighting>
  /** Durable before it answers. False, with nothing changed, if the id or the intent's turn is taken. */
  insert(row: Row): Stored<boolean>
  /** As `insert`, with turn 1. Also false if the intent has a trail, or the row has expired. */
  insertFirst(row: FirstRow): Stored<boolean>
  /** Changes the row if it is in one of these states, and says whether it was. */
  update(id: string, states: ReadonlyArray<State>, change: Partial<Row>): Stored<boolean>
  /** Deletes the row if this attempt made it. */
  retract(id: string, attempt: string): Stored<void>
  /** The last claimed first. */
  list(filter: RowFilter): Stored<ReadonlyArray<Row>>
  count(state: State): Stored<number>
}

/** How many undecided approvals one owner may have. */
export const PENDING_PER_OWNER = 20

export interface PendingApproval {
  readonly id: string
  readonly owner: string
  readonly expiresAt: number
  readonly content: string
}

export interface ApprovalStatus {
  readonly msLeft: number
  readonly decision?: string | undefined
}

/** Keeps approvals, encrypted, while people decide. From its expiry on one is not found, and soon it is erased. */
export interface ApprovalStore {
  /** False, with nothing kept, when the owner has too many undecided. */
  add(approval: PendingApproval): Stored<boolean>
  status(id: string): Stored<ApprovalStatus | undefined>
  /** Nothing once it is decided. */
  content(id: string): Stored<string | undefined>
  /** The ids of the undecided ones, of one owner or of all. The first to expire is first. */
  undecided(owner?: string): Stored<ReadonlyArray<string>>
  /** One atomic write that erases the content. True for the first decision only. */
  decide(id: string, decision: string): Stored<boolean>
  remove(id: string): Stored<void>
}

export interface KeptRecord {
  readonly id: string
  /** Set on a record that is counted or listed with others. */
  readonly owner?: string | undefined
  readonly expiresAt: number
  readonly content: string
}

/** Keeps encrypted texts, such as stored plans. From its expiry on one is not found, and soon it is erased. */
export interface RecordStore {
  /** Replaces one with the same id. */
  put(record: KeptRecord): Stored<void>
  /** As `put`, to expire this long from now. */
  putFor(record: Omit<KeptRecord, "expiresAt">, lifetimeMs: number): Stored<void>
  /** One atomic write, which is made only if the id has this content now, or with `undefined` has none. */
  swap(record: KeptRecord, expected: string | undefined): Stored<boolean>
  content(id: string): Stored<string | undefined>
  count(owner: string): Stored<number>
  /** The last to expire first, from those that expire before `before`. */
  list(owner: string, limit: number, before?: number): Stored<ReadonlyArray<KeptRecord>>
  remove(id: string): Stored<void>
}

/** Where a ledger keeps its data. It decides nothing: `makeLedger` holds the rules. */
export interface LedgerStore {
  /** The clock that every expiry is judged on. */
  readonly now: Stored<number>
  readonly rows: RowStore
  readonly approvals: ApprovalStore
  readonly records: RecordStore
}
