import {
  Desk,
  type DetailedEntry,
  type Entry,
  type EntryFilter,
  type Filed,
  headlineOf,
  isoTime,
  isUnsettled,
  Ledger,
  type LedgerUnavailable,
  parseTime,
  resolveEntry,
  Safe,
  STATES,
  stepEntriesOf,
  TIME_FORMS,
  titleOf,
  withDetails,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Invocation } from "../Command.ts"
import { type Cells as Shown, csvOf } from "../csv.ts"
import { localUser } from "../settings/ledgerOptions.ts"
import type { Given } from "../settings/parse.ts"
import { withStorage } from "../storage.ts"
import { print, table } from "../terminal.ts"
import { UsageError } from "../UsageError.ts"

type Failure = UsageError | LedgerUnavailable
type Storage = Ledger | Safe | Desk

const EXPORTED_AT_ONCE = 1000
const COLUMNS =
  "id claimed_at state tool action method path api caller caller_name level approver rule plan steps status request_id because digest expires_at blocks_until was resolved_by resolved_at".split(
    " ",
  )

function timeOf(flag: string, given: Given, now: number): number | undefined {
  const text = given[flag]
  const time = typeof text === "string" ? parseTime(text, now) : undefined
  if (text !== undefined && time === undefined) throw new UsageError(`--${flag} needs ${TIME_FORMS}.`)
  return time
}

const filterOf = (given: Given, now: number): EntryFilter => ({
  caller: typeof given.caller === "string" ? given.caller : undefined,
  tool: typeof given.tool === "string" ? given.tool : undefined,
  state: STATES.find((state) => state === given.state),
  since: timeOf("since", given, now),
  until: timeOf("until", given, now),
  limit: Number(given.limit ?? 50),
})

const shownEntry = (entry: DetailedEntry): Shown => ({
  id: entry.id,
  state: entry.state,
  tool: entry.tool,
  action: entry.action,
  method: entry.method,
  path: entry.path,
  api: entry.upstream,
  caller: entry.caller,
  caller_name: entry.callerLabel,
  level: entry.level,
  approver: entry.approver,
  rule: entry.rule,
  plan: entry.plan,
  steps: entry.steps,
  status: entry.status,
  request_id: entry.requestId,
  because: entry.stopped?.message,
  digest: entry.digest,
  claimed_at: isoTime(entry.claimedAt),
  blocks_until: isUnsettled(entry) ? isoTime(entry.blocksUntil) : undefined,
  was: entry.resolvedAt === undefined ? undefined : "unknown",
  resolved_by: entry.resolvedBy,
  resolved_at: entry.resolvedAt === undefined ? undefined : isoTime(entry.resolvedAt),
})

const shownPending = ({ entry, preview, level, expiresAt }: Filed): Shown => {
  const [method, path] = preview.call?.request?.split(" ") ?? []
  const { id, tool, caller, upstream: api } = entry
  return {
    id,
    state: "pending",
    tool,
    action: titleOf(preview),
    method,
    path,
    api,
    caller,
    caller_name: preview.caller,
    level,
    expires_at: isoTime(expiresAt),
  }
}

const shown = (entry: Entry) => Safe.use((safe) => Effect.map(withDetails(entry, safe), shownEntry))

const pendingFor = Effect.fnUntraced(function* (filter: EntryFilter) {
  const waiting = filter.state || filter.until ? [] : yield* (yield* Desk).pending()
  return waiting
    .filter(({ entry }) =>
      (["caller", "tool"] as const).every((key) => (filter[key] ?? entry[key]) === entry[key]),
    )
    .map(shownPending)
    .reverse()
})

const list = Effect.fnUntraced(function* (given: Given) {
  const ledger = yield* Ledger
  const filter = filterOf(given, yield* ledger.now)
  const entries = given.state === "pending" ? [] : yield* ledger.list(filter)
  return [...(yield* pendingFor(filter)), ...(yield* Effect.forEach(entries, shown))].slice(0, filter.limit)
})

/** A page at a time, so that a ledger of any size fits in memory. */
const exportList = Effect.fnUntraced(function* (given: Given) {
  const ledger = yield* Ledger
  const filter = filterOf(given, yield* ledger.now)
  let left = Number(given.limit ?? Infinity)
  const write = (rows: ReadonlyArray<Shown>, isFirst: boolean) => {
    const text =
      given.format === "csv"
        ? csvOf(rows, COLUMNS, isFirst)
        : rows.map((row) => `${JSON.stringify(row)}\n`).join("")
    left -= rows.length
    return Effect.promise(() => new Promise((written) => process.stdout.write(text, written)))
  }
  yield* write((yield* pendingFor(filter)).slice(0, left), true)
  for (let after: string | undefined; given.state !== "pending" && left > 0;) {
    const entries = yield* ledger.list({ ...filter, after, limit: Math.min(left, EXPORTED_AT_ONCE) })
    if (entries.length === 0) return
    after = entries.at(-1)?.id
    yield* write(yield* Effect.forEach(entries, shown), false)
  }
})

