// Turns what the ledger recorded into a new plan, in reverse order. It only reads.
import { chunksOf } from "effect/Array"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { type CallScope, CurrentCall, readContext, toolNamed } from "../CallScope.ts"
import { prefixOf } from "../Catalog.ts"
import { asToolRefused, type LedgerUnavailable, ToolRefused } from "../errors.ts"
import { groupedBy } from "../groupedBy.ts"
import { isList, isObject, type Json, type JsonObject } from "../json.ts"
import { type DetailedEntry, stepEntriesOf } from "../ledger/Details.ts"
import { downNote, isOwn, ownEntry } from "../ledger/history.ts"
import type { Stored } from "../ledger/LedgerStore.ts"
import { keptWith } from "../memo.ts"
import { withSharedReads } from "../plan/inspect.ts"
import { SIDE_BY_SIDE } from "../plan/Plan.ts"
import { undoShelfOf } from "../plan/record.ts"
import { jsonReply, type Reply } from "../result/Reply.ts"
import { sizeOf } from "../result/size.ts"
import type { Step, Tool, UndoContext } from "../Tool.ts"
import { MOST_STEPS, type StepDraft, type Undoing } from "./Draft.ts"
import { prepareDraft } from "./prepareDraft.ts"
import { storePlan } from "./shelf.ts"

type Refusal = ToolRefused | LedgerUnavailable

/** A write that may have changed something. */
interface Write {
  readonly entry: DetailedEntry
  readonly tool: Tool | undefined
}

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

const irreversible = (reason: string): Undoing => ({ drafts: [], irreversible: [{ reason }] })

function undoingOf(
  scope: CallScope,
  { entry, tool }: Write,
  record: Json | undefined,
  seen: UndoContext["seen"],
): Effect.Effect<Undoing> {
  if (entry.state === "unknown")
    return Effect.succeed(irreversible("It is not known whether it took effect."))
  if (!tool)
    return Effect.succeed(
      irreversible("Its tool is not offered here, or it was made with another credential."),
    )
  if (!tool.undo) return Effect.succeed(irreversible("Its tool has no way to take a call back."))
  if (record === undefined)
    return Effect.succeed(irreversible("Nothing was kept by which to take it back, or that has expired."))
  return Effect.catch(tool.undo(record, { ...readContext(scope, { tool }), seen }), ({ message }) =>
    Effect.succeed(irreversible(message)),
  )
}

/** A write, or a part of one, that an undo leaves as it is. */
type Lasting = Undoing["irreversible"][number] & { readonly step?: number; readonly action?: string }

/** Writes that stay for the same reason are listed under it together. */
function byReason(lasting: ReadonlyArray<Lasting>): Array<JsonObject> {
  const told = ({ step, action, held }: Lasting) => ({ step, action, held })
  return [...groupedBy(lasting, ({ reason }) => reason)].map(([reason, alike]) =>
    alike.length === 1 ? { reason, ...told(alike[0]) } : { reason, writes: alike.map(told) },
  )
}

/** Only so many records and readings are held at a time. */
const WRITES_IN_A_BATCH = 2 * SIDE_BY_SIDE.concurrency
/** The most characters of an undo's arguments, of the things that it changes, and of the deleted ones that it lists. */
const ROOM = { sent: 8_000_000, changed: 32_000_000, listed: 4_000_000 }

const FULL = "The plan is full. Apply it, and ask for the undo again."
const NOT_LISTED =
  "(Too much to list here. Ask for the undo of this step, by its id from confirmation_status.)"

const sizeOfObject = keptWith((value: JsonObject | ReadonlyArray<Json>) => sizeOf(value))
const sizeOfAll = (values: ReadonlyArray<Json>): number =>
  values.reduce<number>(
    (sum, one) => sum + (isObject(one) || isList(one) ? sizeOfObject(one) : sizeOf(one)),
    0,
  )

/** Each write is judged after the later ones, so a first pass sends their reads side by side. */
const fetchAhead = (
  scope: CallScope,
  batch: ReadonlyArray<Write>,
  seen: UndoContext["seen"],
): Stored<Array<Json | undefined>> =>
  Effect.forEach(
    batch,
    (write) =>
      Effect.tap(scope.services.safe.fetch<Json>(undoShelfOf(write.entry.id)), (record) =>
        undoingOf(scope, write, record, new Map(seen)),
      ),
    SIDE_BY_SIDE,
  )

const draftUndo = Effect.fnUntraced(function* (given: CallScope, writes: ReadonlyArray<Write>) {
  const seen = new Map<string, Json>()
  const [drafts, steps, lasting]: [Array<StepDraft>, Array<Step>, Array<Lasting>] = [[], [], []]
  let listed = 0
  for (const batch of chunksOf(writes, WRITES_IN_A_BATCH)) {
    const scope = withSharedReads(given)
    const records = yield* fetchAhead(scope, batch, seen)
    const isFull =
      sizeOfAll(drafts.map(({ args }) => args)) > ROOM.sent || sizeOfAll([...seen.values()]) > ROOM.changed
    for (const [index, write] of batch.entries()) {
      const { number: step, action } = write.entry
      const undoing = yield* undoingOf(scope, write, records[index], isFull ? new Map(seen) : seen)
      for (const { held, ...part } of undoing.irreversible) {
        const isListed = held === undefined || (listed += sizeOf(held)) <= ROOM.listed
        lasting.push({ step, action, ...part, held: isListed ? held : NOT_LISTED })
      }
      for (const draft of undoing.drafts) {
        const prepared = yield* Effect.result(prepareDraft(given, draft))
        if (Result.isFailure(prepared)) lasting.push({ step, action, reason: prepared.failure.message })
        else if (isFull || drafts.length === MOST_STEPS) lasting.push({ step, action, reason: FULL })
        else steps[drafts.push(draft) - 1] = prepared.success
      }
    }
  }
  return { drafts, steps, lasting }
})

const planUndo = Effect.fnUntraced(function* (
  scope: CallScope,
  writes: ReadonlyArray<Write>,
): Effect.fn.Return<JsonObject, Refusal> {
  const { drafts, steps, lasting } = yield* draftUndo(scope, writes)
  if (drafts.length === 0) {
    const message =
      writes.length > 0 ? "Nothing can be undone." : "It changed nothing, so there is nothing to undo."
    return { message, irreversible: byReason(lasting) }
  }
  const count = lasting.filter(({ isAlreadyUndone }) => !isAlreadyUndone).length
  const staying = count === 1 ? "1 earlier change stays" : `${count} earlier changes stay`
  const warnings = count > 0 ? [`Only a partial undo: ${staying}.`] : []
  return {
    plan: yield* storePlan(scope, { drafts, warnings }, steps),
    message: "Nothing has been sent. To undo, give the plan's id to apply_plan.",
    irreversible: byReason(lasting),
  }
})

export const answerUndo = Effect.fnUntraced(function* ({ id }: JsonObject): Effect.fn.Return<Reply, Refusal> {
  const scope = withSharedReads(yield* CurrentCall)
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
  const planned = yield* planUndo(scope, writes)
  return {
    ...jsonReply(planned),
    howToGet: "Ask for the undo of one step, by its id from confirmation_status.",
  }
}, Effect.mapError(asToolRefused))
