// The write that puts earlier values back, in the fields that still hold what we wrote.
import {
  fieldName,
  filterInSteps,
  inRotation,
  isObject,
  type Json,
  type JsonObject,
  type Steps,
  type ToolRefused,
  type UndoContext,
  type Undoing,
  valueAt,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf } from "../model/loose.ts"
import { essenceOf } from "../model/mediaTypes.ts"
import type { Operation } from "../model/Operation.ts"
import { stepsOf, withheldArguments } from "../model/schema/input.ts"
import { unviewed, viewed } from "../preview/Edit.ts"
import { type FieldPath, overlapping } from "../preview/FieldPath.ts"
import { bodyShapeOf, type Shape } from "../preview/schemas.ts"
import { hasIdentity, isSame, thingIn } from "../preview/Thing.ts"
import type { Api } from "../tool/Api.ts"
import { bodyFor, restoredIn, without } from "./bodies.ts"
import { placeKeyOf, type Present, presentAt } from "./present.ts"
import { type ChangedField, type Edited, irreversible, type Ruled } from "./UndoRecord.ts"

function argumentsFor(operation: Operation, { writer, mediaType, way }: Edited, restoring: Json): JsonObject {
  const withheld = withheldArguments(operation)
  const where = way.endsWith("patch") ? {} : objectOf(writer.args.body)
  const operatorsOwn = withheld.map(stepsOf).flatMap(([group, ...steps]) => (group === "body" ? [steps] : []))
  const body = isObject(restoring) ? without({ ...where, ...restoring }, operatorsOwn) : restoring
  const media = operation.body?.media ?? []
  const isChosen = media.length > 1 && !withheld.includes("content_type")
  const declared = media.find(({ type }) => essenceOf(type) === mediaType)?.type
  const chosen = writer.args.unchecked ? (declared ?? mediaType) : isChosen && declared
  return { ...writer.args, body, ...(chosen && { content_type: chosen }) }
}

const nameOf = ({ steps }: ChangedField): string => (steps.length > 0 ? fieldName(steps) : "The value")

const holds = (base: Json, field: ChangedField, side: "before" | "after") =>
  isSame(valueAt(base, field.steps), field[side])

type Remark = Undoing["irreversible"][number]

/** The fields that still hold what we wrote, and what has become of each other one. */
function* byOwner(base: Json, fields: ReadonlyArray<ChangedField>, { disputed, dispute }: Present) {
  const [ours, theirs, parts] = [new Array<ChangedField>(), new Array<FieldPath>(), new Array<Remark>()]
  const isDisputed = overlapping(disputed)
  for (const field of fields) {
    if (holds(base, field, "after") && !isDisputed(field.steps)) ours.push(field)
    else if (holds(base, field, "before"))
      parts.push({ reason: `${nameOf(field)} is back at its earlier value already.`, isAlreadyUndone: true })
    else {
      parts.push({ reason: `${nameOf(field)} has been changed again since.` })
      theirs.push(field.steps)
    }
    yield
  }
  if (theirs.length > 0) dispute(theirs)
  return { ours, parts }
}

const unread = ({ isAbsent, problem = "" }: Present): Undoing =>
  irreversible(isAbsent ? "It no longer exists." : `What it holds now could not be read. ${problem}`.trim())

/** A rule's call cannot be split, so it is made only if every field still holds what we wrote. */
export const restoreByRule = Effect.fnUntraced(function* (
  context: UndoContext,
  { reader, writer, fields }: Ruled,
): Effect.fn.Return<Undoing, ToolRefused> {
  const present = yield* presentAt(context, reader)
  const { value, becomes } = present
  if (present.isAbsent || value === undefined) return unread(present)
  const { ours, parts } = yield* inRotation(() => byOwner(value, fields, present))
  if (parts.length > 0) {
    const reason = parts.map((part) => part.reason).join(" ")
    const isAlreadyUndone = ours.length === 0 && parts.every((part) => part.isAlreadyUndone)
    return { drafts: [], irreversible: [{ reason, isAlreadyUndone }] }
  }
  becomes(restoredIn(value, fields))
  return { drafts: [writer], irreversible: [] }
})

interface Reversal {
  readonly body: Json
  /** What a read will give afterwards. Absent if no field can be restored. */
  readonly result: Json | undefined
  readonly parts: ReadonlyArray<Remark>
}

function* reversalOf(
  value: Json,
  { view, way, fields, unseen }: Edited,
  takes: Shape,
  present: Present,
): Steps<Reversal> {
  const base = viewed(value, view)
  const { ours, parts } = yield* byOwner(base, fields, present)
  const { body, refused } = yield* bodyFor(way, takes, base, ours)
  const restored = yield* filterInSteps(ours, (field) => !refused.has(field))
  const reasons = [
    ...[...refused].map(([field, why]) => `${nameOf(field)} cannot be restored: ${why}.`),
    ...(unseen.length > 0 ? [`What ${unseen.join(", ")} held before is masked or cannot be read.`] : []),
    ...(fields.length + unseen.length === 0 ? ["It changed no field that can be read."] : []),
  ]
  return {
    body,
    parts: [...parts, ...reasons.map((reason) => ({ reason }))],
    result: restored.length > 0 ? unviewed(value, view, restoredIn(base, restored)) : undefined,
  }
}

export const restore = Effect.fnUntraced(function* (
  context: UndoContext,
  api: Api,
  record: Edited,
): Effect.fn.Return<Undoing, ToolRefused> {
  const { reader, formerReader, writer, identity } = record
  const operation = api.operations.find(({ name }) => name === writer.name)
  if (!operation) return irreversible(`${writer.name}, which would restore it, is no longer offered.`)
  const present = yield* presentAt(context, reader)
  const { value, becomes } = present
  if (present.isAbsent || value === undefined) return unread(present)
  if (!hasIdentity(thingIn(value), identity)) return irreversible("Another object has taken its place.")

  const takes = bodyShapeOf(api.document, operation, record.mediaType)
  const { parts, body, result } = yield* inRotation(() => reversalOf(value, record, takes, present))
  if (result === undefined) return { drafts: [], irreversible: parts }
  becomes(result)
  if (formerReader) context.seen.set(yield* placeKeyOf(context, formerReader), result)
  return { drafts: [{ name: writer.name, args: argumentsFor(operation, record, body) }], irreversible: parts }
})
