import { createRequire } from "node:module"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import * as Migrator from "effect/sql/Migrator"
import { SqlClient } from "effect/sql/SqlClient"
import type { SqlError } from "effect/sql/SqlError"
import manifest from "../../package.json" with { type: "json" }
import type { Now } from "../calendar.ts"
import { seed } from "./seed.ts"
import { statements } from "./tables.ts"

const EMBEDDED = "@electric-sql/pglite"

/** The package to install for the embedded database, if it is not there. Only a checkout comes with it. */
export function missingDatabase(): string | undefined {
  try {
    createRequire(import.meta.url).resolve(EMBEDDED)
    return undefined
  } catch {
    return `${EMBEDDED}@${manifest.devDependencies[EMBEDDED]}`
  }
}

export interface DatabaseOptions {
  /** A PostgreSQL server. Without one, the data lives in an embedded database until `close`. */
  readonly databaseUrl?: string | undefined
  /** Gives the embedded database's first files, which is quicker than making them. */
  readonly databaseFiles?: (() => Promise<Blob>) | undefined
}

async function driver({
  databaseUrl: url,
  databaseFiles,
}: DatabaseOptions): Promise<Layer.Layer<SqlClient, SqlError>> {
  // The embedded database lives in this process's memory: it has no socket and no file.
  if (url === undefined)
    return (await import("@effect/sql-pglite/PgliteClient")).layer({ loadDataDir: await databaseFiles?.() })
  return (await import("@effect/sql-pg/PgClient")).layer({ url: Redacted.make(url) })
}

export const layerDatabase = (options: DatabaseOptions): Layer.Layer<SqlClient, SqlError> =>
  Layer.unwrap(Effect.promise(() => driver(options)))

const createTables = Effect.flatMap(SqlClient, (sql) =>
  Effect.forEach(statements, (text) => sql.unsafe(text)),
)

/** Seeding is a migration, so a database is seeded once however often, or however many, hotels start on it. */
export const migrate = Effect.gen(function* () {
  const services = yield* Effect.context<Now>()
  const loader = Migrator.fromRecord({
    "0001_tables": createTables,
    "0002_seed": Effect.provideContext(seed, services),
  })
  yield* Migrator.make({})({ loader, table: "hotel_migrations" })
})
