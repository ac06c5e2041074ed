import { type Row, type RowFilter, type RowStore, type State, UNSETTLED } from "@countersign/core"
import * as Effect from "effect/Effect"
import { type Database, type Fragment, fromNow, joined, literal, query, sql } from "./Database.ts"

const COLUMNS = {
  id: "id",
  owner: "binding",
  caller: "caller",
  tool: "tool",
  digest: "digest",
  intent: "intent",
  level: "level",
  approver: "approver",
  upstream: "upstream",
  plan: "plan",
  steps: "steps",
  details: "details",
  state: "state",
  status: "status",
  requestId: "request_id",
  expiresAt: "expires_at",
  claimedAt: "claimed_at",
  deadline: "deadline",
  blocksUntil: "blocks_until",
  stoppedAt: "stopped_at",
  resolvedBy: "resolved_by",
  resolvedAt: "resolved_at",
  turn: "turn",
  attempt: "attempt",
} satisfies Record<keyof Row, string>

const FIELDS = Object.keys(COLUMNS) as ReadonlyArray<keyof Row>
const TIMES: ReadonlySet<keyof Row> = new Set([
  "expiresAt",
  "claimedAt",
  "deadline",
  "blocksUntil",
  "stoppedAt",
  "resolvedAt",
] as const)
const ALL_COLUMNS = literal(Object.values(COLUMNS).join(", "))
const FORMER = "former_"

type Columns = Readonly<Record<string, unknown>>

function rowOf(columns: Columns): Row {
  const present = FIELDS.filter((field) => columns[COLUMNS[field]] !== null)
  const valueOf = (field: keyof Row) =>
    (TIMES.has(field) ? Number : (value: unknown) => value)(columns[COLUMNS[field]])
  return Object.fromEntries(present.map((field) => [field, valueOf(field)])) as unknown as Row
}

/** Spelt as the indexes' own conditions are, so that a planner can use them. */
export const isIn = (states: ReadonlyArray<State>): Fragment =>
  literal(states.length === 1 ? `state = '${states[0]}'` : `state in ('${states.join("', '")}')`)

export function makeRowStore(database: Database): RowStore {
  const run = (fragment: Fragment) => query<Columns>(database, fragment)
  const changes = (fragment: Fragment) => Effect.map(run(fragment), (changed) => changed.length > 0)

  function valueOf(row: Partial<Row>, field: keyof Row): unknown {
    const value = row[field]
    return TIMES.has(field) && typeof value === "number" ? database.time(value) : value
  }

  const last = (name: string, condition: Fragment, order: "sequence" | "turn") => sql`
    select * from (
      select ${literal(`'${name}'`)} as found, ${ALL_COLUMNS} from countersign_confirmations
      where ${condition} order by ${literal(order)} desc limit 1
    ) as ${literal(name)}`

  const trail = (intent: string, prefix = "") => [
    last(`${prefix}latest`, sql`intent = ${intent} and turn is not null`, "turn"),
    last(`${prefix}unsettled`, sql`intent = ${intent} and ${isIn(UNSETTLED)}`, "sequence"),
    last(`${prefix}succeeded`, sql`intent = ${intent} and ${isIn(["succeeded"])}`, "sequence"),
  ]

  /** `computed` has the fields whose values are SQL. */
  const insert = (row: Partial<Row>, computed: { [Field in keyof Row]?: Fragment }, condition: Fragment) =>
    changes(sql`
      insert into countersign_confirmations (${ALL_COLUMNS})
      select ${joined(FIELDS.map((field) => computed[field] ?? valueOf(row, field)))} where ${condition}
      on conflict do nothing returning ${literal(database.durably)}`)

  function conditionsOf({
    ids,
    owners,
    upstreams,
    caller,
    tool,
    plan,
    states,
    since,
    until,
    after,
  }: RowFilter) {
    const onlyUnsettled = states?.every((state) => UNSETTLED.includes(state))
    return [
      literal("true"),
      ids && sql`id in (${joined(ids)})`,
      owners && sql`binding in (${joined(owners)})`,
      upstreams && sql`coalesce(upstream, '') in (${joined(["", ...upstreams])})`,
      caller !== undefined && sql`caller = ${caller}`,
      tool !== undefined && sql`tool = ${tool}`,
      plan !== undefined && (plan === null ? sql`plan is null` : sql`plan = ${plan}`),
      states && isIn(states),
      onlyUnsettled && isIn(UNSETTLED),
      since !== undefined && sql`claimed_at >= ${database.time(since)}`,
      until !== undefined && sql`claimed_at < ${database.time(until)}`,
      after !== undefined &&
        sql`(claimed_at, sequence) < (select claimed_at, sequence from countersign_confirmations where id = ${after})`,
    ].filter(Boolean)
  }

  return {
    sight(id, intent, formerIntent) {
      const rows = [
        last("used", sql`id = ${id}`, "sequence"),
        ...trail(intent),
        ...(formerIntent === undefined ? [] : trail(formerIntent, FORMER)),
      ]
      const statement = sql`
        select * from (select ${literal(database.now)} as now) as clock
        left join (${joined(rows, " union all ")}) as sighted on true`
      return Effect.map(run(statement), (sighted) => {
        const found = (name: string) => sighted.filter((one) => one.found === name).map(rowOf)[0]
        const trailOf = (prefix = "") => ({
          latest: found(`${prefix}latest`),
          unsettled: found(`${prefix}unsettled`),
          succeeded: found(`${prefix}succeeded`),
        })
        const former = formerIntent === undefined ? undefined : trailOf(FORMER)
        return { now: Number(sighted[0]?.now), used: found("used"), former, ...trailOf() }
      })
    },
    insert: (row) => insert(row, {}, literal("true")),
    insertFirst({ runMs, blockMs, ...row }) {
      const { intent, expiresAt } = row
      const now = literal(database.now)
      const times = {
        expiresAt: expiresAt === undefined ? now : undefined,
        claimedAt: now,
        deadline: fromNow(database, runMs),
        blocksUntil: fromNow(database, runMs + blockMs),
      }
      const conditions = [
        sql`not exists (${joined(trail(intent), " union all ")})`,
        ...(expiresAt === undefined ? [] : [sql`${now} < ${database.time(expiresAt)}`]),
      ]
      return insert({ ...row, turn: 1 }, times, joined(conditions, " and "))
    },
    update(id, states, change) {
      const fields = FIELDS.filter((field) => field in change)
      const assignments = fields.map((field) => sql`${literal(COLUMNS[field])} = ${valueOf(change, field)}`)
      // With "is true" a planner cannot take the index of unsettled rows, which may be mostly dead ones.
      return changes(sql`
        update countersign_confirmations set ${joined(assignments)}
        where id = ${id} and (${isIn(states)}) is true returning 1`)
    },
    retract: (id, attempt) =>
      Effect.asVoid(
        run(sql`delete from countersign_confirmations where id = ${id} and attempt = ${attempt}`),
      ),
    list: (filter) =>
      run(sql`
        select ${ALL_COLUMNS} from countersign_confirmations where ${joined(conditionsOf(filter), " and ")}
        order by claimed_at desc, sequence desc limit ${filter.limit}`).pipe(
        Effect.map((rows) => rows.map(rowOf)),
      ),
    count: (state) =>
      run(sql`
        select count(*) as count from countersign_confirmations
        where ${joined(conditionsOf({ states: [state], limit: 1 }), " and ")}`).pipe(
        Effect.map(([row]) => Number(row?.count)),
      ),
  }
}
