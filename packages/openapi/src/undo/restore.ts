// The write that puts earlier values back, in the fields that still hold what we wrote.
import {
  fieldName,
  isObject,
  type Json,
  type JsonObject,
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
import { bodyShapeOf } from "../preview/schemas.ts"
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

/** What has become of each field that no longer holds what we wrote. */
const movedOn = (base: Json, fields: ReadonlyArray<ChangedField>): Array<string> =>
  fields
    .filter((field) => !holds(base, field, "after"))
    .map((field) => {
      const since = holds(base, field, "before")
        ? "is back at its earlier value already"
        : "has been changed again since"
      return `${nameOf(field)} ${since}.`
    })

const unread = ({ isAbsent, problem = "" }: Present): Undoing =>
  irreversible(isAbsent ? "It no longer exists." : `What it holds now could not be read. ${problem}`.trim())

/** A rule's call cannot be split, so it is made only if every field still holds what we wrote. */
export const restoreByRule = Effect.fnUntraced(function* (
  context: UndoContext,
  { reader, writer, fields }: Ruled,
): Effect.fn.Return<Undoing, ToolRefused> {
  const present = yield* presentAt(context, reader)
  if (present.isAbsent || present.value === undefined) return unread(present)
  const reasons = movedOn(present.value, fields)
  if (reasons.length > 0) return irreversible(reasons.join(" "))
  present.becomes(restoredIn(present.value, fields))
  return { drafts: [writer], irreversible: [] }
})

export const restore = Effect.fnUntraced(function* (
  context: UndoContext,
  api: Api,
  record: Edited,
): Effect.fn.Return<Undoing, ToolRefused> {
  const { reader, formerReader, writer, view, identity, fields, unseen } = record
  const operation = api.operations.find(({ name }) => name === writer.name)
  if (!operation) return irreversible(`${writer.name}, which would restore it, is no longer offered.`)
  const present = yield* presentAt(context, reader)
  const { value, becomes } = present
  if (present.isAbsent || value === undefined) return unread(present)
  if (!hasIdentity(thingIn(value), identity)) return irreversible("Another object has taken its place.")

  const base = viewed(value, view)
  const ours = fields.filter((field) => holds(base, field, "after"))
  const takes = bodyShapeOf(api.document, operation, record.mediaType)
  const { body, refused } = bodyFor(record.way, takes, base, ours)
  const restored = ours.filter((field) => !refused.has(field))
  const reasons = [
    ...movedOn(base, fields),
    ...[...refused].map(([field, why]) => `${nameOf(field)} cannot be restored: ${why}.`),
    ...(unseen.length > 0 ? [`What ${unseen.join(", ")} held before is masked or cannot be read.`] : []),
    ...(fields.length + unseen.length === 0 ? ["It changed no field that can be read."] : []),
  ]
  const parts = reasons.map((reason) => ({ reason }))
  if (restored.length === 0) return { drafts: [], irreversible: parts }

  const then = unviewed(value, view, restoredIn(base, restored))
  becomes(then)
  if (formerReader) context.seen.set(yield* placeKeyOf(context, formerReader), then)
  return { drafts: [{ name: writer.name, args: argumentsFor(operation, record, body) }], irreversible: parts }
})
