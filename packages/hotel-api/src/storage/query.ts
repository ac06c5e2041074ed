import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { SqlClient } from "effect/sql/SqlClient"
import type { Fragment, Statement } from "effect/sql/Statement"

// No handler can recover from a database failure, so each is a defect, and answers 500.
export const execute = <Row extends object>(
  statement: (sql: SqlClient) => Statement<Row>,
): Effect.Effect<ReadonlyArray<Row>, never, SqlClient> => Effect.orDie(Effect.flatMap(SqlClient, statement))

/** Rows travel as JSON, so that both drivers give dates as text and sums as numbers. */
export const select = <Row>(
  schema: Schema.Decoder<Row>,
  query: (sql: SqlClient) => Fragment,
): Effect.Effect<ReadonlyArray<Row>, never, SqlClient> =>
  execute((sql) => sql<{ json: unknown }>`select to_jsonb(found) as json from (${query(sql)}) found`).pipe(
    Effect.map((rows) => rows.map(({ json }) => Schema.decodeUnknownSync(schema)(json))),
  )

export const insert = (table: string, row: Record<string, unknown>): Effect.Effect<void, never, SqlClient> =>
  Effect.asVoid(execute((sql) => sql`insert into ${sql(table)} ${sql.insert(row)}`))

/** Changes a row and moves its version, and so its ETag, on. */
export const revise = (
  table: "guests" | "units" | "reservation_rooms",
  id: string,
  changes: Record<string, unknown>,
): Effect.Effect<void, never, SqlClient> =>
  Effect.asVoid(
    execute((sql) => {
      const assignments = Object.entries(changes).map(([column, value]) => sql`${sql(column)} = ${value}`)
      return sql`update ${sql(table)} set ${sql.csv([...assignments, "version = version + 1"])} where id = ${id}`
    }),
  )
