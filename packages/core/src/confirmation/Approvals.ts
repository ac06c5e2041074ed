import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Caller } from "../Caller.ts"
import type { LedgerUnavailable, ToolRefused } from "../errors.ts"
import type { Preview } from "../preview/Preview.ts"
import type { Challenge, Subject } from "./Challenge.ts"

export interface ApprovalRequest {
  readonly challenge: Challenge
  readonly subject: Subject
  readonly intent: string
  readonly caller: Caller
  readonly preview: Preview
}

export type Decided =
  | { readonly kind: "approved"; readonly by: string }
  | { readonly kind: "declined"; readonly by: string; readonly reason?: string | undefined }

export type Decision = Decided | { readonly kind: "pending" } | { readonly kind: "expired" }

/** A place out of the model's reach where a person decides on a call. */
export interface Approvals {
  /** How long a person has. */
  readonly lifetimeMs: number
  /** Whether this caller has a person who can get to the page. */
  reaches(caller: Caller): boolean
  /** Safe to show to the model: it approves nothing by itself. */
  urlOf(id: string, caller: Caller): Effect.Effect<string>
  request(request: ApprovalRequest): Effect.Effect<void, ToolRefused | LedgerUnavailable>
  /** Waits up to `waitMs` for the person. */
  decision(id: string, waitMs: number): Effect.Effect<Decision, LedgerUnavailable>
  /** Takes the page down, and erases what it showed. */
  withdraw(id: string): Effect.Effect<void, LedgerUnavailable>
}

/** Absent on a server that has no page to offer. */
export const Approvals: Context.Reference<Approvals | undefined> = Context.Reference<Approvals | undefined>(
  "countersign/Approvals",
  { defaultValue: () => undefined },
)