/** One entry, with the steps within it if it is a plan. */
interface Opened {
  readonly fields: Shown
  readonly steps: ReadonlyArray<Shown>
}

/** A step that was never begun has no entry, and is known by what its plan recorded. */
const stepsOf = Effect.fnUntraced(function* ({ id, state, planned = [] }: DetailedEntry) {
  const begun = yield* stepEntriesOf(id, yield* Ledger, yield* Safe)
  const others = planned.map((action, index) => ({
    step: index + 1,
    state: state === "dispatched" ? "to_come" : "not_sent",
    action,
  }))
  return [
    ...begun.map((entry, index) => ({ step: entry.number ?? index + 1, ...shownEntry(entry) })),
    ...others.slice(begun.length),
  ]
})

const show = Effect.fnUntraced(function* (id: string): Effect.fn.Return<Opened, Failure, Storage> {
  const found = yield* (yield* Ledger).find(id)
  const entry = found && (yield* withDetails(found, yield* Safe))
  if (entry) return { fields: shownEntry(entry), steps: yield* stepsOf(entry) }
  const pending = (yield* (yield* Desk).pending()).find((filed) => filed.entry.id === id)
  if (!pending) return yield* Effect.fail(new UsageError(`There is no confirmation ${id}.`))
  const steps = pending.preview.steps.map((step) => ({
    step: step.number,
    state: "pending",
    tool: step.tool,
    action: headlineOf(step),
  }))
  return { fields: shownPending(pending), steps }
})

const resolve = Effect.fnUntraced(function* (id: string, state: "succeeded" | "failed") {
  const resolved = yield* resolveEntry(id, state, localUser())
  const opened = yield* show(id)
  if (resolved) return opened
  return yield* Effect.fail(
    new UsageError(`Only an unknown outcome can be resolved, and this one is ${opened.fields.state}.`),
  )
})

function actionOf(
  [verb, id, state]: ReadonlyArray<string>,
  given: Given,
): Effect.Effect<Opened | Array<Shown> | void, Failure, Storage> {
  if (given.format && (verb !== "list" || given.json))
    throw new UsageError("--format goes with ledger list, and without --json.")
  if (verb === "list" && id === undefined) return given.format ? exportList(given) : list(given)
  if (verb === "show" && id && state === undefined) return show(id)
  if (verb === "resolve" && id && (state === "succeeded" || state === "failed")) return resolve(id, state)
  throw new UsageError(
    "Usage: countersign ledger list [filters] | show <id> | resolve <id> <succeeded|failed>",
  )
}

/** What each column of a table shows, by its heading. */
const CELLS = {
  STEP: ({ step }) => step,
  ID: ({ id }) => id,
  CLAIMED: ({ claimed_at }) => claimed_at,
  STATE: ({ state }) => state,
  STATUS: ({ status }) => status,
  TOOL: ({ tool }) => tool,
  CALLER: ({ caller, caller_name }) => caller_name ?? caller,
  TARGET: ({ action }) => action,
  REQUEST: ({ method, path }) => method && `${method} ${path}`,
} satisfies Record<string, (row: Shown) => Shown[string]>

const tableOf = (rows: ReadonlyArray<Shown>, heading: ReadonlyArray<keyof typeof CELLS>): string =>
  table(
    heading,
    rows.map((row) => heading.map((column) => String(CELLS[column](row) ?? ""))),
    (cell) => (cell === "unknown" ? "yellow" : undefined),
  )

function printList(rows: ReadonlyArray<Shown>, asJson: boolean): void {
  if (asJson) return print(JSON.stringify(rows, null, 2))
  if (rows.length === 0) return print("No confirmation matches.")
  print(tableOf(rows, ["ID", "CLAIMED", "STATE", "STATUS", "TOOL", "CALLER", "TARGET", "REQUEST"]))
}

function printOpened({ fields, steps }: Opened, asJson: boolean): void {
  if (asJson)
    return print(JSON.stringify({ ...fields, ...(steps.length > 0 && { step_list: steps }) }, null, 2))
  const rows = Object.entries(fields).flatMap(([field, value]) =>
    value === undefined ? [] : [[field, String(value)]],
  )
  print(table(["FIELD", "VALUE"], rows))
  if (steps.length > 0) print(`\n${tableOf(steps, ["STEP", "ID", "STATE", "STATUS", "TARGET", "REQUEST"])}`)
}

export async function run({ given, positionals, env }: Invocation): Promise<void> {
  const found = await withStorage(env, actionOf(positionals, given))
  if (env.COUNTERSIGN_DATABASE_URL && !env.COUNTERSIGN_SEAL_KEYS)
    console.error("Set COUNTERSIGN_SEAL_KEYS as the servers have it, to see each target and what is pending.")
  if (Array.isArray(found)) printList(found, given.json === true)
  else if (found) printOpened(found, given.json === true)
}
