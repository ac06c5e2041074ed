// Events wait in the ledger until they are delivered, so they survive a restart and no call waits for a receiver.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Ledger } from "../ledger/Ledger.ts"
import type { Stored } from "../ledger/LedgerStore.ts"
import type { Safe } from "../ledger/Safe.ts"

/** How long after an event its delivery is tried. */
export const DELIVERY_MS = 24 * 3_600_000

/** It says who and which tool, and holds no target, argument or answer. */
export interface Notification {
  readonly type:
    | `approval.${"requested" | "approved" | "declined" | "withdrawn" | "expired"}`
    | "outcome.unknown"
  /** Of the approval or the entry. It has at most one event of each type. */
  readonly id: string
  /** On the ledger's clock. It is not delivered before then. */
  readonly at: number
  readonly tool: string
  readonly caller: string
  readonly tenant?: string | undefined
  readonly waitingFor?: string | undefined
  readonly approver?: string | undefined
  readonly expiresAt?: number | undefined
  /** It approves nothing by itself. */
  readonly url?: string | undefined
}

export interface Letter {
  /** Names the receiver, since servers with different ones may share a ledger. */
  readonly outbox: string
  readonly notification: Notification
  readonly tries: number
  readonly dueAt: number
}

export interface Outbox {
  readonly name: string
  /** Tells this process's courier that there is something new. */
  readonly wake: Effect.Effect<unknown>
}

/** Absent on a server that notifies nobody. */
export const CurrentOutbox: Context.Reference<Outbox | undefined> = Context.Reference<Outbox | undefined>(
  "countersign/Outbox",
  { defaultValue: () => undefined },
)

export const letterIdOf = ({ type, id }: Pick<Notification, "type" | "id">): string => `letter ${type} ${id}`

/** Posts an event, unless that has been done. */
export function post(
  { records }: Ledger["Service"],
  safe: Safe["Service"],
  outbox: string,
  notification: Notification,
): Stored<boolean> {
  const [id, { at }] = [letterIdOf(notification), notification]
  return Effect.flatMap(safe.lock<Letter>({ outbox, notification, tries: 0, dueAt: at }, id), (content) =>
    records.swap({ id, owner: outbox, content, expiresAt: at + DELIVERY_MS }, undefined),
  )
}
