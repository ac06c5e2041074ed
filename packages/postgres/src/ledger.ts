import { type InvalidSettings, Ledger, type LedgerUnavailable, makeLedger } from "@countersign/core"
import { keepPruning, makeSqlStore } from "@countersign/sql"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { SqlClient } from "effect/sql/SqlClient"
import { layerDatabase } from "./database.ts"
import { migrate } from "./migrate.ts"
import { makeDatabase } from "./statements.ts"
import type { TlsDefaults } from "./tls.ts"

const make = Effect.gen(function* () {
  const database = yield* makeDatabase
  yield* migrate
  yield* Effect.forkScoped(keepPruning(database))
  return makeLedger(makeSqlStore(database), { kind: "replicas" })
})

/** The ledger in the database of any PostgreSQL client. It migrates at start, and prunes in the background. */
export const layerPostgresLedger: Layer.Layer<Ledger, InvalidSettings | LedgerUnavailable, SqlClient> =
  Layer.effect(Ledger, make)

/** The ledger with a pool of its own, which other storage can share. */
export const layerPostgres = (options: {
  readonly url: string
  readonly tls?: TlsDefaults | undefined
}): Layer.Layer<Ledger | SqlClient, InvalidSettings | LedgerUnavailable> =>
  Layer.provideMerge(Layer.fresh(layerPostgresLedger), layerDatabase(options.url, options.tls))
