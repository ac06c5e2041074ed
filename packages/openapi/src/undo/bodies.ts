// The body that puts earlier values back, in each way that an API takes one.
import {
  entriesOf,
  groupedBy,
  isList,
  isObject,
  type Json,
  memberOf,
  type Steps,
  unusableValues,
  valueAt,
} from "@countersign/core"
import { type Member, pointerTo, withMembers } from "../model/paths.ts"
import { type FieldPath, valuesAlong } from "../preview/FieldPath.ts"
import type { Shape } from "../preview/schemas.ts"
import { holdsMask, isBookkeeping } from "../preview/Thing.ts"
import type { ChangedField, Way } from "./UndoRecord.ts"

export interface Restoring {
  readonly body: Json
  /** The fields that this way cannot restore, with why. */
  readonly refused: ReadonlyMap<ChangedField, string>
}

/** A copy with each field as it was before, which for some is absent. */
export function restoredIn(base: Json, fields: ReadonlyArray<ChangedField>): Json {
  function restored(
    held: Json | undefined,
    within: ReadonlyArray<ChangedField>,
    depth: number,
  ): Json | undefined {
    const here = within.find(({ steps }) => steps.length === depth)
    if (here) return here.before
    if (!isObject(held) && within.every(({ before }) => before === undefined)) return held
    const byKey = groupedBy(within, ({ steps }) => steps[depth] ?? "")
    return withMembers(
      held,
      [...byKey].map(([key, deeper]): Member => [key, restored(memberOf(held, key), deeper, depth + 1)]),
    )
  }
  return fields.length > 0 ? (restored(base, fields, 0) ?? null) : base
}

export const without = (value: Json, places: ReadonlyArray<FieldPath>): Json =>
  restoredIn(
    value,
    places.filter((steps) => valueAt(value, steps) !== undefined).map((steps) => ({ steps })),
  )

function jsonPatchFor(base: Json, fields: ReadonlyArray<ChangedField>): Json {
  const restored = restoredIn(base, fields)
  const operations = fields.map((field) => {
    const missing = valuesAlong(base, field.steps)
      .slice(1)
      .findIndex((value) => (value ?? null) === null)
    const steps = missing < 0 ? field.steps : field.steps.slice(0, missing + 1)
    const [path, value] = [pointerTo(steps), valueAt(restored, steps)]
    const operation =
      value === undefined ? { op: "remove", path } : { op: missing < 0 ? "replace" : "add", path, value }
    return [path, operation] as const
  })
  return [...new Map(operations).values()]
}

const topOf = ({ steps }: ChangedField): string => steps[0] ?? ""

/** Where leaving a field out may not empty it, it must be sent as empty. `mayOmit` tells where it will. */
function withEmpties(
  takes: Shape,
  fields: ReadonlyArray<ChangedField>,
  mayOmit: (field: ChangedField) => boolean,
) {
  const refused = new Map<ChangedField, string>()
  const sendable: Array<ChangedField> = []
  for (const field of fields) {
    const { steps, before, after } = field
    const shape = takes.at(steps)
    if ((before ?? null) !== null || mayOmit(field)) sendable.push(field)
    else if (isList(after)) sendable.push({ ...field, before: [] })
    else if (shape.isNullable || (before === null && shape.says("type") === undefined))
      sendable.push({ ...field, before: null })
    else refused.set(field, "it was empty, and the API does not say how to empty it")
  }
  return { sendable, refused }
}

const only = (value: Json, isSent: (name: string, member: Json) => boolean): Json =>
  isObject(value)
    ? Object.fromEntries(entriesOf(value).filter(([name, member]) => isSent(name, member)))
    : value

/** The API may replace a nested object or merge into it, so each top-level field is sent whole. */
function fieldsFor(takes: Shape, base: Json, fields: ReadonlyArray<ChangedField>): Restoring {
  const masked = new Set([...new Set(fields.map(topOf))].filter((name) => holdsMask(memberOf(base, name))))
  const replaced = new Set(fields.filter(({ after }) => after === undefined).map(topOf))
  const { sendable, refused } = withEmpties(
    takes,
    fields.filter((field) => !masked.has(topOf(field))),
    (field) => field.steps.length > 1 && replaced.has(topOf(field)),
  )
  for (const field of fields)
    if (masked.has(topOf(field))) refused.set(field, "it lies beside a masked value")
  const names = new Set([...sendable.map(topOf), ...takes.required])
  return { body: only(restoredIn(base, sendable), (name) => names.has(name)), refused }
}

function wholeFor(
  takes: Shape,
  base: Json,
  fields: ReadonlyArray<ChangedField>,
  replaces: boolean,
): Restoring {
  // A store of any keys is written as a whole, while a form with named fields is often a partial update.
  const mayOmit = ({ steps }: ChangedField) => replaces || takes.at(steps.slice(0, -1)).isOpen
  const { sendable, refused } = withEmpties(takes, fields, mayOmit)
  const body = without(restoredIn(base, sendable), [["metadata", "resourceVersion"]])
  const isSent = (name: string, value: Json) =>
    takes.required.includes(name) ||
    (takes.sets(name) && !isBookkeeping(name) && (value !== null || takes.at([name]).isNullable))
  return { body: takes.isOpen ? body : only(body, isSent), refused }
}

function restoringBy(way: Way, takes: Shape, base: Json, fields: ReadonlyArray<ChangedField>): Restoring {
  switch (way) {
    case "merge-patch": {
      const withNulls = fields.map((field) => ({ ...field, before: field.before ?? null }))
      return { body: restoredIn({}, withNulls), refused: new Map() }
    }
    case "json-patch":
      return { body: jsonPatchFor(base, fields), refused: new Map() }
    case "fields":
      return fieldsFor(takes, base, fields)
    default:
      return wholeFor(takes, base, fields, way === "replace")
  }
}

export function* bodyFor(
  way: Way,
  takes: Shape,
  base: Json,
  fields: ReadonlyArray<ChangedField>,
): Steps<Restoring> {
  const restoring = restoringBy(way, takes, base, fields)
  yield
  const [unusable] = yield* unusableValues({ body: restoring.body })
  const why = holdsMask(restoring.body)
    ? "a masked value would have to be sent with it"
    : unusable && `a value that would have to be sent ${unusable.problem}`
  return why ? { body: null, refused: new Map(fields.map((field) => [field, why])) } : restoring
}
