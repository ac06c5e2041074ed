import { randomUUID } from "node:crypto"
import type { Precondition } from "../plan/Precondition.ts"
import type { Level } from "../policy/Level.ts"

export const CHALLENGE_LIFETIME_MS = 600_000

/** Where the yes comes from: the model's repeat, the client's question, or a decision at the desk. */
export type Channel = "token" | "form" | "desk"

/** What is handed out with a preview, and must come back for the plan to run. */
export interface Challenge {
  /** Random, and begins with the id of the entry that will use it up. */
  readonly id: string
  readonly level: Level
  readonly channel: Channel
  /** On the ledger's clock. */
  readonly expiresAt: number
  /** One for each step. Absent when they are too many to carry, and are kept in the safe. */
  readonly preconditions?: ReadonlyArray<Precondition> | undefined
}

/** What a challenge is for. The seal covers it but does not carry it. */
export interface Sealed {
  readonly binding: string
  readonly tool: string
  readonly digest: string
}

export const ID_LENGTH = 32

export const newId = (): string => randomUUID().replaceAll("-", "")

export const isId = (text: string): boolean => /^[\da-f]{32}$/.test(text)

export const entryIdOf = (challengeId: string): string => challengeId.slice(0, ID_LENGTH)
