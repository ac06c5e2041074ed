import { randomBytes } from "node:crypto"
import { Effect } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { layerDatabase } from "../src/index.ts"

/** A role that can create databases. */
export const SERVER_URL = process.env.TEST_DATABASE_URL ?? ""
/** PgBouncer in transaction mode, which passes every database name (`*`) on to that server. */
export const PGBOUNCER_URL = process.env.TEST_PGBOUNCER_URL ?? ""

export const execute = (url: string, statement: string) =>
  Effect.runPromise(
    Effect.provide(
      Effect.flatMap(SqlClient, (sql) => sql.unsafe(statement)),
      layerDatabase(url),
    ),
  )

/** An empty database, reached through the same address as `server`. */
export async function freshDatabase(server: string, isolation = "read committed") {
  const name = `countersign_test_${randomBytes(6).toString("hex")}`
  await execute(server, `create database ${name}`)
  await execute(server, `alter database ${name} set default_transaction_isolation = '${isolation}'`)
  const url = new URL(server)
  url.pathname = name
  const drop = async () => {
    await execute(server, `drop database ${name} with (force)`)
  }
  return { url: url.href, drop }
}
