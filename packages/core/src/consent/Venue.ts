import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Caller } from "../Caller.ts"
import type { ToolRefused } from "../errors.ts"
import type { Level } from "../policy/Level.ts"
import { type Docket, needsOthers } from "./Docket.ts"

/** Where a person decides, out of the model's reach, when their client does not ask them. */
export interface Venue {
  /** How long a person has. */
  readonly lifetimeMs: number
  /** How long a rule's approvers have. Absent where nobody can prove to be one. */
  readonly approversLifetimeMs?: number | undefined
  /** Whether this caller's person can get here, and can prove who they are as well as the level needs. */
  takes(level: Level, caller: Caller): boolean
  hasPage(caller: Caller): boolean
  /** Set where inviting a person opens the page for them, and its address alone shows nothing. */
  readonly opensPage?: boolean | undefined
  /** Names the user at whose terminal `countersign approve` may decide at level `ask`. */
  readonly terminal?: string | undefined
  /**
   * Brings a filed approval to its person, unless that is done. Gives the page's address, which approves nothing
   * by itself, or nothing if they must use the terminal.
   */
  invite(id: string, level: Level, caller: Caller): Effect.Effect<string | undefined, ToolRefused>
  /** What the operator must change for it to take this caller. */
  remedy(level: Level, caller: Caller): string
}

export const lifetimeAt = (venue: Venue, asked: Pick<Docket, "approvers">): number =>
  (needsOthers(asked) && venue.approversLifetimeMs) || venue.lifetimeMs

export const NO_VENUE: Venue = {
  lifetimeMs: 0,
  takes: () => false,
  hasPage: () => false,
  invite: () => Effect.undefined,
  remedy: () => "Give this server an approval page.",
}

export const CurrentVenue: Context.Reference<Venue> = Context.Reference("countersign/Venue", {
  defaultValue: () => NO_VENUE,
})
