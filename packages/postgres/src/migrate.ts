import { InvalidSettings, LedgerUnavailable, messageOf } from "@countersign/core"
import * as Effect from "effect/Effect"
import { SqlClient } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import { MIGRATIONS } from "./migrations.ts"

const START_SECONDS = 30

const currentFormat = Effect.fnUntraced(function* (sql: SqlClient) {
  const tables = yield* sql`select 1 where to_regclass('countersign_migrations') is not null`
  if (tables.length === 0) return 0
  const [latest] = yield* sql<{ format: number | null }>`
    select max(format) as format from countersign_migrations`
  const format = latest?.format ?? 0
  if (format <= MIGRATIONS.length) return format
  return yield* new InvalidSettings({
    message: `The database has ledger format ${format}, and this version of Countersign knows formats up to ${MIGRATIONS.length}. Upgrade Countersign, or use another database.`,
  })
})

const upgrade = Effect.fnUntraced(function* (sql: SqlClient) {
  // A replica that waited for the lock must see what the one before it did.
  yield* sql`set transaction isolation level read committed`
  yield* sql`select 1 from pg_advisory_xact_lock(hashtext('countersign_migrations'))`
  yield* sql`create table if not exists countersign_migrations (
    format integer primary key,
    applied_at timestamptz not null default now()
  )`
  const current = yield* currentFormat(sql)
  for (const [index, statements] of MIGRATIONS.entries()) {
    if (index < current) continue
    for (const statement of statements) yield* sql.unsafe(statement)
    yield* sql`insert into countersign_migrations (format) values (${index + 1})`
  }
})

export function startError({ reason }: SqlError): InvalidSettings | LedgerUnavailable {
  const message = `The ledger's database cannot be opened: ${messageOf(reason.cause) || reason.message}.`
  return reason.isRetryable
    ? new LedgerUnavailable({ message })
    : new InvalidSettings({ message: `${message} Check the database URL and the rights of its role.` })
}

/** On a database that is up to date it only reads, so it takes no lock and needs no right to create tables. */
export const migrate: Effect.Effect<void, InvalidSettings | LedgerUnavailable, SqlClient> = Effect.gen(
  function* () {
    const sql = yield* SqlClient
    if ((yield* currentFormat(sql)) < MIGRATIONS.length) yield* sql.withTransaction(upgrade(sql))
  },
).pipe(
  Effect.catchTag("SqlError", (error) => Effect.fail(startError(error))),
  Effect.timeoutOrElse({
    duration: `${START_SECONDS} seconds`,
    orElse: () =>
      Effect.fail(
        new LedgerUnavailable({
          message: `The ledger's database was not ready in ${START_SECONDS} seconds.`,
        }),
      ),
  }),
)
