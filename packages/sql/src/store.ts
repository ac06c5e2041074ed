import {
  type ApprovalStore,
  type KeptRecord,
  type LedgerStore,
  PENDING_PER_OWNER,
  type RecordStore,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { type Database, fromNow, literal, query, sql } from "./Database.ts"
import { makeRowStore } from "./rows.ts"

/** An undecided approval holds one of its owner's numbered places, and a unique index bounds them so. */
const PLACES = Array.from({ length: PENDING_PER_OWNER }, (_, index) => index + 1)

function makeApprovalStore(database: Database): ApprovalStore {
  const now = literal(database.now)
  const live = (id: string) => sql`id = ${id} and expires_at > ${now}`

  return {
    add: Effect.fnUntraced(function* ({ id, owner, expiresAt, content }) {
      yield* query(database, sql`delete from countersign_approvals where expires_at <= ${now}`)
      // The loser of a race for a place tries again, and a full house ends that.
      for (let tries = 0; tries <= PENDING_PER_OWNER; tries++) {
        const taken = yield* query<{ place: number | null }>(
          database,
          sql`select place from countersign_approvals where binding = ${owner}`,
        )
        const free = PLACES.filter((place) => !taken.some((one) => one.place === place))
        if (free.length === 0) break
        const added = yield* query(
          database,
          sql`insert into countersign_approvals (id, binding, place, expires_at, content)
            values (${id}, ${owner}, ${free[0]}, ${database.time(expiresAt)}, ${content})
            on conflict do nothing returning 1`,
        )
        if (added.length > 0) return true
      }
      return false
    }),
    status: (id) =>
      query<{ now: unknown; expires_at: unknown; decision: string | null }>(
        database,
        sql`select ${now} as now, expires_at, decision from countersign_approvals where ${live(id)}`,
      ).pipe(
        Effect.map(
          ([row]) =>
            row && { msLeft: Number(row.expires_at) - Number(row.now), decision: row.decision ?? undefined },
        ),
      ),
    content: (id) =>
      query<{ content: string | null }>(
        database,
        sql`select content from countersign_approvals where ${live(id)}`,
      ).pipe(Effect.map(([row]) => row?.content ?? undefined)),
    undecided: (owner) =>
      query<{ id: string }>(
        database,
        sql`select id from countersign_approvals where decision is null and expires_at > ${now}
          ${owner === undefined ? literal("") : sql`and binding = ${owner}`} order by expires_at`,
      ).pipe(Effect.map((rows) => rows.map(({ id }) => id))),
    decide: (id, decision) =>
      query(
        database,
        sql`update countersign_approvals set decision = ${decision}, content = null, place = null
          where ${live(id)} and decision is null returning 1`,
      ).pipe(Effect.map((rows) => rows.length > 0)),
    remove: (id) => Effect.asVoid(query(database, sql`delete from countersign_approvals where id = ${id}`)),
  }
}

function makeRecordStore(database: Database): RecordStore {
  const isLive = sql`expires_at > ${literal(database.now)}`
  const upsert = ({ id, owner, content }: Omit<KeptRecord, "expiresAt">, expiry: unknown) =>
    sql`insert into countersign_records (id, binding, expires_at, content)
      values (${id}, ${owner}, ${expiry}, ${content})
      on conflict (id) do update
      set binding = excluded.binding, expires_at = excluded.expires_at, content = excluded.content`
  return {
    put: (record) => Effect.asVoid(query(database, upsert(record, database.time(record.expiresAt)))),
    putFor: (record, lifetimeMs) =>
      Effect.asVoid(query(database, upsert(record, fromNow(database, lifetimeMs)))),
    swap(record, expected) {
      const { id, owner, expiresAt, content } = record
      const change =
        expected === undefined
          ? sql`${upsert(record, database.time(expiresAt))} where countersign_records.expires_at <= ${literal(database.now)}`
          : sql`update countersign_records
              set binding = ${owner}, expires_at = ${database.time(expiresAt)}, content = ${content}
              where id = ${id} and content = ${expected} and ${isLive}`
      return Effect.map(query(database, sql`${change} returning 1`), (changed) => changed.length > 0)
    },
    content: (id) =>
      query<{ content: string }>(
        database,
        sql`select content from countersign_records where id = ${id} and ${isLive}`,
      ).pipe(Effect.map(([row]) => row?.content)),
    count: (owner) =>
      query<{ count: unknown }>(
        database,
        sql`select count(*) as count from countersign_records where binding = ${owner} and ${isLive}`,
      ).pipe(Effect.map(([row]) => Number(row?.count))),
    list: (owner, limit, before) =>
      query<{ id: string; expires_at: unknown; content: string }>(
        database,
        sql`select id, expires_at, content from countersign_records where binding = ${owner} and ${isLive}
          ${before === undefined ? literal("") : sql`and expires_at < ${database.time(before)}`}
          order by expires_at desc limit ${limit}`,
      ).pipe(
        Effect.map((rows) =>
          rows.map(({ id, expires_at, content }) => ({ id, owner, expiresAt: Number(expires_at), content })),
        ),
      ),
    remove: (id) => Effect.asVoid(query(database, sql`delete from countersign_records where id = ${id}`)),
  }
}

/** A ledger's data in tables that the database's own migrations have made. */
export const makeSqlStore = (database: Database): LedgerStore => ({
  now: query<{ now: unknown }>(database, sql`select ${literal(database.now)} as now`).pipe(
    Effect.map(([row]) => Number(row?.now)),
  ),
  rows: makeRowStore(database),
  approvals: makeApprovalStore(database),
  records: makeRecordStore(database),
})
