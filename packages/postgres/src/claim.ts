import type { Claim, Verdict } from "@countersign/core"
import * as Effect from "effect/Effect"
import type { SqlClient } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import { entryOf, NOW, onlyRow, ROW, type Row } from "./rows.ts"

/**
 * One statement, so one round trip and no open transaction. What it reads may be stale, but it cannot win
 * wrongly: the insert then breaks a unique index, which undoes all of it under any isolation level.
 */
export function claimOnce(sql: SqlClient, claim: Claim): Effect.Effect<Verdict, SqlError> {
  const { id, binding, caller, tool, digest, intent, level, approver, state, runMs, blockMs, lifts } = claim
  const [now, columns] = [sql.literal(NOW), sql.literal(ROW)]
  const after = (ms: number) => sql`${now} + ${ms}::float8 * interval '1 millisecond'`
  const expiresAt = sql`${new Date(claim.expiresAt)}::timestamptz`
  const dispatches = state === "dispatched"

  const statement = sql<Row & { readonly kind: Verdict["kind"] }>`
    with used as (
      select ${columns} from countersign_confirmations where id = ${id}
    ), holder as (
      select ${columns} from countersign_confirmations where ${dispatches} and intent = ${intent} and holds_intent
    ), verdict as (
      select case
        when exists (select from used) then 'used'
        when ${expiresAt} <= ${now} then 'expired'
        when exists (
          select from holder where blocks_until > ${now} and not (state = 'unknown' and id = ${lifts ?? ""})
        ) then 'blocked'
        else 'won'
      end as kind
    ), released as (
      update countersign_confirmations set holds_intent = false, blocks_until = least(blocks_until, ${now})
      where id = (select id from holder, verdict where kind = 'won')
      returning id
    ), claimed as (
      insert into countersign_confirmations (
        id, binding, caller, tool, digest, intent, level, approver, state,
        expires_at, claimed_at, deadline, blocks_until, holds_intent
      )
      select ${id}, ${binding}, ${caller}, ${tool}, ${digest}, ${intent}, ${level}, ${approver ?? null}, ${state},
        ${expiresAt}, ${now}, ${after(runMs)}, ${after(runMs + blockMs)}, ${dispatches}
      -- Counting makes the release come before the insert.
      from verdict where kind = 'won' and (select count(*) from released) >= 0
    )
    select *,
      -- A claim that a crash of the server could undo would let its challenge be won again.
      case when current_setting('synchronous_commit') = 'off' then set_config('synchronous_commit', 'on', true) end
    from verdict left join (
      select 'used' as kind, * from used union all select 'blocked', * from holder
    ) as entry using (kind)`

  return Effect.map(statement, (rows) => {
    const { kind, ...row } = onlyRow(rows)
    return kind === "used" || kind === "blocked" ? { kind, entry: entryOf(row) } : { kind }
  })
}
