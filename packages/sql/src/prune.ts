import { type LedgerUnavailable, Observers, UNSETTLED } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { type Database, type Fragment, literal, query, sql } from "./Database.ts"
import { isIn } from "./rows.ts"
import { makeSqlStore } from "./store.ts"

const DAY_MS = 86_400_000
const RETENTION_MS = 90 * DAY_MS
const PAUSE_MS_PER_ROW = 0.2

/** Deletes a batch of what has expired and of old settled entries, and says whether more may remain. */
export const prune = Effect.fnUntraced(function* (
  database: Database,
): Effect.fn.Return<boolean, LedgerUnavailable> {
  const now = yield* makeSqlStore(database).now
  const before = (ms: number) => database.time(now - ms)
  const stale: Record<string, Fragment> = {
    countersign_approvals: sql`expires_at <= ${before(0)}`,
    countersign_records: sql`expires_at <= ${before(0)}`,
    countersign_confirmations: sql`claimed_at < ${before(RETENTION_MS)} and expires_at < ${before(DAY_MS)}
      and not ${isIn(UNSETTLED)}`,
  }
  const batches = yield* Effect.forEach(Object.entries(stale), ([table, condition]) =>
    query(
      database,
      sql`delete from ${literal(table)} where id in (
        select id from ${literal(table)} where ${condition} limit ${database.prunedAtOnce}
      ) returning 1`,
    ),
  )
  return batches.some((deleted) => deleted.length === database.prunedAtOnce)
})

export const pruneAll = (database: Database): Effect.Effect<unknown, LedgerUnavailable> =>
  Effect.repeat(prune(database), {
    while: (hasMore) => hasMore,
    schedule: Schedule.spaced(PAUSE_MS_PER_ROW * database.prunedAtOnce),
  })

/** Every process prunes, since the one that stored a thing may be gone. The first time is after a wait. */
export const keepPruning = (database: Database): Effect.Effect<unknown> =>
  pruneAll(database).pipe(
    Effect.catch((error) => Observers.useSync((observers) => observers.onDefect(error, "ledger"))),
    Effect.schedule(Schedule.jittered(Schedule.spaced("45 seconds"))),
  )
