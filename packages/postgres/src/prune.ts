import { type LedgerUnavailable, Observers } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type { SqlClient } from "effect/sql/SqlClient"
import { IS_UNSETTLED } from "./rows.ts"
import type { Store } from "./storage.ts"

const RETENTION_DAYS = 90
export const BATCH_ROWS = 1000

/** Deletes one batch of old settled entries, and gives its size. Replicas pass over each other's rows. */
export const pruneBatch = (sql: SqlClient, store: Store): Effect.Effect<number, LedgerUnavailable> =>
  store(sql`
    delete from countersign_confirmations where id = any (array(
      select id from countersign_confirmations
      where claimed_at < now() - make_interval(days => ${RETENTION_DAYS})
        and expires_at < now() - interval '1 day'
        and not ${sql.literal(IS_UNSETTLED)}
      order by claimed_at limit ${BATCH_ROWS} for update skip locked
    )) returning 1`).pipe(Effect.map((rows) => rows.length))

/** Prunes every ten minutes or so, first after such a wait, so that a short-lived process deletes nothing. */
export const keepPruning = (sql: SqlClient, store: Store): Effect.Effect<unknown> =>
  pruneBatch(sql, store).pipe(
    Effect.repeat({ while: (pruned) => pruned === BATCH_ROWS, schedule: Schedule.spaced("200 millis") }),
    Effect.catch((error) => Observers.useSync((observers) => observers.onDefect(error, "ledger"))),
    Effect.schedule(Schedule.jittered(Schedule.spaced("10 minutes"))),
  )
