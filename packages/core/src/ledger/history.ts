import * as Effect from "effect/Effect"
import { invalidArguments } from "../arguments.ts"
import { type CallScope, CurrentCall } from "../CallScope.ts"
import { isId } from "../consent/Challenge.ts"
import type { Docket } from "../consent/Docket.ts"
import { asToolRefused, type LedgerUnavailable, ToolRefused } from "../errors.ts"
import { readReport } from "../job/Report.ts"
import { summaryOf } from "../job/summary.ts"
import type { JsonObject } from "../json.ts"
import { actorOf, ownersOf } from "../plan/Plan.ts"
import { describeApprovers } from "../policy/Approvers.ts"
import { jsonReply, type Reply } from "../result/Reply.ts"
import { type DetailedEntry, meaningOf, outcomeFields, withDetails } from "./Details.ts"
import { type Entry, type EntryFilter, STATES } from "./Entry.ts"
import { isoTime, parseTime, TIME_FORMS } from "./time.ts"

const PAGE = 20
const RUN_IT =
  "To run it, give its id to apply_plan as plan, or make the same call again, from the client that made it."

type Refusal = ToolRefused | LedgerUnavailable

/** Picks the caller's entries, on this server's APIs. */
interface Own {
  readonly owners: ReadonlyArray<string>
  readonly upstreams: ReadonlyArray<string>
}

const ownOf = ({ call, toolset }: CallScope): Effect.Effect<Own> =>
  Effect.map(actorOf(call.caller), (actor) => ({
    owners: ownersOf(actor),
    upstreams: Object.values(toolset.baseUrls),
  }))

/** For an answer that may lack the writes to an API which is down. */
export function downNote({ toolset }: CallScope): string {
  const unplaced = Object.keys(toolset.unavailable).filter((api) => !(api in toolset.baseUrls))
  return unplaced.length > 0 ? `Writes to ${unplaced.join(" and ")} cannot be seen while it is down.` : ""
}

const isWithin = (
  { owners, upstreams }: Own,
  { owner, upstream }: Pick<Entry, "owner" | "upstream">,
): boolean => owners.includes(owner) && (upstream === undefined || upstreams.includes(upstream))

/** Whether an entry is the caller's to see here. */
export const isOwn = (scope: CallScope, entry: Pick<Entry, "owner" | "upstream">): Effect.Effect<boolean> =>
  Effect.map(ownOf(scope), (own) => isWithin(own, entry))

export const ownEntry = Effect.fnUntraced(function* (
  scope: CallScope,
  id: string,
): Effect.fn.Return<DetailedEntry | undefined, LedgerUnavailable> {
  const { ledger, safe } = scope.services
  const entry = isId(id) ? yield* ledger.find(id) : undefined
  return entry && (yield* isOwn(scope, entry)) ? yield* withDetails(entry, safe) : undefined
})

const filterOf = Effect.fnUntraced(function* (
  scope: CallScope,
  args: JsonObject,
): Effect.fn.Return<EntryFilter & Own, Refusal> {
  const now = yield* scope.services.ledger.now
  const text = (field: string) => (typeof args[field] === "string" && args[field]) || undefined
  const [since, until] = ["since", "until"].map((field) => parseTime(text(field) ?? "", now))
  const state = STATES.find((known) => known === args.state)
  const problems = [
    ...(text("since") && since === undefined ? [{ field: "since", problem: `must be ${TIME_FORMS}` }] : []),
    ...(text("until") && until === undefined ? [{ field: "until", problem: `must be ${TIME_FORMS}` }] : []),
    ...(text("state") && !state ? [{ field: "state", problem: `must be one of: ${STATES.join(", ")}` }] : []),
    ...(text("cursor") && !isId(text("cursor") ?? "")
      ? [{ field: "cursor", problem: "must be a next_cursor" }]
      : []),
  ]
  if (problems.length > 0) return yield* invalidArguments(problems)
  const limit = Number(args.limit ?? PAGE)
  return {
    ...(yield* ownOf(scope)),
    since,
    until,
    state,
    limit,
    tool: text("tool"),
    after: text("cursor"),
  }
})

