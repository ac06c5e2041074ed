// What is kept of an approval beside its preview: whose it is, who may decide it, and how to take its call up again.
import { hash } from "node:crypto"
import type { Person } from "../Caller.ts"
import type { JsonObject } from "../json.ts"
import type { NewEntry } from "../ledger/Entry.ts"
import type { Approvers, Claim } from "../policy/Approvers.ts"
import type { Level } from "../policy/Level.ts"
import type { Sealed } from "./Challenge.ts"

export const DOCKET_LIFETIME_MS = 30 * 24 * 3_600_000

/** It outlives the decision, and holds no argument. */
export interface Docket {
  /** The challenge's. */
  readonly id: string
  readonly level: Level
  readonly askedAt: number
  readonly expiresAt: number
  /** The entry that a decline makes, which also says whose call this is. */
  readonly entry: NewEntry
  readonly person?: Person | undefined
  readonly resource?: string | undefined
  /** Each must be met by someone who is not the caller. With none, the caller decides. */
  readonly approvers?: ReadonlyArray<Approvers> | undefined
  /** What it does and who asks, as a person would say it. */
  readonly action: string
  readonly asker: string
}

/** A call as it was made, until its approval expires. */
export interface WaitingCall {
  /** The challenge's. */
  readonly id: string
  readonly sealed: Sealed
  readonly args: JsonObject
  readonly token: string
}

export const needsOthers = ({ approvers = [] }: Pick<Docket, "approvers">): boolean => approvers.length > 0

/** The ids of the safe's records. */
export const RECORDS = {
  docket: (id: string): string => `docket ${id}`,
  inTray: (id: string, tray: string): string => `docket ${id} ${tray}`,
  call: (entryId: string): string => `call ${entryId}`,
  latest: ({ binding, tool, digest }: Sealed): string =>
    `latest ${hash("sha256", JSON.stringify([binding, tool, digest]))}`,
  signature: (id: string, rule: number): string => `signature ${id} ${rule}`,
}

/** The people of one tenant at one resource. */
export interface Realm {
  readonly resource: string | undefined
  readonly tenant: string | undefined
}

export const realmOf = ({ resource, person }: Docket): Realm => ({ resource, tenant: person?.tenant })

const keyOf = ({ resource, tenant }: Realm, claim?: Claim) =>
  hash("sha256", JSON.stringify([resource, tenant?.toLowerCase(), claim]))

/** The names under which the safe lists dockets. */
export const TRAYS = {
  askedBy: (owner: string): string => `asked by ${owner}`,
  waitingIn: (realm: Realm): string => `waiting in ${keyOf(realm)}`,
  decidedBy: (realm: Realm, claim: Claim): string => `decided by ${keyOf(realm, claim)}`,
}
