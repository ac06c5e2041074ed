import { Ledger } from "@countersign/core"
import { type Database, makeSqlStore, prune } from "@countersign/sql"
import * as PgliteClient from "@effect/sql-pglite/PgliteClient"
import { Effect, Layer, ManagedRuntime } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { beforeAll, describe, expect, test } from "vitest"
import { emptyPostgres } from "../../../scripts/emptyPostgres.ts"
import { approvalStoreContract, pendingOf } from "../../core/test/support/approvalStoreContract.ts"
import { shiftedTimeline } from "../../core/test/support/harness.ts"
import { claimOf, ledgerContract } from "../../core/test/support/ledgerContract.ts"
import { checkModel } from "../../core/test/support/model.ts"
import { layerPostgres, layerPostgresLedger } from "../src/index.ts"
import { makeDatabase } from "../src/statements.ts"
import { freshDatabase, PGBOUNCER_URL, SERVER_URL } from "./databases.ts"
import { readFileSync } from "node:fs"

const layerEmbedded = Layer.unwrap(
  Effect.promise(async () => PgliteClient.layer({ loadDataDir: await emptyPostgres() })),
)

describe.each([
  { name: "embedded" },
  { name: "a server", server: SERVER_URL },
  { name: "a server, repeatable read", server: SERVER_URL, isolation: "repeatable read" },
  { name: "a server, serializable", server: SERVER_URL, isolation: "serializable" },
  { name: "PgBouncer", server: PGBOUNCER_URL },
])("$name", ({ server, isolation }) => {
  describe.skipIf(server === "")("ledger", () => {
    let ledger: Ledger["Service"]
    let sql: SqlClient
    const reopen = () =>
      Effect.provide(
        Ledger.use((opened) => opened.list({ limit: 10 })),
        layerPostgresLedger,
      ).pipe(Effect.provideService(SqlClient, sql))

    beforeAll(async () => {
      const database = server ? await freshDatabase(server, isolation) : undefined
      const layer: Layer.Layer<Ledger | SqlClient, unknown> = database
        ? layerPostgres(database)
        : Layer.provideMerge(layerPostgresLedger, layerEmbedded)
      const runtime = ManagedRuntime.make(layer)
      ;[ledger, sql] = await runtime.runPromise(Effect.all([Ledger, SqlClient]))
      return async () => {
        await runtime.dispose()
        await database?.drop()
      }
    })

    ledgerContract(() => ledger)
    approvalStoreContract(() => ledger.approvals)

    test("no row keeps the content of an approval that is decided or has expired", () =>
      Effect.gen(function* () {
        const decided = pendingOf({ content: "erased" })
        yield* ledger.approvals.add(pendingOf({ content: "erased", expiresAt: 0 }))
        yield* ledger.approvals.add(decided)
        yield* ledger.approvals.decide(decided.id, "yes")
        expect(yield* sql`select id from countersign_approvals where content = 'erased'`).toEqual([])
      }).pipe(Effect.runPromise))

    test("no random history breaks the promise", async () => {
      const check = (database: Database) =>
        Effect.promise(() => checkModel(shiftedTimeline(makeSqlStore(database)), 8))
      const checked = Effect.flatMap(makeDatabase, check).pipe(
        Effect.provideService(SqlClient, sql),
        Effect.scoped,
      )
      expect(await Effect.runPromise(checked)).toBeGreaterThan(8)
    })

    test("prunes in batches, and only old settled entries whose challenge is over", () =>
      Effect.gen(function* () {
        yield* sql`delete from countersign_confirmations`
        const insert = (kind: string, state: string, count: number, claimed: string, expires: string) => sql`
          insert into countersign_confirmations (id, binding, caller, tool, digest, intent, level, state,
            expires_at, claimed_at, deadline, blocks_until, holds_intent)
          select ${kind}::text || n, '', '', '', '', '', 'ask', ${state},
            now() + ${expires}::text::interval, now() + ${claimed}::text::interval, now(), now(), false
          from generate_series(1, ${count}::integer) as n`
        yield* insert("old", "succeeded", 1005, "-1 year", "-1 year")
        yield* insert("unknown", "unknown", 1, "-1 year", "-1 year")
        yield* insert("dispatched", "dispatched", 1, "-1 year", "-1 year")
        yield* insert("valid", "declined", 1, "-1 year", "1 minute")
        yield* insert("recent", "failed", 1, "-1 month", "-1 month")
        const batch = prune(yield* Effect.provideService(makeDatabase, SqlClient, sql))
        expect([yield* batch, yield* batch]).toEqual([true, false])
        const kept = yield* ledger.list({ limit: 10 })
        expect(kept.map(({ id }) => id).toSorted()).toEqual(["dispatched1", "recent1", "unknown1", "valid1"])
      }).pipe(Effect.scoped, Effect.runPromise))

    test("opens a ledger of format 1 whole, and refuses a format from the future", () =>
      Effect.gen(function* () {
        yield* sql`drop schema public cascade`
        yield* sql`create schema public`
        const dump = readFileSync(new URL("fixtures/format-1.sql", import.meta.url), "utf8")
        for (const statement of dump.split(";\n").filter((text) => text.trim())) yield* sql.unsafe(statement)
        const claimedAt = Date.parse("2027-01-01T00:00:00Z")
        const stored = (id: string, state: string, status?: number) => ({
          id,
          state,
          status,
          requestId: status && `request-${id}`,
          owner: "binding",
          caller: "Caller 1",
          approver: "Approver 1",
          tool: "delete_room",
          digest: "digest",
          intent: `intent-${id}`,
          level: "approval",
          claimedAt,
          expiresAt: claimedAt + 600_000,
          deadline: Date.parse("2999-01-01T00:00:00Z"),
          blocksUntil: Date.parse("2999-01-01T01:00:00Z"),
        })
        expect(yield* reopen()).toEqual([
          stored("5", "unknown", 503),
          stored("4", "failed", 409),
          stored("3", "succeeded", 204),
          stored("2", "dispatched"),
          stored("1", "declined"),
        ])
        expect(yield* ledger.approvals.content("6")).toBe("content")
        expect((yield* ledger.approvals.status("1"))?.decision).toBe("decision")
        expect((yield* ledger.claim(claimOf({ intent: "intent-5" }))).kind).toBe("blocked")
        expect((yield* ledger.claim(claimOf({ intent: "intent-3" }))).kind).toBe("won")

        yield* sql`insert into countersign_migrations (format) values (999)`
        expect(yield* Effect.flip(reopen())).toMatchObject({
          _tag: "InvalidSettings",
          message: expect.stringContaining("format 999"),
        })
      }).pipe(Effect.runPromise))
  })
})
