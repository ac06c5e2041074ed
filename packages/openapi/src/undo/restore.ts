// The write that puts earlier values back, in the fields that still hold what we wrote.
import {
  entriesOf,
  fieldName,
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  type ToolRefused,
  type UndoContext,
  type Undoing,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf } from "../model/loose.ts"
import { essenceOf } from "../model/mediaTypes.ts"
import type { Operation } from "../model/Operation.ts"
import { valueAt } from "../model/paths.ts"
import { stepsOf, withheldArguments } from "../model/schema/input.ts"
import { unviewed, viewed } from "../preview/Edit.ts"
import { pointerTo } from "../preview/patches.ts"
import { bodyShapeOf, type Shape } from "../preview/schemas.ts"
import { hasIdentity, holdsMask, isSame, movesByItself, type Steps, thingIn } from "../preview/Thing.ts"
import type { Api } from "../tool/Api.ts"
import { placeKeyOf, presentAt } from "./present.ts"
import { type ChangedField, type Edited, irreversible, type Way } from "./UndoRecord.ts"

/** A field by which a write says which version it means. It is sent as it is now, and never restored. */
export const isVersionMark = ([name = "", ...deeper]: Steps, thing: Json): boolean =>
  deeper.length === 0 &&
  (/^(sha|_rev|lock_?version)$/i.test(name) ||
    (/^(version|revision)$/.test(name) && typeof memberOf(thing, name) === "number"))

/** A copy with the value at this place, or without the place if there is no value. */
function placed(root: Json | undefined, [step, ...deeper]: Steps, value: Json | undefined): Json | undefined {
  if (step === undefined) return value
  if (value === undefined && memberOf(root, step) === undefined) return root
  return Object.fromEntries(
    entriesOf({ ...objectOf(root), [step]: placed(memberOf(root, step), deeper, value) }),
  )
}

const restoredIn = (base: Json, fields: ReadonlyArray<ChangedField>): Json =>
  fields.reduce((whole, { steps, before }) => placed(whole, steps, before) ?? null, base)

function jsonPatchFor(base: Json, fields: ReadonlyArray<ChangedField>): Json {
  let held = base
  return fields.map((field) => {
    const missing = field.steps.findIndex(
      (_, at) => (valueAt(held, field.steps.slice(0, at + 1)) ?? null) === null,
    )
    const steps = missing < 0 ? field.steps : field.steps.slice(0, missing + 1)
    held = restoredIn(held, [field])
    const value = valueAt(held, steps)
    return {
      op: value === undefined ? "remove" : missing < 0 ? "replace" : "add",
      path: pointerTo(steps),
      value,
    }
  })
}

interface Restoring {
  readonly body: Json
  /** The fields that this way cannot restore, with why. */
  readonly refused: ReadonlyArray<readonly [ChangedField, string]>
}

/** The API may replace a nested object or merge into it, so each field is sent whole. */
function fieldsFor(takes: Shape, base: Json, fields: ReadonlyArray<ChangedField>): Restoring {
  const topOf = ({ steps }: ChangedField) => steps[0] ?? ""
  const replaced = new Set(fields.filter(({ after }) => after === undefined).map(topOf))
  const refused: Array<readonly [ChangedField, string]> = []
  const sendable = fields.flatMap((field) => {
    const { steps, before, after } = field
    const shape = takes.at(steps)
    if (holdsMask(memberOf(base, topOf(field))))
      return (refused.push([field, "it lies beside a masked value"]), [])
    if ((before ?? null) !== null || (steps.length > 1 && replaced.has(topOf(field)))) return [field]
    if (isList(after)) return [{ ...field, before: [] }]
    if (shape.isNullable || (before === null && shape.says("type") === undefined))
      return [{ ...field, before: null }]
    return (refused.push([field, "it was empty, and the API does not say how to empty it"]), [])
  })
  const restored = restoredIn(base, sendable)
  if (!isObject(restored)) return { body: restored, refused }
  const names = new Set([...sendable.map(topOf), ...takes.required])
  return { body: Object.fromEntries(entriesOf(restored).filter(([name]) => names.has(name))), refused }
}

