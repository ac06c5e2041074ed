import type { Level } from "../policy/Level.ts"

export const STATES = ["declined", "not_sent", "dispatched", "succeeded", "failed", "unknown"] as const
export type State = (typeof STATES)[number]

/** How a step that was claimed ended. */
export interface Outcome {
  /** Only a plan can be claimed and end with nothing sent. */
  readonly state: "succeeded" | "failed" | "unknown" | "not_sent"
  readonly status?: number | undefined
  readonly requestId?: string | undefined
}

/** What is known of a step before it is claimed. */
export interface NewEntry {
  readonly id: string
  /** A hash of whose it is: the person, or the caller where no person is known. */
  readonly owner: string
  /** The caller's name. */
  readonly caller: string
  readonly tool: string
  /** A hash of the exact request. */
  readonly digest: string
  /** A hash of what the step does. It is the same for every try of this owner to do this thing. */
  readonly intent: string
  /** Absent for a write that needed no confirmation. */
  readonly level?: Level | undefined
  readonly approver?: string | undefined
  /** The base URL of the API. */
  readonly upstream?: string | undefined
  /** The entry of the plan that this is a step of. */
  readonly plan?: string | undefined
  /** For a plan, how many steps it has. */
  readonly steps?: number | undefined
  /** What a person needs to check it, encrypted. */
  readonly details?: string | undefined
}

/** One step or plan in the ledger. Times are milliseconds on the ledger's clock. */
export interface Entry extends NewEntry {
  /** A `dispatched` entry reads as `unknown` from its deadline on. */
  readonly state: State
  readonly status?: number | undefined
  readonly requestId?: string | undefined
  /** Until then its confirmation could be brought back, so the entry must be kept. */
  readonly expiresAt: number
  readonly claimedAt: number
  readonly deadline: number
  /** While `dispatched` or `unknown`, it keeps its intent from running again until this time. */
  readonly blocksUntil: number
  /** When a running plan was asked to stop. */
  readonly stoppedAt?: number | undefined
  /** Set on an entry that was `unknown` until an operator settled it. */
  readonly resolvedBy?: string | undefined
  readonly resolvedAt?: number | undefined
}

export const UNSETTLED: ReadonlyArray<State> = ["dispatched", "unknown"]

export const isUnsettled = ({ state }: Pick<Entry, "state">): boolean => UNSETTLED.includes(state)

export interface EntryFilter {
  readonly ids?: ReadonlyArray<string> | undefined
  readonly owners?: ReadonlyArray<string> | undefined
  /** Entries of these base URLs, and those that name none. */
  readonly upstreams?: ReadonlyArray<string> | undefined
  readonly caller?: string | undefined
  readonly tool?: string | undefined
  /** The steps of this plan. `null` gives the entries that are no step of one. */
  readonly plan?: string | null | undefined
  readonly state?: State | undefined
  /** Bounds on `claimedAt`: from `since`, to before `until`. */
  readonly since?: number | undefined
  readonly until?: number | undefined
  /** Only entries that are listed after the one with this id. */
  readonly after?: string | undefined
  readonly limit: number
}
