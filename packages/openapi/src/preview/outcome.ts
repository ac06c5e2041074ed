// What an edit will make of a thing, as far as that is known without the API.
import {
  type Difference,
  differences,
  entriesOf,
  fieldName,
  filterInSteps,
  isList,
  isObject,
  type Json,
  mapInSteps,
  memberOf,
  REDACTED,
  someInSteps,
  type Steps,
  valueAt,
} from "@countersign/core"
import { listOf, objectOf, textOf } from "../model/loose.ts"
import { withMembers } from "../model/paths.ts"
import type { Write } from "../tool/write.ts"
import { type Edit, isKept } from "./Edit.ts"
import { overlapping } from "./FieldPath.ts"
import { jsonPatched, mergePatched, strategicallyPatched } from "./patches.ts"
import { isKubernetes, isObserved, mediaTypeOf } from "./schemas.ts"
import { holdsMask, isIdentity } from "./Thing.ts"

export interface Outcome {
  /** It reads a masked value, and could put that where no mask covers it. */
  readonly needsPerson?: boolean
  /** Absent when the body could not be followed. */
  readonly found?: ReadonlyArray<Difference> | undefined
  readonly isUncertain?: boolean | undefined
  readonly mayLose?: ReadonlyArray<string> | undefined
  readonly warnings?: ReadonlyArray<string> | undefined
  /** Whether the API's dry run could tell something of a masked value: what it is, or that it equals a guess. */
  readonly touchesMask: boolean
}

/** What is there with what is sent laid over it. An empty object is shown as sent, since it may empty the field. */
function overlaid(held: Json | undefined, sent: Json, isRoot = true): Json {
  if (!isObject(sent) || !isObject(held) || (!isRoot && Object.keys(sent).length === 0)) return sent
  return withMembers(
    held,
    entriesOf(sent).map(([key, member]) => [key, overlaid(memberOf(held, key), member, false)]),
  )
}

function* looseDifferences({ base, body, sent }: Edit): Steps<Array<Difference>> {
  const isEmptied = (steps: ReadonlyArray<string>) =>
    isObject(valueAt(body, steps)) && Object.keys(objectOf(valueAt(base, steps))).length > 0
  const emptied = yield* filterInSteps(sent, isEmptied)
  const isWithinEmptied = overlapping(emptied)
  const found = yield* differences(base, overlaid(base, body))
  return [
    ...emptied.map((steps) => ({ steps, before: valueAt(base, steps), after: {} })),
    ...(yield* filterInSteps(found, ({ steps }) => !isWithinEmptied(steps))),
  ]
}

/** Whether the API may make something else of this change, although the kind of request is a standard one. */
function isInDoubt(
  { operation }: Write,
  { gives, base }: Edit,
  { steps, before, after }: Difference,
): boolean {
  const [parent, last] = [gives.at(steps.slice(0, -1)), steps.at(-1)]
  // What a mask hides may be merged with what is sent.
  if (before === REDACTED && isObject(after)) return true
  if (isIdentity(steps) || isObserved(operation, steps)) return true
  if (isKubernetes(operation) && steps[0] === "stringData") return true
  if (gives.isReadOnlyAt(steps)) return true
  if (typeof last !== "string" || parent.isOpen) return false
  // A field that goes may come back as its default, and Kubernetes does not say which have one.
  if ((after ?? null) === null)
    return (
      parent.at([last]).says("default") !== undefined || (isKubernetes(operation) && parent.declares(last))
    )
  const isKnownField = parent.declares(last) || valueAt(base, steps.map(String)) !== undefined
  return (
    parent.at([last]).says("writeOnly") === true || !(isKnownField || parent.says("additionalProperties"))
  )
}

const anyInDoubt = (write: Write, edit: Edit, found: ReadonlyArray<Difference>): Steps<boolean> =>
  someInSteps(found, (one) => isInDoubt(write, edit, one))

