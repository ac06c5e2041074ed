import type * as Effect from "effect/Effect"
import type { LedgerUnavailable } from "../errors.ts"

/** How many undecided approvals one caller may have. */
export const PENDING_PER_CALLER = 20

export interface PendingApproval {
  readonly id: string
  readonly binding: string
  /** On the ledger's clock. */
  readonly expiresAt: number
  readonly content: string
}

export interface ApprovalStatus {
  readonly msLeft: number
  readonly decision?: string | undefined
}

type Stored<A> = Effect.Effect<A, LedgerUnavailable>

/**
 * Keeps approvals while people decide. It is given contents and decisions encrypted. From its expiry on an
 * approval is not found, and soon after it is erased.
 */
export interface ApprovalStore {
  /** False, with nothing kept, when the caller has too many undecided. */
  add(approval: PendingApproval): Stored<boolean>
  status(id: string): Stored<ApprovalStatus | undefined>
  /** Nothing once it is decided. */
  content(id: string): Stored<string | undefined>
  /** One atomic write that erases the content. True for the first decision only. */
  decide(id: string, decision: string): Stored<boolean>
  remove(id: string): Stored<void>
}
