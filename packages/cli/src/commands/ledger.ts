import { type Entry, type EntryFilter, Ledger, type LedgerUnavailable, STATES } from "@countersign/core"
import { layerPostgres } from "@countersign/postgres"
import * as Effect from "effect/Effect"
import type { Invocation } from "../Command.ts"
import type { Given } from "../settings/parse.ts"
import { print, table } from "../terminal.ts"
import { UsageError } from "../UsageError.ts"

type Action = Effect.Effect<Entry | ReadonlyArray<Entry>, UsageError | LedgerUnavailable, Ledger>

const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }

const timeOf = (milliseconds: number): string => new Date(milliseconds).toISOString()

function parseTime(flag: string, given: Given, now: number): number | undefined {
  const text = given[flag]
  if (typeof text !== "string") return undefined
  const [, count, unit = ""] = /^(\d+)([smhd])$/.exec(text) ?? []
  const time = count
    ? now - Number(count) * (UNIT_MS[unit] ?? 0)
    : /^\d{4}-\d\d-\d\d/.test(text)
      ? Date.parse(text)
      : NaN
  if (time >= 0) return time
  throw new UsageError(
    `--${flag} needs a time such as 2027-01-31T09:00Z, or a span back such as 30m, 2h or 7d.`,
  )
}

const filterOf = (given: Given, now: number): EntryFilter => ({
  caller: typeof given.caller === "string" ? given.caller : undefined,
  tool: typeof given.tool === "string" ? given.tool : undefined,
  state: STATES.find((state) => state === given.state),
  since: parseTime("since", given, now),
  until: parseTime("until", given, now),
  limit: Number(given.limit ?? 50),
})

const shown = ({
  id,
  state,
  tool,
  caller,
  level,
  approver,
  status,
  requestId,
  digest,
  claimedAt,
  blocksUntil,
}: Entry) => ({
  id,
  state,
  tool,
  caller,
  level,
  approver,
  status,
  request_id: requestId,
  digest,
  claimed_at: timeOf(claimedAt),
  blocks_until: state === "unknown" || state === "dispatched" ? timeOf(blocksUntil) : undefined,
})

const find = (id: string) =>
  Effect.flatMap(
    Ledger.use((ledger) => ledger.find(id)),
    (entry) =>
      entry ? Effect.succeed(entry) : Effect.fail(new UsageError(`There is no confirmation ${id}.`)),
  )

function actionOf([verb, id, state]: ReadonlyArray<string>, given: Given): Action {
  if (verb === "list" && id === undefined)
    return Ledger.use((ledger) => Effect.flatMap(ledger.now, (now) => ledger.list(filterOf(given, now))))
  if (verb === "show" && id && state === undefined) return find(id)
  if (verb === "resolve" && id && (state === "succeeded" || state === "failed")) {
    return Effect.gen(function* () {
      const resolved = yield* (yield* Ledger).resolve(id, state)
      return (
        resolved ??
        (yield* Effect.fail(
          new UsageError(
            `Only an unknown outcome can be resolved, and this one is ${(yield* find(id)).state}.`,
          ),
        ))
      )
    })
  }
  throw new UsageError(
    "Usage: countersign ledger list [filters] | show <id> | resolve <id> <succeeded|failed>",
  )
}

export async function run({ given, positionals, env }: Invocation): Promise<void> {
  const action = actionOf(positionals, given)
  const url = env.COUNTERSIGN_DATABASE_URL
  if (!url)
    throw new UsageError(
      "Set COUNTERSIGN_DATABASE_URL. A memory ledger cannot be reached from outside its process.",
    )
  const found = await Effect.runPromise(Effect.provide(action, layerPostgres({ url })))
  if (given.json) return print(JSON.stringify("id" in found ? shown(found) : found.map(shown), null, 2))
  if ("id" in found) {
    return print(
      table(
        ["FIELD", "VALUE"],
        Object.entries(shown(found)).flatMap(([field, value]) =>
          value === undefined ? [] : [[field, String(value)]],
        ),
      ),
    )
  }
  const rows = found.map(({ id, claimedAt, state, status, tool, caller }) => [
    id,
    timeOf(claimedAt),
    state,
    String(status ?? ""),
    tool,
    caller,
  ])
  print(
    rows.length > 0
      ? table(["ID", "CLAIMED", "STATE", "STATUS", "TOOL", "CALLER"], rows, (cell) =>
          cell === "unknown" ? "yellow" : undefined,
        )
      : "No confirmation matches.",
  )
}
