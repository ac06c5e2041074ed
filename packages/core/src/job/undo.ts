// Turns what the ledger recorded into a new plan, in reverse order. It only reads.
import * as Effect from "effect/Effect"
import { type CallScope, CurrentCall, toolNamed } from "../CallScope.ts"
import { prefixOf } from "../Catalog.ts"
import { asToolRefused, type LedgerUnavailable, ToolRefused } from "../errors.ts"
import { groupedBy } from "../groupedBy.ts"
import type { JsonObject } from "../json.ts"
import { type DetailedEntry, stepEntriesOf } from "../ledger/Details.ts"
import { downNote, isOwn, ownEntry } from "../ledger/history.ts"
import { SIDE_BY_SIDE } from "../plan/Plan.ts"
import { jsonReply, type Reply } from "../result/Reply.ts"
import type { Tool } from "../Tool.ts"
import { draftUndo, type Lasting, type Write } from "./draftUndo.ts"
import { storePlan } from "./shelf.ts"

type Refusal = ToolRefused | LedgerUnavailable

/** A name may since have been given to a tool of another API. */
function toolOf({ toolset }: CallScope, { tool: name, upstream }: DetailedEntry): Tool | undefined {
  const tool = toolset.find(name)
  if (!tool || !("prepare" in tool)) return undefined
  return !tool.endpoint || !upstream || toolset.baseUrls[tool.endpoint.api ?? ""] === upstream
    ? tool
    : undefined
}

/** The writes that an entry stands for, the last first. */
const writesOf = Effect.fnUntraced(function* (
  scope: CallScope,
  entry: DetailedEntry,
): Effect.fn.Return<Array<Write>, LedgerUnavailable> {
  const { ledger, safe } = scope.services
  const inner = entry.method ? [] : (yield* stepEntriesOf(entry.id, ledger, safe)).reverse()
  if (inner.length > 0 || entry.isJob)
    return (yield* Effect.forEach(inner, (one) => writesOf(scope, one), SIDE_BY_SIDE)).flat()

  const tool = (yield* isOwn(scope, entry)) ? toolOf(scope, entry) : undefined
  if (tool?.effect === "read" || !["succeeded", "unknown"].includes(entry.state)) return []
  return [{ entry, tool }]
})

/** Writes that stay for the same reason are listed under it together. */
function byReason(lasting: ReadonlyArray<Lasting>): Array<JsonObject> {
  const told = ({ step, action, held }: Lasting) => ({ step, action, held })
  return [...groupedBy(lasting, ({ reason }) => reason)].map(([reason, alike]) =>
    alike.length === 1 ? { reason, ...told(alike[0]) } : { reason, writes: alike.map(told) },
  )
}

const FULL = "The plan is full. Apply it, and ask for the undo again."

/** Which of an entry's writes a full plan takes back, counted from the last. */
interface Portion {
  readonly plan: string
  readonly from: number
  readonly to: number
}

const portionShelfOf = (id: string) => `undo portion ${id}`

/** Writes that cancel each other out would be drafted again, and might fill each further plan too. */
const countUndone = Effect.fnUntraced(function* (
  { services: { ledger, safe } }: CallScope,
  id: string,
): Effect.fn.Return<number, LedgerUnavailable> {
  const portion = yield* safe.fetch<Portion>(portionShelfOf(id))
  if (!portion) return 0
  return (yield* ledger.find(portion.plan))?.state === "succeeded" ? portion.to : portion.from
})

const planUndo = Effect.fnUntraced(function* (
  scope: CallScope,
  id: string,
  writes: ReadonlyArray<Write>,
): Effect.fn.Return<JsonObject, Refusal> {
  const { safe, settings } = scope.services
  const from = yield* countUndone(scope, id)
  const { drafts, steps, lasting, covered } = yield* draftUndo(scope, writes.slice(from))
  const to = from + covered
  for (const { entry } of writes.slice(to))
    lasting.push({ step: entry.number, action: entry.action, reason: FULL })
  if (drafts.length === 0) {
    const message =
      writes.length > 0 ? "Nothing can be undone." : "It changed nothing, so there is nothing to undo."
    return { message, irreversible: byReason(lasting) }
  }
  const count = lasting.filter(({ isAlreadyUndone }) => !isAlreadyUndone).length
  const staying = count === 1 ? "1 earlier change stays" : `${count} earlier changes stay`
  const warnings = count > 0 ? [`Only a partial undo: ${staying}.`] : []
  const plan = yield* storePlan(scope, { drafts, warnings }, steps)
  if (to < writes.length)
    yield* safe.keep<Portion>(portionShelfOf(id), { plan: plan.id, from, to }, settings.keepUndoMs)
  return {
    plan,
    message: "Nothing has been sent. To undo, give the plan's id to apply_plan.",
    irreversible: byReason(lasting),
  }
})

export const answerUndo = Effect.fnUntraced(function* ({ id }: JsonObject): Effect.fn.Return<Reply, Refusal> {
  const scope = yield* CurrentCall
  const entry = yield* ownEntry(scope, id as string)
  if (!entry)
    return yield* new ToolRefused({
      code: "not_found",
      message: `None of your writes has this id. ${downNote(scope) || "confirmation_status lists them, and at a shell countersign ledger list."}`,
    })
  if (entry.state === "dispatched")
    return yield* new ToolRefused({
      code: "blocked",
      message: "It may still be running. Wait for its end, or stop it, and ask again.",
    })
  const writes = yield* writesOf(scope, entry)
  // An API that is down is no reason to call its writes irreversible.
  const isDown = (name: string) =>
    Object.keys(scope.toolset.unavailable).some((api) => name.startsWith(prefixOf(api)))
  const waiting = writes.find((write) => isDown(write.entry.tool))
  if (waiting) yield* toolNamed(scope, waiting.entry.tool)
  const planned = yield* planUndo(scope, entry.id, writes)
  return {
    ...jsonReply(planned),
    howToGet: "Ask for the undo of one step, by its id from confirmation_status.",
  }
}, Effect.mapError(asToolRefused))
