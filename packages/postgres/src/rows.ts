import type { Entry, Level, State } from "@countersign/core"

/** The ledger's clock. It stands still during a statement. */
export const NOW = "date_trunc('milliseconds', statement_timestamp())"

/** Spelt as the index's own condition is, so that the planner can use it. */
export const IS_UNSETTLED = "state in ('dispatched', 'unknown')"

export const STATE_NOW = `(case when state = 'dispatched' and deadline <= ${NOW} then 'unknown' else state end)`

export const ROW = `id, binding, caller, tool, digest, intent, level, approver, ${STATE_NOW} as state,
  status, request_id, expires_at, claimed_at, deadline, blocks_until`

export interface Row extends Pick<Entry, "id" | "binding" | "caller" | "tool" | "digest" | "intent"> {
  readonly level: Level
  readonly approver: string | null
  readonly state: State
  readonly status: number | null
  readonly request_id: string | null
  readonly expires_at: Date
  readonly claimed_at: Date
  readonly deadline: Date
  readonly blocks_until: Date
}

export const entryOf = (row: Row): Entry => ({
  id: row.id,
  binding: row.binding,
  caller: row.caller,
  tool: row.tool,
  digest: row.digest,
  intent: row.intent,
  level: row.level,
  approver: row.approver ?? undefined,
  state: row.state,
  status: row.status ?? undefined,
  requestId: row.request_id ?? undefined,
  expiresAt: row.expires_at.getTime(),
  claimedAt: row.claimed_at.getTime(),
  deadline: row.deadline.getTime(),
  blocksUntil: row.blocks_until.getTime(),
})

export const firstEntry = ([row]: ReadonlyArray<Row>): Entry | undefined => row && entryOf(row)

/** For a statement that cannot give fewer than one row. */
export const onlyRow = <A>(rows: ReadonlyArray<A>): A => rows[0] as A
