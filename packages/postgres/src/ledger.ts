import { type EntryFilter, type InvalidSettings, Ledger, type LedgerUnavailable } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { SqlClient } from "effect/sql/SqlClient"
import { keepErasing, makeApprovalStore } from "./approvalStore.ts"
import { claimOnce } from "./claim.ts"
import { layerDatabase } from "./database.ts"
import { migrate } from "./migrate.ts"
import { keepPruning } from "./prune.ts"
import { entryOf, firstEntry, IS_UNSETTLED, NOW, onlyRow, ROW, type Row, STATE_NOW } from "./rows.ts"
import { makeStore } from "./storage.ts"

const make = Effect.gen(function* () {
  const [sql, store] = [yield* SqlClient, yield* makeStore]
  yield* migrate
  yield* Effect.forkScoped(keepPruning(sql, store))
  yield* Effect.forkScoped(keepErasing(sql, store))

  const [now, columns, isUnsettled] = [sql.literal(NOW), sql.literal(ROW), sql.literal(IS_UNSETTLED)]
  const readsAs = (state: string) =>
    state === "dispatched" || state === "unknown"
      ? sql`${isUnsettled} and ${sql.literal(STATE_NOW)} = ${state}`
      : sql`state = ${state}`

  const conditionsOf = ({ binding, caller, tool, state, since, until }: EntryFilter) =>
    [
      binding !== undefined && sql`binding = ${binding}`,
      caller !== undefined && sql`caller = ${caller}`,
      tool !== undefined && sql`tool = ${tool}`,
      state !== undefined && readsAs(state),
      since !== undefined && sql`claimed_at >= ${new Date(since)}`,
      until !== undefined && sql`claimed_at < ${new Date(until)}`,
    ].filter((condition) => condition !== false)

  return Ledger.of({
    shared: true,
    approvals: makeApprovalStore(sql, store),
    now: store(sql<{ now: Date }>`select ${now} as now`).pipe(
      Effect.map((rows) => onlyRow(rows).now.getTime()),
    ),
    history: (intent) =>
      store(sql<Row & { now: Date; found: "unsettled" | "succeeded" | null }>`
        select * from (select ${now} as now) as clock left join (
          (select 'unsettled' as found, ${columns} from countersign_confirmations
            where intent = ${intent} and ${isUnsettled} order by sequence desc limit 1)
          union all
          (select 'succeeded', ${columns} from countersign_confirmations
            where intent = ${intent} and state = 'succeeded' order by sequence desc limit 1)
        ) as latest on true`).pipe(
        Effect.map((rows) => ({
          now: onlyRow(rows).now.getTime(),
          unsettled: firstEntry(rows.filter(({ found }) => found === "unsettled")),
          succeeded: firstEntry(rows.filter(({ found }) => found === "succeeded")),
        })),
      ),
    claim: (claim) => store(claimOnce(sql, claim)),
    settle: (id, { state, status, requestId }) =>
      store(sql`
        update countersign_confirmations
        set state = ${state}, status = ${status ?? null}, request_id = ${requestId ?? null},
          holds_intent = holds_intent and ${state === "unknown"}
        -- With "is true" the planner cannot take the index of unsettled entries, which may be mostly dead rows.
        where id = ${id} and (state = 'dispatched') is true`).pipe(Effect.asVoid),
    resolve: (id, state) =>
      store(sql<Row>`
        update countersign_confirmations set state = ${state}, holds_intent = false
        where id = ${id} and ${readsAs("unknown")} returning ${columns}`).pipe(Effect.map(firstEntry)),
    find: (id) =>
      store(sql<Row>`select ${columns} from countersign_confirmations where id = ${id}`).pipe(
        Effect.map(firstEntry),
      ),
    list: (filter) =>
      store(sql<Row>`
        select ${columns} from countersign_confirmations where ${sql.and(conditionsOf(filter))}
        order by claimed_at desc, sequence desc limit ${filter.limit}`).pipe(
        Effect.map((rows) => rows.map(entryOf)),
      ),
    unknownCount: store(sql<{ count: number }>`
      select count(*)::integer from countersign_confirmations where ${readsAs("unknown")}`).pipe(
      Effect.map((rows) => onlyRow(rows).count),
    ),
  })
})

/** The ledger in the database of any PostgreSQL client. It migrates at start, and prunes in the background. */
export const layerPostgresLedger: Layer.Layer<Ledger, InvalidSettings | LedgerUnavailable, SqlClient> =
  Layer.effect(Ledger, make)

/** The ledger with a pool of its own, which other storage can share. */
export const layerPostgres = (options: {
  readonly url: string
}): Layer.Layer<Ledger | SqlClient, InvalidSettings | LedgerUnavailable> =>
  Layer.provideMerge(Layer.fresh(layerPostgresLedger), layerDatabase(options.url))
