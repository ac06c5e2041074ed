// Which kind of write it was, and so what is kept for its undo.
import {
  type CallContext,
  type Findings,
  inRotation,
  isList,
  isObject,
  isTooLargeToCompare,
  type Json,
  mapInSteps,
  printJson,
  sampleOf,
  type StepDraft,
  type Steps,
  valueAt,
  type Written,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf } from "../model/loose.ts"
import type { UndoRule } from "../model/Operation.ts"
import { editOf } from "../preview/Edit.ts"
import type { FieldPath } from "../preview/FieldPath.ts"
import { nameOf } from "../preview/naming.ts"
import { mergePatched } from "../preview/patches.ts"
import type { Place } from "../preview/Place.ts"
import { read, type Reading, readingOf } from "../preview/read.ts"
import { type Address, draftOf, readerAt, shapeOf } from "../preview/routes.ts"
import { isKubernetes } from "../preview/schemas.ts"
import { isSame, keeping, thingIn } from "../preview/Thing.ts"
import type { Write } from "../tool/write.ts"
import { addressesOf, deleterOf, locatedBy, willHaveAddress } from "./addresses.ts"
import { callByRule, restoredByRule, undoerOf } from "./byRule.ts"
import { canRestore, rememberEdit } from "./edited.ts"
import { addressFor, candidatesAt, identityOfNew, made, ruleAdvice } from "./made.ts"
import { type Candidate, irreversible, type UndoRecord } from "./UndoRecord.ts"

/** The most characters that are kept of what was deleted. */
const MOST_HELD = 100_000

const MOST_NAMES = 1000
const TOO_LARGE = "It was too large to compare, so what it changed is not known."

const wasAbsent = (found: Findings | undefined): boolean => found?.facts?.exists === false

const isKnowable = (thing: Json | undefined): boolean => Object.keys(identityOfNew(thing)).length > 0

/** What a write leaves is read again, and a PATCH adds to what is there. */
function mayLeaveTooMuch({ operation, args: { body = null } }: Write, current: Json = null): boolean {
  if (isTooLargeToCompare(body)) return true
  if (operation.method === "PUT") return false
  // Kubernetes may add to a list too.
  const replacesFields = isObject(body) && !isKubernetes(operation)
  return isTooLargeToCompare(replacesFields ? mergePatched(current, body) : [current, body])
}

/** Whether the write is expected to leave what `remember` needs. */
export function* isUndoable(write: Write, { own, adds }: Place, found: Findings): Steps<boolean> {
  const { api, operation } = write
  if (!adds && (found.isUncompared || mayLeaveTooMuch(write, found.current))) return false
  if (operation.undo) return undoerOf(write, operation.undo) !== undefined
  if (operation.method === "DELETE") return false
  if (adds) return "201" in objectOf(operation.source.responses) && willHaveAddress(write)
  // A warning says that the write is expected to fail, and so to make nothing.
  if (own && wasAbsent(found)) return !found.warnings && deleterOf(api, own.operation) !== undefined
  const edit = own && (yield* editOf(write, own.operation, found.current))
  return edit !== undefined && (yield* canRestore(write, edit))
}

function* deleted(current: Json | undefined): Steps<UndoRecord> {
  if (current === undefined) return irreversible("A delete cannot be taken back.")
  const held = isTooLargeToCompare(current)
    ? undefined
    : yield* keeping(current, (name) => name !== "managedFields")
  const reason = "A delete cannot be taken back. What was deleted held this."
  if (held !== undefined && printJson(held).length <= MOST_HELD) return irreversible(reason, held)
  const items = isList(current) ? current.slice(0, MOST_NAMES) : [current]
  const names = yield* mapInSteps(items, (item) => nameOf(thingIn(sampleOf(item))))
  const kept = isList(current) && current.length > MOST_NAMES ? `its first ${MOST_NAMES} names` : "its names"
  return irreversible(
    `A delete cannot be taken back. What was deleted was too large to keep, but for ${kept}.`,
    names,
  )
}

