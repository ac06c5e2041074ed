// What the model is told of a job: counts, what was made, what stopped it, and what remains.
import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import type { CallScope } from "../CallScope.ts"
import { ID_LENGTH } from "../consent/Challenge.ts"
import type { LedgerUnavailable } from "../errors.ts"
import type { Json, JsonObject } from "../json.ts"
import { MAY_HAVE_HAPPENED, meaningOf } from "../ledger/Details.ts"
import { labelOf, type Link, type Reference, type StepDraft } from "./Draft.ts"
import { flawOf, withLinked } from "./prepareDraft.ts"
import { countOf, type Report } from "./Report.ts"
import { ownPlan, shelve, type StoredPlan } from "./shelf.ts"

const MOST_MADE = 100

/** Where the fields of a step's answer that the plan refers to are kept, by label. */
export const valuesShelfOf = (stepId: string): string => `values ${stepId}`

const valuesFor = Effect.fnUntraced(function* (
  { services }: CallScope,
  { steps }: Report,
  references: ReadonlyArray<Reference>,
): Effect.fn.Return<JsonObject, LedgerUnavailable> {
  const wanted = new Set<number | undefined>(references.map(({ step }) => step))
  const sources = steps.filter(({ number, state }) => state === "succeeded" && wanted.has(number))
  const kept = yield* Effect.forEach(sources, ({ id }) => services.safe.fetch<JsonObject>(valuesShelfOf(id)))
  return Object.assign({}, ...kept)
})

/** The steps that were not sent, numbered anew. One that needs a value which will never come is left out. */
function remainderOf({ drafts, returns = [] }: StoredPlan, { steps }: Report, values: JsonObject) {
  const sent = new Set(steps.flatMap(({ number, state }) => (state === "not_sent" ? [] : number)))
  const numbers = new Map<number, number>()
  const moved = <A extends Reference>(reference: A): Array<A> => {
    const step = numbers.get(reference.step)
    return step ? [{ ...reference, step }] : []
  }
  function valueFor(link: Link): Json {
    const [still] = moved(link)
    return still ? labelOf(still) : (values[labelOf(link)] ?? null)
  }
  const carried = ({ links = [], ...draft }: StepDraft): StepDraft | undefined =>
    links.some((link) => flawOf(valueFor(link)))
      ? undefined
      : { ...draft, args: withLinked(draft.args, links, valueFor), links: links.flatMap(moved) }
  const rest: Array<StepDraft> = []
  for (const [index, draft] of drafts.entries()) {
    const next = sent.has(index + 1) ? undefined : carried(draft)
    if (next) numbers.set(index + 1, rest.push(next))
  }
  return { drafts: rest, returns: returns.flatMap(moved), leftOut: drafts.length - sent.size - rest.length }
}

/** The rest has one id however often it is asked for, so it too runs at most once. */
const offerRemainder = Effect.fnUntraced(function* (
  scope: CallScope,
  plan: StoredPlan,
  report: Report,
  values: JsonObject,
): Effect.fn.Return<JsonObject, LedgerUnavailable> {
  const { leftOut, ...rest } = remainderOf(plan, report, values)
  const id = hash("sha256", `the rest of ${plan.id}`).slice(0, ID_LENGTH)
  const dropped = leftOut > 0 ? ` ${leftOut} steps need an answer that never came, and are in no plan.` : ""
  if (rest.drafts.length === 0) return { next: dropped.trim() || undefined }
  if (yield* scope.services.ledger.find(id))
    return { next: `The steps that were not sent were taken up as the plan ${id}.` }
  return {
    plan: yield* shelve(scope, { ...plan, ...rest, id, facts: undefined }),
    next: `The steps that were not sent are a new plan. If the user still wants them, give its id to apply_plan. Do not run the script again: that would repeat the first steps.${dropped}`,
  }
})

const aftermathOf = Effect.fnUntraced(function* (
  scope: CallScope,
  report: Report,
): Effect.fn.Return<JsonObject, LedgerUnavailable> {
  const plan = yield* ownPlan(scope, report.id)
  if (!plan) return {}
  const { drafts, returns = [] } = plan
  const isWhole = report.state === "succeeded"
  const links = isWhole ? [] : drafts.flatMap((draft) => draft.links ?? [])
  const values = yield* valuesFor(scope, report, [...returns, ...links])
  const returned = returns.map(labelOf).map((label) => [label, values[label]])
  return {
    ...(!isWhole && (yield* offerRemainder(scope, plan, report, values))),
    values: returned.length > 0 ? Object.fromEntries(returned) : undefined,
  }
})

function stopperOf({ steps, stopped }: Report): JsonObject {
  const step = steps.find(({ state }) => state !== "succeeded")
  const why = step?.stopped ?? stopped
  const inDoubt = step?.state === "unknown" || step?.state === "dispatched"
  const which = step ? `The plan stopped at step ${step.number}, ${step.action}.` : "The plan stopped."
  return {
    error: [which, why?.message, inDoubt && MAY_HAVE_HAPPENED].filter(Boolean).join(" "),
    code: why?.code,
    stopped_at: step && { step: step.number, id: step.id, state: step.state, status: step.status },
  }
}

export const summaryOf = Effect.fnUntraced(function* (
  scope: CallScope,
  report: Report,
): Effect.fn.Return<JsonObject> {
  const { id, state, total, steps } = report
  const [succeeded, failed] = [countOf(report, "succeeded"), countOf(report, "failed")]
  const outcome = { id, state }
  if (state === "dispatched")
    return {
      outcome,
      counts: { succeeded, failed, unknown: countOf(report, "unknown"), not_sent: 0 },
      message: `The plan is running, unless its server has just ended: ${succeeded} of ${total} steps are done. Follow it with apply_plan {plan: "${id}"}, or end it by adding stop: true. Do not start it again.`,
    }
  const unknown = countOf(report, "unknown", "dispatched")
  const counts = { succeeded, failed, unknown, not_sent: total - succeeded - failed - unknown }
  if (state === "declined")
    return { outcome: { ...outcome, reason: report.reason }, counts, message: meaningOf(report) }
  const made = steps.flatMap(({ number, made: names }) => (names ? [{ step: number, ...names }] : []))
  return {
    ...(succeeded < total && stopperOf(report)),
    outcome,
    counts,
    // What has happened must be told even if the ledger has gone since.
    ...(yield* Effect.orElseSucceed(aftermathOf(scope, report), () => ({}))),
    made: made.length > 0 ? made.slice(0, MOST_MADE) : undefined,
    more_made: made.length > MOST_MADE ? "confirmation_status lists the rest under this id." : undefined,
  }
})
