// The calls that take writes back, for as many of them as one plan holds. It only reads.
import { chunksOf } from "effect/Array"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { type CallScope, readContext } from "../CallScope.ts"
import type { LedgerUnavailable } from "../errors.ts"
import type { Json } from "../json.ts"
import type { DetailedEntry } from "../ledger/Details.ts"
import { keptWith } from "../memo.ts"
import { withSharedReads } from "../plan/inspect.ts"
import { SIDE_BY_SIDE } from "../plan/Plan.ts"
import { undoShelfOf } from "../plan/record.ts"
import { sizeOf } from "../result/size.ts"
import type { Step, Tool, UndoContext } from "../Tool.ts"
import { MOST_STEPS, type StepDraft, type Undoing } from "./Draft.ts"
import { prepareDraft } from "./prepareDraft.ts"

/** A write that may have changed something. */
export interface Write {
  readonly entry: DetailedEntry
  readonly tool: Tool | undefined
}

/** A write, or a part of one, that an undo leaves as it is. */
export type Lasting = Undoing["irreversible"][number] & { readonly step?: number; readonly action?: string }

export interface DraftedUndo {
  readonly drafts: Array<StepDraft>
  /** The drafts, prepared. */
  readonly steps: Array<Step>
  readonly lasting: Array<Lasting>
  /** How many of the writes it deals with. The plan has no room for the others. */
  covered: number
}

/** Only so many records and readings are held at a time. */
const WRITES_IN_A_BATCH = 2 * SIDE_BY_SIDE.concurrency
/** The most characters of an undo's arguments, of the things that it changes, and of the deleted ones that it lists. */
const ROOM = { sent: 8_000_000, changed: 32_000_000, listed: 4_000_000 }

const NOT_LISTED =
  "(Too much to list here. Ask for the undo of this step, by its id from confirmation_status.)"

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

/** Gives the write's record, and tries its undo, so that `scope` has the reads which that needs. */
const fetchAhead = Effect.fnUntraced(function* (
  scope: CallScope,
  write: Write,
  seen: UndoContext["seen"],
): Effect.fn.Return<Json | undefined, LedgerUnavailable> {
  const record = yield* scope.services.safe.fetch<Json>(undoShelfOf(write.entry.id))
  yield* undoingOf(scope, write, record, new Map(seen))
  return record
})

const keptSizeOf = keptWith((value: Json & object) => sizeOf(value))

function sizeOfAll(values: Iterable<Json | undefined>): number {
  let size = 0
  for (const value of values) if (value) size += typeof value === "object" ? keptSizeOf(value) : sizeOf(value)
  return size
}

const isFull = ({ drafts }: DraftedUndo, seen: UndoContext["seen"]): boolean =>
  sizeOfAll(drafts.map(({ args }) => args)) > ROOM.sent || sizeOfAll(seen.values()) > ROOM.changed

const add = Effect.fnUntraced(function* (
  scope: CallScope,
  { drafts, steps, lasting }: DraftedUndo,
  { number: step, action }: DetailedEntry,
  undoing: Undoing,
) {
  const canList = sizeOfAll(lasting.map(({ held }) => held)) < ROOM.listed
  for (const { held, ...part } of undoing.irreversible)
    lasting.push({ step, action, ...part, held: canList || held === undefined ? held : NOT_LISTED })
  for (const draft of undoing.drafts) {
    const prepared = yield* Effect.result(prepareDraft(scope, draft))
    if (Result.isFailure(prepared)) lasting.push({ step, action, reason: prepared.failure.message })
    else steps[drafts.push(draft) - 1] = prepared.success
  }
})

/** `writes` come last first. Each is judged after the later ones, but the reads of a batch go side by side. */
export const draftUndo = Effect.fnUntraced(function* (
  scope: CallScope,
  writes: ReadonlyArray<Write>,
): Effect.fn.Return<DraftedUndo, LedgerUnavailable> {
  const seen = new Map<string, Json>()
  const undo: DraftedUndo = { drafts: [], steps: [], lasting: [], covered: 0 }
  for (const batch of chunksOf(writes, WRITES_IN_A_BATCH)) {
    const sharing = withSharedReads(scope)
    const records = yield* Effect.forEach(batch, (write) => fetchAhead(sharing, write, seen), SIDE_BY_SIDE)
    for (const [index, write] of batch.entries()) {
      const wasFull = isFull(undo, seen)
      const undoing = yield* undoingOf(sharing, write, records[index], seen)
      const room = wasFull ? 0 : MOST_STEPS - undo.drafts.length
      if (undo.drafts.length > 0 && undoing.drafts.length > room) return undo
      yield* add(scope, undo, write.entry, undoing)
      undo.covered++
    }
  }
  return undo
})