/** Whether the body gives a value for something that is masked. */
function writesOverMask(
  { operation }: Write,
  { base, body }: Edit,
  found: ReadonlyArray<Difference>,
): boolean {
  const aliased = isKubernetes(operation) && /"\/?stringData/.test(JSON.stringify(body)) && holdsMask(base)
  return aliased || found.some(({ before, after }) => after !== undefined && holdsMask(before))
}

/** Whether it is a JSON Patch that could give away what a mask hides. */
export const readsValues = (write: Write): boolean =>
  mediaTypeOf(write).includes("json-patch") &&
  listOf(write.args.body).some((one) => /^(copy|move|test)$/.test(textOf(memberOf(one, "op"))))

function* ofJsonPatch(write: Write, edit: Edit): Steps<Outcome> {
  const { value, stoppedAt, onMasked } = yield* jsonPatched(edit.base, listOf(edit.body))
  const warnings = [
    ...(onMasked.length > 0
      ? [`The patch copies, moves or tests a masked value: ${onMasked.join(", ")}`]
      : []),
    ...(stoppedAt
      ? [`The patch may not fit what is there now: it could not be followed from ${stoppedAt}`]
      : []),
  ]
  // What the rest of the patch would read is not known either.
  if (value === undefined)
    return { warnings, touchesMask: holdsMask(edit.base), needsPerson: holdsMask(edit.base) }
  const found = yield* differences(edit.base, value)
  return {
    found,
    warnings,
    isUncertain: onMasked.length > 0 || (yield* anyInDoubt(write, edit, found)),
    needsPerson: onMasked.length > 0,
    touchesMask: onMasked.length > 0 || writesOverMask(write, edit, found),
  }
}

/** Kubernetes writes a Secret's `stringData` into its `data`, over what is there. */
function withOverwritten({ operation }: Write, { base }: Edit, one: Difference): Difference {
  const [field, key] = one.steps
  const isAlias = isKubernetes(operation) && field === "stringData" && key !== undefined
  const held = isAlias ? valueAt(base, ["data", String(key)]) : undefined
  if (typeof held !== "string") return one
  return { ...one, before: holdsMask(held) ? held : Buffer.from(held, "base64").toString() }
}

export function* outcomeOf(write: Write, edit: Edit): Steps<Outcome> {
  const { found, ...outcome } = yield* outcomeByMeaning(write, edit)
  return {
    ...outcome,
    found: found && (yield* mapInSteps(found, (one) => withOverwritten(write, edit, one))),
  }
}

function* outcomeByMeaning(write: Write, edit: Edit): Steps<Outcome> {
  const { meaning, base, body, omitted, gives } = edit
  const told = (found: Array<Difference>, isUncertain: boolean, lost: Array<Difference["steps"]> = []) => ({
    found,
    isUncertain,
    mayLose: lost.map(fieldName),
    touchesMask: writesOverMask(write, edit, found),
  })

  switch (meaning) {
    case "json-patch":
      return yield* ofJsonPatch(write, edit)
    case "merge-patch": {
      const found = yield* differences(base, mergePatched(base, body))
      return told(found, yield* anyInDoubt(write, edit, found))
    }
    case "strategic":
      return told(yield* differences(base, yield* strategicallyPatched(base, body, gives)), true)
    case "replace": {
      const found = yield* filterInSteps(
        yield* differences(base, body),
        ({ steps, after }) => !isKept(write, edit, steps) || (after !== undefined && isIdentity(steps)),
      )
      if (!(yield* anyInDoubt(write, edit, found))) return told(found, false)
      // A list's item that is left out goes for certain. Only a field may be filled in again.
      const isLeftOut = ({ steps, after }: Difference) =>
        after === undefined && typeof steps.at(-1) === "string"
      const lost = found.filter(isLeftOut).map(({ steps }) => steps)
      return told(
        found.filter((one) => !isLeftOut(one)),
        true,
        lost,
      )
    }
    default: {
      const holdsSomething = (value: Json | undefined) =>
        value !== "" && !(isList(value) && value.length === 0)
      const lost = omitted.filter((steps) => holdsSomething(valueAt(base, steps)))
      return told(yield* looseDifferences(edit), true, lost)
    }
  }
}
