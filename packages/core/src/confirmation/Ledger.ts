import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { LedgerUnavailable } from "../errors.ts"
import type { ApprovalStore } from "./ApprovalStore.ts"
import type { Level, Subject } from "./Challenge.ts"

export const STATES = ["declined", "dispatched", "succeeded", "failed", "unknown"] as const
export type State = (typeof STATES)[number]

export interface Outcome {
  readonly state: "succeeded" | "failed" | "unknown"
  readonly status?: number | undefined
  readonly requestId?: string | undefined
}

interface Confirmation extends Subject {
  readonly id: string
  /** The caller's name. */
  readonly caller: string
  /** The same for every challenge of this caller to do this thing. */
  readonly intent: string
  readonly level: Level
  readonly approver?: string | undefined
  readonly expiresAt: number
}

/** One used challenge: identifiers and status only. Times are milliseconds on the ledger's clock. */
export interface Entry extends Confirmation {
  /** A `dispatched` entry reads as `unknown` from its deadline on. */
  readonly state: State
  readonly status?: number | undefined
  readonly requestId?: string | undefined
  readonly claimedAt: number
  readonly deadline: number
  /** While `dispatched` or `unknown`, it keeps its intent from running again until this time. */
  readonly blocksUntil: number
}

export interface Claim extends Confirmation {
  /** A `declined` claim neither heeds nor sets a block. */
  readonly state: "dispatched" | "declined"
  /** From now to the deadline. */
  readonly runMs: number
  /** From the deadline to the end of the block. */
  readonly blockMs: number
  /** An entry whose block this claim ends, if that entry reads as `unknown`. */
  readonly lifts?: string | undefined
}

/** When several apply, the first of `used`, `expired` and `blocked` is the answer. Only `won` changes anything. */
export type Verdict =
  | { readonly kind: "won" }
  | { readonly kind: "used"; readonly entry: Entry }
  | { readonly kind: "expired" }
  | { readonly kind: "blocked"; readonly entry: Entry }

export interface History {
  readonly now: number
  /** The latest entry of the intent that is `dispatched` or `unknown`. */
  readonly unsettled?: Entry | undefined
  /** The latest that succeeded. */
  readonly succeeded?: Entry | undefined
}

export interface EntryFilter {
  readonly binding?: string | undefined
  readonly caller?: string | undefined
  readonly tool?: string | undefined
  readonly state?: State | undefined
  /** Bounds on `claimedAt`: from `since`, to before `until`. */
  readonly since?: number | undefined
  readonly until?: number | undefined
  readonly limit: number
}

type Stored<A> = Effect.Effect<A, LedgerUnavailable>

export class Ledger extends Context.Service<
  Ledger,
  {
    /** Whether other processes see the same entries. */
    readonly shared: boolean
    /** The ledger's clock. Reading it also shows that the ledger can be reached. */
    readonly now: Stored<number>
    /** Comes with the ledger, so that the two always have the same replicas and the same clock. */
    readonly approvals: ApprovalStore
    history(intent: string): Stored<History>
    /** One atomic write: a challenge is won once, and an intent by one unsettled entry at a time. */
    claim(claim: Claim): Stored<Verdict>
    /** Records how a dispatched call ended, also past its deadline. Any other entry is left as it is. */
    settle(id: string, outcome: Outcome): Stored<void>
    /** An operator's word on an entry that reads as `unknown`. Gives nothing for any other entry. */
    resolve(id: string, state: "succeeded" | "failed"): Stored<Entry | undefined>
    find(id: string): Stored<Entry | undefined>
    /** The newest first. */
    list(filter: EntryFilter): Stored<ReadonlyArray<Entry>>
    readonly unknownCount: Stored<number>
  }
>()("countersign/Ledger") {}

export const isUnsettled = ({ state }: Entry): boolean => state === "dispatched" || state === "unknown"