function wholeFor(takes: Shape, base: Json, fields: ReadonlyArray<ChangedField>): Restoring {
  const restored = placed(restoredIn(base, fields), ["metadata", "resourceVersion"], undefined) ?? null
  const isSent = ([name, value]: [string, Json]) =>
    takes.required.includes(name) ||
    (takes.sets(name) &&
      (value !== null || takes.isOpen || takes.at([name]).isNullable) &&
      (takes.isOpen || !movesByItself(name)))
  const body = isObject(restored) ? Object.fromEntries(entriesOf(restored).filter(isSent)) : restored
  const why = "the API takes only the whole object, which holds a masked value"
  return { body, refused: holdsMask(body) ? fields.map((field) => [field, why]) : [] }
}

export function bodyFor(
  { way }: { readonly way: Way },
  takes: Shape,
  base: Json,
  fields: ReadonlyArray<ChangedField>,
): Restoring {
  switch (way) {
    case "merge-patch":
      return {
        body: restoredIn(
          {},
          fields.map((field) => ({ ...field, before: field.before ?? null })),
        ),
        refused: [],
      }
    case "json-patch":
      return { body: jsonPatchFor(base, fields), refused: [] }
    case "fields":
      return fieldsFor(takes, base, fields)
    case "whole":
      return wholeFor(takes, base, fields)
  }
}

function argumentsFor(operation: Operation, { writer, mediaType, way }: Edited, restoring: Json): JsonObject {
  const withheld = withheldArguments(operation)
  const where = way === "fields" || way === "whole" ? objectOf(writer.args.body) : {}
  const body = withheld
    .map(stepsOf)
    .filter(([group]) => group === "body")
    .reduce<Json | undefined>(
      (rest, [, ...steps]) => placed(rest, steps, undefined),
      isObject(restoring) ? { ...where, ...restoring } : restoring,
    )
  const media = operation.body?.media ?? []
  const isChosen = media.length > 1 && !withheld.includes("content_type")
  const chosen = isChosen ? media.find(({ type }) => essenceOf(type) === mediaType)?.type : undefined
  return { ...writer.args, body, ...(chosen && { content_type: chosen }) }
}

const nameOf = ({ steps }: ChangedField): string => (steps.length > 0 ? fieldName(steps) : "The value")

export const restore = Effect.fnUntraced(function* (
  context: UndoContext,
  api: Api,
  record: Edited,
): Effect.fn.Return<Undoing, ToolRefused> {
  const { reader, formerReader, writer, view, identity, fields, unseen } = record
  const operation = api.operations.find(({ name }) => name === writer.name)
  if (!operation) return irreversible(`${writer.name}, which would restore it, is no longer offered.`)
  const { value, problem, isAbsent, becomes } = yield* presentAt(context, reader)
  if (isAbsent) return irreversible("It no longer exists.")
  if (value === undefined) return irreversible(`What it holds now could not be read. ${problem ?? ""}`.trim())
  if (!hasIdentity(thingIn(value), identity)) return irreversible("Another object has taken its place.")

  const base = viewed(value, view)
  const holds = (field: ChangedField, side: "before" | "after") =>
    isSame(valueAt(base, field.steps), field[side])
  const ours = fields.filter((field) => holds(field, "after"))
  const { body, refused } = bodyFor(
    record,
    bodyShapeOf(api.document, operation, record.mediaType),
    base,
    ours,
  )
  const lasting = new Set(refused.map(([field]) => field))
  const restored = ours.filter((field) => !lasting.has(field))
  const reasons = [
    ...fields
      .filter((field) => !holds(field, "after"))
      .map(
        (field) =>
          `${nameOf(field)} ${holds(field, "before") ? "is back at its earlier value already" : "has been changed again since"}.`,
      ),
    ...refused.map(([field, why]) => `${nameOf(field)} cannot be restored: ${why}.`),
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
