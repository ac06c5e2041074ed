// What the API's own dry run adds to a preview.
import {
  asChanges,
  type CallContext,
  type Difference,
  differences,
  entriesOf,
  filterInSteps,
  type Findings,
  groupedBy,
  inRotation,
  isList,
  isObject,
  isTooLargeToCompare,
  type Json,
  looksRandom,
  mapInSteps,
  memberOf,
  REDACTED,
  type Steps,
  ToolRefused,
  valueAt,
  valueOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { listOf, objectOf, textOf } from "../model/loose.ts"
import { dryRunParameterOf } from "../model/Operation.ts"
import { mayIgnoreDryRun } from "../model/request/methodOverride.ts"
import { argumentOf } from "../model/schema/input.ts"
import type { Write } from "../tool/write.ts"
import { type Edit, editOf } from "./Edit.ts"
import { overlapping } from "./FieldPath.ts"
import { queryChanges } from "./look.ts"
import { outcomeOf, readsValues } from "./outcome.ts"
import type { Place } from "./Place.ts"
import { attempt } from "./read.ts"
import { isKubernetes } from "./schemas.ts"
import { holdsMask, idsOf, isApisOwn, isSame, movesByItself, thingIn, snakeNameOf } from "./Thing.ts"

/** A rule may mask a read and not the write, whose dry run answers the same values. `seen` is what was read here. */
function maskLike(seen: ReadonlyArray<Json>): (answer: Json) => Json {
  if (!seen.some(holdsMask)) return (answer) => answer
  if (seen.some((value) => typeof value === "string" && holdsMask(value))) {
    const shown = new Set(seen)
    return (answer) => (shown.has(answer) ? answer : REDACTED)
  }
  const maskItem = maskLike(seen.flatMap(listOf))
  const members = groupedBy(
    seen.flatMap((value) => entriesOf(objectOf(value))),
    ([key]) => key,
  )
  const masks = new Map(
    [...members].map(([key, entries]) => [key, maskLike(entries.map(([, member]) => member))]),
  )
  return (answer) => {
    if (isList(answer)) return answer.map(maskItem)
    if (!isObject(answer)) return answer
    return Object.fromEntries(
      entriesOf(answer).map(([key, member]) => [key, masks.get(key)?.(member) ?? member]),
    )
  }
}

/** What differs, if the dry run answered the thing itself or a pair of before and after. */
function* differencesIn(
  edit: Edit | undefined,
  now: Json | undefined,
  then: Json | undefined,
): Steps<Array<Difference> | undefined> {
  if (!isObject(now) || !isObject(then)) return undefined
  if (isObject(then.before) && isObject(then.after) && !("after" in now))
    return yield* differences(then.before, then.after)
  const shared = Object.keys(then).filter((key) => key in now).length
  if (shared <= Object.keys(then).length / 2 || !isSame(idsOf(now), idsOf(then))) return undefined
  // An answer may be briefer than a read, so a field that it lacks is gone only if the request bears on it.
  const touched = new Set(edit && [...edit.sent, ...edit.omitted].map(([field]) => field))
  const isTold = ({ steps: [field = ""] }: Difference) => field in then || touched.has(String(field))
  const isSent = overlapping(edit?.sent ?? [])
  const isNoise = ({ steps, before }: Difference) =>
    movesByItself(String(steps.at(-1)), before) && !isSent(steps)
  const lacksSent = edit?.sent.some(
    ([field = ""]) => memberOf(edit.body, field) && field in now && !(field in then),
  )
  return lacksSent && edit?.meaning !== "merge-patch" && edit?.meaning !== "strategic"
    ? undefined
    : yield* filterInSteps(
        yield* differences(now, then),
        (one) => isTold(one) && !isApisOwn(one.steps) && !isNoise(one),
      )
}

const CHOSEN = "(chosen by the API)"
/** What a server hands out or reads from its clock, anew for each request. */
const ASSIGNED = /(^|_)(port|ips?|i_ps|ip_address|id|uid|uuid|guid|serial|token|at|timestamp)$/

const scalarsIn = (value: Json | undefined): Array<Json> =>
  typeof value === "object" ? Object.values(value ?? {}).flatMap(scalarsIn) : [value ?? null]

/** A dry run reserves nothing, so the write may be given another port or identifier than it was. */
function withoutAssigned({ args }: Write, found: ReadonlyArray<Difference>): Steps<Array<Difference>> {
  const sent = new Set(scalarsIn(args).map(textOf))
  function certain(value: Json, name: string): Json {
    if (isList(value)) return value.map((item) => certain(item, name))
    if (isObject(value))
      return Object.fromEntries(entriesOf(value).map(([key, member]) => [key, certain(member, key)]))
    if (!value || value === true || holdsMask(value) || sent.has(textOf(value))) return value
    return ASSIGNED.test(snakeNameOf(name)) || looksRandom(textOf(value)) ? CHOSEN : value
  }
  return mapInSteps(found, (one) => {
    const name = one.steps.findLast((step) => typeof step === "string") ?? ""
    return one.after === undefined ? one : { ...one, after: certain(one.after, name) }
  })
}

/** Whether the caller has itself asked for the API's dry run, in a way that the API heeds. */
export function isOwnDryRun({ api, operation, args, request, isUnchecked }: Write): boolean {
  const dryRun =
    operation.dryRun ?? (isKubernetes(operation) ? { parameter: "dryRun", value: "All" } : undefined)
  const parameter = dryRunParameterOf({ ...operation, dryRun })
  if (!parameter || isUnchecked || mayIgnoreDryRun(request)) return false
  const given = valueAt(
    args,
    argumentOf(parameter, api.headerArguments).filter((step) => step !== undefined),
  )
  return isSame(given, dryRun?.value ?? true)
}

export const foresee = Effect.fnUntraced(function* (
  context: CallContext,
  write: Write,
  { own }: Place,
  found: Findings,
): Effect.fn.Return<Findings, ToolRefused> {
  const { current, warnings = [] } = found
  // What it touches is not known, so it may be a masked value.
  if (!write.rehearse || found.isUncompared || isTooLargeToCompare(write.args.body)) return found
  const edit = own && (yield* inRotation(() => editOf(write, own.operation, current)))
  const outcome = edit && (yield* inRotation(() => outcomeOf(write, edit)))
  // Its answer, or its refusal, would tell what a masked value is.
  if (outcome ? outcome.touchesMask : readsValues(write)) return found

  const { value, problem, reply, sample } = yield* attempt(context, write.rehearse(context))
  const status = reply?.status ?? 0
  if (reply && status >= 400 && status < 500 && status !== 429) {
    const message = `The API's dry run refused this change with ${status}, so it was not offered for confirmation. Nothing has changed.`
    const details = { status, body: memberOf(valueOf(reply), "body") }
    return yield* new ToolRefused({ code: "dry_run_refused", message, details })
  }
  if (sample !== undefined)
    return {
      ...found,
      warnings: [...warnings, "The dry run passed, but its answer is too large to compare."],
    }
  if (problem) return { ...found, warnings: [...warnings, `Could not run the dry run: ${problem}`] }
  // What a delete answers is what goes, and that is shown already.
  if (value === undefined || (write.operation.method === "DELETE" && current !== undefined)) return found

  return yield* inRotation(function* (): Steps<Findings> {
    const dryRun = maskLike([current ?? null])(value)
    const differing = yield* differencesIn(edit, thingIn(current), thingIn(dryRun))
    if (!differing) return { ...found, dryRun }
    const changes = yield* asChanges(yield* withoutAssigned(write, differing))
    return {
      ...found,
      changes: [...changes, ...queryChanges(write, own)],
      isUncertain: false,
      mayLose: undefined,
    }
  })
})
