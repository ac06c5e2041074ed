import { type ApprovalStore, type LedgerUnavailable, Observers, PENDING_PER_CALLER } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { SqlClient } from "effect/sql/SqlClient"
import { NOW } from "./rows.ts"
import type { Store } from "./storage.ts"

const eraseExpired = (sql: SqlClient, store: Store): Effect.Effect<unknown, LedgerUnavailable> =>
  store(sql`delete from countersign_approvals where expires_at <= ${sql.literal(NOW)}`)

/** Any replica erases them, since the one that stored an approval may be gone. */
export const keepErasing = (sql: SqlClient, store: Store): Effect.Effect<unknown> =>
  eraseExpired(sql, store).pipe(
    Effect.catch((error) => Observers.useSync((observers) => observers.onDefect(error, "ledger"))),
    Effect.schedule(Schedule.jittered(Schedule.spaced("45 seconds"))),
  )

export function makeApprovalStore(sql: SqlClient, store: Store): ApprovalStore {
  const now = sql.literal(NOW)
  const live = (id: string) => sql`id = ${id} and expires_at > ${now}`
  return {
    add: ({ id, binding, expiresAt, content }) =>
      Effect.andThen(
        eraseExpired(sql, store),
        // Two that race for a place break the unique index, and the loser is run again.
        store(sql`
          insert into countersign_approvals (id, binding, place, expires_at, content)
          select ${id}, ${binding}, free, ${new Date(expiresAt)}, ${content}
          from generate_series(1, ${PENDING_PER_CALLER}::integer) as free
          where not exists (select from countersign_approvals where binding = ${binding} and place = free)
          order by random() limit 1 returning 1`),
      ).pipe(Effect.map((rows) => rows.length > 0)),
    status: (id) =>
      store(sql<{ now: Date; expires_at: Date; decision: string | null }>`
        select ${now} as now, expires_at, decision from countersign_approvals where ${live(id)}`).pipe(
        Effect.map(
          ([row]) =>
            row && {
              msLeft: row.expires_at.getTime() - row.now.getTime(),
              decision: row.decision ?? undefined,
            },
        ),
      ),
    content: (id) =>
      store(
        sql<{ content: string | null }>`select content from countersign_approvals where ${live(id)}`,
      ).pipe(Effect.map(([row]) => row?.content ?? undefined)),
    decide: (id, decision) =>
      store(sql`
        update countersign_approvals set decision = ${decision}, content = null, place = null
        where ${live(id)} and decision is null returning 1`).pipe(Effect.map((rows) => rows.length > 0)),
    remove: (id) => Effect.asVoid(store(sql`delete from countersign_approvals where id = ${id}`)),
  }
}