const pageOf = Effect.fnUntraced(function* ({ services: { ledger, safe } }: CallScope, filter: EntryFilter) {
  const found = yield* ledger.list({ ...filter, limit: filter.limit + 1 })
  const entries = yield* Effect.forEach(found.slice(0, filter.limit), (entry) => withDetails(entry, safe))
  return {
    entries: entries.map((entry) => ({
      ...outcomeFields(entry),
      steps: entry.steps,
      plan: filter.plan ? undefined : entry.plan,
    })),
    next_cursor: found.length > filter.limit ? entries.at(-1)?.id : undefined,
  }
})

const pendingOf = Effect.fnUntraced(function* (scope: CallScope, own: Own) {
  const { desk } = scope.services
  const [pending, approved] = [
    (yield* Effect.forEach(own.owners, (owner) => desk.pending(owner))).flat(),
    (yield* Effect.forEach(own.owners, (owner) => desk.approved(owner))).flat(),
  ]
  const told = ({ entry: { id, tool }, action, expiresAt }: Docket, state: string) => ({
    id,
    state,
    tool,
    action,
    expires_at: isoTime(expiresAt),
  })
  const isHere = ({ entry }: Docket) => isWithin(own, entry)
  return [
    ...approved.filter(isHere).map((docket) => ({ ...told(docket, "approved"), next: RUN_IT })),
    ...pending.filter(isHere).map((filed) => ({
      ...told(filed, "pending"),
      request: filed.preview.call?.request,
      waiting_for: describeApprovers(filed.approvers ?? []) || undefined,
    })),
  ]
})

/** An approval whose time ran out leaves no entry. */
const expiredOf = Effect.fnUntraced(function* (scope: CallScope, own: Own, id: string) {
  const { desk, ledger } = scope.services
  const [asked, now] = [
    (yield* Effect.forEach(own.owners, (owner) => desk.askedBy(owner))).flat(),
    yield* ledger.now,
  ]
  const docket = asked.find(
    ({ entry, expiresAt }) => entry.id === id && expiresAt <= now && isWithin(own, entry),
  )
  return (
    docket && {
      outcome: {
        id,
        state: "expired",
        tool: docket.entry.tool,
        action: docket.action,
        at: isoTime(docket.expiresAt),
      },
      message:
        "Its approval expired, and nothing was sent under it, as far as the ledger goes back. If the user still wants it, make the call again.",
    }
  )
})

const jobOf = Effect.fnUntraced(function* (scope: CallScope, entry: DetailedEntry) {
  const report = yield* readReport(scope, entry)
  const { made: _made, more_made: _more, ...summary } = yield* summaryOf(scope, report)
  return { ...summary, outcome: { ...outcomeFields(entry), state: report.state } }
})

const one = Effect.fnUntraced(function* (
  scope: CallScope,
  id: string,
  filter: EntryFilter & Own,
): Effect.fn.Return<JsonObject, Refusal> {
  const entry = yield* ownEntry(scope, id)
  if (!entry) {
    const pending = (yield* pendingOf(scope, filter)).find((waiting) => waiting.id === id)
    if (pending)
      return {
        outcome: pending,
        message: `It ${pending.state === "pending" ? "waits for a person" : "is approved"}, and nothing has been sent.`,
      }
    const expired = yield* expiredOf(scope, filter, id)
    if (expired) return expired
    return yield* new ToolRefused({
      code: "not_found",
      message: `None of your writes has this id. ${downNote(scope) || "Leave id out to list them."}`,
    })
  }
  const told = entry.isJob
    ? yield* jobOf(scope, entry)
    : { outcome: outcomeFields(entry), message: meaningOf(entry) }
  if (!entry.steps) return told
  const { entries: steps, next_cursor } = yield* pageOf(scope, { ...filter, plan: id })
  return { ...told, steps, next_cursor }
})

export const answerStatus = Effect.fnUntraced(function* (args: JsonObject): Effect.fn.Return<Reply, Refusal> {
  const scope = yield* CurrentCall
  const filter = yield* filterOf(scope, args)
  if (typeof args.id === "string" && args.id !== "") return jsonReply(yield* one(scope, args.id, filter))
  // A plan is one entry, but a filter that names a tool is for its steps too.
  const { entries: outcomes, next_cursor } = yield* pageOf(scope, {
    ...filter,
    plan: filter.tool ? undefined : null,
  })
  const pending = filter.after ? [] : yield* pendingOf(scope, filter)
  return jsonReply({
    pending: pending.length > 0 ? pending : undefined,
    outcomes,
    next_cursor,
    warning: downNote(scope) || undefined,
  })
}, Effect.mapError(asToolRefused))