/** For a thing whose address is certain, and of which the write's answer tells too little. */
const madeAt = Effect.fnUntraced(function* (
  context: CallContext,
  write: Write,
  reader: Address,
  candidates: ReadonlyArray<Candidate> = candidatesAt(write, [reader]),
): Effect.fn.Return<UndoRecord> {
  if (candidates.length === 0) return yield* made(write, candidates, undefined)
  const { value, problem = "" } = yield* read(context, reader)
  const thing = thingIn(value)
  return isObject(thing)
    ? yield* made(write, candidates, thing)
    : irreversible(`What it made could not be read. ${problem}`.trim())
})

/** What the write left in the fields that a rule sets back is kept too, so that a later change is not overwritten. */
const setBack = Effect.fnUntraced(function* (
  context: CallContext,
  target: Address | undefined,
  writer: StepDraft,
  places: ReadonlyArray<FieldPath>,
  before: Json | undefined,
): Effect.fn.Return<UndoRecord> {
  const { value: after, sample }: Reading = target && places.length > 0 ? yield* read(context, target) : {}
  if (sample !== undefined) return irreversible(TOO_LARGE)
  // A field that has not changed yet may still do so, since some APIs act after they answer.
  const fields = places
    .map((steps) => ({ steps, before: valueAt(before, steps), after: valueAt(after, steps) }))
    .filter((field) => !isSame(field.before, field.after))
  return target && after !== undefined && fields.length > 0
    ? { kind: "ruled", reader: draftOf(target), writer, fields }
    : { kind: "settled", drafts: [writer], irreversible: [] }
})

/** What a rule deletes is held to the same test as any other new thing, wherever it can be read. */
function rememberByRule(
  context: CallContext,
  write: Write,
  rule: UndoRule,
  target: Address | undefined,
  { before, reply }: Written,
): Effect.Effect<UndoRecord> {
  const answer = readingOf(reply).value
  const call = callByRule(write, rule, { answer, before: before?.current })
  if (typeof call === "string") return Effect.succeed(irreversible(call))
  const readerOperation = call.operation.method === "DELETE" && readerAt(write.api, shapeOf(call.operation))
  if (!readerOperation) return setBack(context, target, draftOf(call), restoredByRule(rule), before?.current)
  const reader = addressFor(write.api, call, readerOperation)
  const candidates = [{ reader: draftOf(reader), deleter: draftOf(call) }]
  return reply.status === 201 && isKnowable(thingIn(answer))
    ? made(write, candidates, thingIn(answer))
    : madeAt(context, write, reader, candidates)
}

export const remember = Effect.fnUntraced(function* (
  context: CallContext,
  write: Write,
  { own, parent }: Place,
  written: Written,
): Effect.fn.Return<UndoRecord> {
  const { operation } = write
  const { before, reply } = written
  const current = before?.current
  if (operation.undo) return yield* rememberByRule(context, write, operation.undo, own ?? parent, written)
  if (operation.method === "DELETE") return yield* inRotation(() => deleted(current))
  if (reply.status === 202) return irreversible("The API only accepted it, so what it did is not known.")
  if (own && wasAbsent(before)) return yield* madeAt(context, write, own)

  if (own && before?.isUncompared && reply.status !== 201) return irreversible(TOO_LARGE)
  const edit = own && (yield* inRotation(() => editOf(write, own.operation, current)))
  if (edit && current !== undefined && !(operation.method === "POST" && reply.status === 201))
    return yield* rememberEdit(context, write, own, edit, { current, reply })
  if (operation.method !== "POST" || reply.status !== 201)
    return irreversible(
      own && current === undefined
        ? "What was there before it was not read."
        : `No call is known that takes it back.${ruleAdvice(write)}`,
    )

  const { value: answer, problem } = readingOf(reply)
  const thing = thingIn(answer)
  if (isKnowable(thing))
    return yield* made(write, candidatesAt(write, addressesOf(write, reply, answer, thing)), thing)
  const [located] = locatedBy(write, reply)
  if (located) return yield* madeAt(context, write, located)
  return irreversible(
    problem ? `What it made could not be read. ${problem}` : "The API did not say what it made.",
  )
})
