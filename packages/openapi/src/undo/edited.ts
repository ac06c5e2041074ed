// What is kept of an edit: the fields that it changed, and how to send their earlier values.
import {
  type CallContext,
  type Difference,
  fieldName,
  filterInSteps,
  inRotation,
  isObject,
  type Json,
  type JsonObject,
  mapInSteps,
  memberOf,
  type Reply,
  secrecyOf,
  someInSteps,
  type Steps,
  valueAt,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { objectOf, textOf } from "../model/loose.ts"
import { essenceOf } from "../model/mediaTypes.ts"
import type { Operation } from "../model/Operation.ts"
import { withValue } from "../model/paths.ts"
import { type Edit, isKept, viewed } from "../preview/Edit.ts"
import { type FieldPath, outermost, overlapping } from "../preview/FieldPath.ts"
import { outcomeOf } from "../preview/outcome.ts"
import { isMaskedAt } from "../preview/patches.ts"
import { branchOf, withoutOptions } from "../preview/Place.ts"
import { read, readingOf, standsForRead } from "../preview/read.ts"
import { type Address, addressOf, draftOf, operationAt, shapeOf, variablesOf } from "../preview/routes.ts"
import { bodyShapeOf, isKubernetes, mediaTypeOf, type Shape } from "../preview/schemas.ts"
import { holdsMask, identityOf, idsOf, isSame, isScalar, thingIn } from "../preview/Thing.ts"
import type { Write } from "../tool/write.ts"
import { bodyFor } from "./bodies.ts"
import { type ChangedField, type Edited, irreversible, type UndoRecord, type Way } from "./UndoRecord.ts"

interface Writer {
  readonly operation: Operation
  readonly way: Way
  readonly mediaType: string
}

/** A merge patch says exactly what to restore and holds no version, so it is taken wherever the path has one. */
function writerOf(write: Write, { meaning }: Edit): Writer | undefined {
  const { api, operation } = write
  const patcher = operationAt(api, "PATCH", shapeOf(operation))
  const offers = (type: string) => patcher?.body?.media.some((media) => essenceOf(media.type) === type)
  const mediaType = "application/merge-patch+json"
  if (patcher && meaning !== "whole" && offers(mediaType))
    return { operation: patcher, way: "merge-patch", mediaType }
  if (meaning === "strategic") return undefined
  return { operation, way: meaning, mediaType: mediaTypeOf(write) }
}

/** The places at which the two differ. A list is one place, and so is a record that came or went, but not a map. */
function* changedFields(
  gives: Shape,
  before: Json | undefined,
  after: Json | undefined,
  steps: FieldPath = [],
): Steps<Array<ChangedField>> {
  yield
  if (isSame(before, after)) return []
  const areMaps = isObject(before ?? {}) && isObject(after ?? {}) && gives.isOpen
  if (!areMaps && !(isObject(before) && isObject(after))) return [{ steps, before, after }]
  const within: Array<Array<ChangedField>> = []
  for (const key of new Set([...Object.keys(before ?? {}), ...Object.keys(after ?? {})]))
    within.push(
      yield* changedFields(gives.at([key]), memberOf(before, key), memberOf(after, key), [...steps, key]),
    )
  return within.flat()
}

/** A field by which a write says which version it means. It is sent as it is now, and never restored. */
const isVersionMark = ([name = "", ...deeper]: FieldPath, thing: Json): boolean =>
  deeper.length === 0 &&
  (/^(sha|_rev|lock_?version)$/i.test(name) ||
    (/^(version|revision)$/.test(name) && typeof memberOf(thing, name) === "number"))

/** Those that the request could have changed. Another field that differs was worked out by the API. */
function* ownFields(write: Write, edit: Edit, after: Json): Steps<Array<ChangedField>> {
  const { base, sent, omitted, takes, gives, meaning } = edit
  const takesStringData = isKubernetes(write.operation) && sent.some(([name]) => name === "stringData")
  const isSpoken = overlapping([...sent, ...omitted, ...(takesStringData ? [["data"]] : [])])
  // A plain PATCH may clear a field beside the ones that it names, as a new room type releases the room.
  const wasCleared = ({ steps: [name = ""], before, after: left = null }: ChangedField) =>
    meaning === "fields" && takes.declares(name) && isScalar(before) && left === null
  return yield* filterInSteps(yield* changedFields(gives, base, after), (field) => {
    const { steps } = field
    const isOurs = wasCleared(field) || isSpoken(steps)
    return isOurs && !isKept(write, edit, steps) && !isVersionMark(steps, base)
  })
}

/** These say where and how to write, and are no part of the thing. */
const isOption = ({ base, gives }: Edit, name: string): boolean =>
  /^(branch|options|message|author|committer)$/.test(name) &&
  memberOf(base, name) === undefined &&
  !gives.declares(name)

/** The places that the write bears on, whose earlier values we never saw. */
function unseenBy(write: Write, edit: Edit, after?: Json): Steps<Array<FieldPath>> {
  const { base, body, sent, omitted, gives, takes, meaning } = edit
  const isRead = ([name]: FieldPath) =>
    name === undefined ||
    [base, after].some((value) => memberOf(value, name) !== undefined) ||
    (gives.declares(name) ? !gives.at([name]).says("writeOnly") : takes.isOpen && name !== "stringData") ||
    isOption(edit, name) ||
    (meaning === "merge-patch" && memberOf(body, name) === null)
  return filterInSteps(
    [...sent, ...omitted],
    (steps) => !isKept(write, edit, steps) && (isMaskedAt(base, steps) || !isRead(steps)),
  )
}

/** An undo could not see whether such a field still holds what we wrote. */
function willBeMasked({ operation }: Write, { base }: Edit, { steps, before, after }: Difference): boolean {
  const data = memberOf(base, "data")
  if (
    isKubernetes(operation) &&
    memberOf(base, "kind") === "Secret" &&
    /^(data|stringData)$/.test(String(steps[0]))
  )
    return data === undefined || holdsMask(data)
  const isSecret = (value: Json | undefined) =>
    typeof value === "string" && secrecyOf(String(steps.at(-1)), value) === "secret"
  // A secret that can be read now is one that a rule reveals.
  const isRevealed = isSecret(before) && !holdsMask(before)
  return isSecret(after) && !isRevealed
}

/** Whether all that the edit is expected to change could be sent back. */
export function* canRestore(write: Write, edit: Edit): Steps<boolean> {
  const writer = writerOf(write, edit)
  const { found } = yield* outcomeOf(write, edit)
  if (!writer || !found || (yield* unseenBy(write, edit)).length > 0) return false
  if (yield* someInSteps(found, (one) => willBeMasked(write, edit, one))) return false
  const ofThing = found.filter(({ steps: [name] }) => !isOption(edit, String(name)))
  const places = yield* mapInSteps(ofThing, ({ steps }) => {
    const list = steps.findIndex((step) => typeof step === "number")
    return (list < 0 ? steps : steps.slice(0, list)).map(String)
  })
  const fields = yield* mapInSteps(outermost(places), (steps) => ({
    steps,
    before: valueAt(edit.base, steps),
    after: valueAt(edit.body, steps),
  }))
  const takes = bodyShapeOf(write.api.document, writer.operation, writer.mediaType)
  return (yield* bodyFor(writer.way, takes, edit.base, fields)).refused.size === 0
}

/** The path's last value as it is after a write that gave the thing another name. */
function renaming({ operation, args }: Write, { base, body }: Edit): JsonObject | undefined {
  const variable = variablesOf(operation).at(-1) ?? ""
  const value = textOf(memberOf(args.path, variable))
  const field = ["name", "slug", "key", "username"].find((name) => memberOf(base, name) === value)
  const given = field && memberOf(body, field)
  const isAddress = !Object.values(idsOf(base)).some((id) => textOf(id) === value)
  return isAddress && isScalar(given) && given !== "" && given !== value
    ? objectOf(withValue(args, ["path", variable], given))
    : undefined
}

/** The fields that can be restored, and the names of those that were written and cannot. */
function* changesLeft(write: Write, edit: Edit, after: Json): Steps<Pick<Edited, "fields" | "unseen">> {
  const unseen = yield* unseenBy(write, edit, after)
  const isUnseen = overlapping(unseen)
  const fields: Array<ChangedField> = []
  for (const field of yield* ownFields(write, edit, after)) {
    if (holdsMask(field.before) || holdsMask(field.after) || isUnseen(field.steps)) unseen.push(field.steps)
    else fields.push(field)
    yield
  }
  return { fields, unseen: [...new Set(unseen.map(fieldName))] }
}

export const rememberEdit = Effect.fnUntraced(function* (
  context: CallContext,
  write: Write,
  own: Address,
  edit: Edit,
  { current, reply }: { readonly current: Json; readonly reply: Reply },
): Effect.fn.Return<UndoRecord> {
  const { api, operation } = write
  const writer = writerOf(write, edit)
  if (!writer) return irreversible("The API takes no patch that could say exactly what to restore.")
  const renamed = renaming(write, edit)
  const moved = { operation, args: renamed ?? write.args }
  const reader = renamed ? addressOf(api, moved, own.operation) : own

  const answered = readingOf(reply)
  const { value, problem } = standsForRead(answered, { value: current })
    ? answered
    : yield* read(context, reader)
  if (value === undefined)
    return irreversible(`What it changed could not be read afterwards. ${problem ?? ""}`.trim())

  const changed = yield* inRotation(() => changesLeft(write, edit, viewed(value, edit.view)))
  const [then, now] = [thingIn(current), thingIn(value)]
  const { args } = addressOf(api, withoutOptions(moved, own), writer.operation)
  return {
    kind: "edited",
    reader: draftOf(reader),
    formerReader: renamed && draftOf(own),
    writer: {
      name: writer.operation.name,
      args: { ...args, body: branchOf(write), ...(write.isUnchecked && { unchecked: true }) },
    },
    way: writer.way,
    mediaType: writer.mediaType,
    view: edit.view,
    // Where each write makes a new version, as in Vault, the time of its making tells nothing.
    identity: isSame(identityOf(then), identityOf(now)) ? identityOf(now) : idsOf(now),
    ...changed,
  } satisfies Edited
})
