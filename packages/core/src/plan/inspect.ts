import * as Effect from "effect/Effect"
import type { ApiClient } from "../ApiClient.ts"
import { type CallScope, getCredentials, readContext } from "../CallScope.ts"
import type { LedgerUnavailable, ToolRefused } from "../errors.ts"
import type { Job } from "../job/Draft.ts"
import { memberOf } from "../json.ts"
import type { History } from "../ledger/Ledger.ts"
import type { Stored } from "../ledger/LedgerStore.ts"
import type { Findings } from "../preview/Findings.ts"
import { jobPreview } from "../preview/jobPreview.ts"
import { type Preview, stepPreview } from "../preview/Preview.ts"
import { clipped } from "../preview/visible.ts"
import type { Step } from "../Tool.ts"
import { digestOfRequest, intentInFormat1, intentOf } from "./digest.ts"
import { changedRefusal, nameOfStep, ofStep } from "./notices.ts"
import { type Actor, homeOf, type Plan, planOf, SIDE_BY_SIDE } from "./Plan.ts"
import { changeSince, type Precondition, sealFacts } from "./Precondition.ts"

/** A scope in which the same read is sent once, for steps that are looked at together. */
export function withSharedReads(scope: CallScope): CallScope {
  const { api } = scope.services
  const reads = new Map<string, ReturnType<ApiClient["Service"]["send"]>>()
  const send: ApiClient["Service"]["send"] = (request, upstream, ...rest) => {
    if (request.kind !== "read") return api.send(request, upstream, ...rest)
    // Two APIs may share a URL, and differ in their credentials or fixed headers.
    const key = `${upstream.name} ${digestOfRequest(request)}`
    const read = reads.get(key) ?? Effect.runSync(Effect.cached(api.send(request, upstream, ...rest)))
    reads.set(key, read)
    return read
  }
  return { ...scope, services: { ...scope.services, api: { ...api, send } } }
}

/** A read may be repeated freely, so only a write has a past that matters. */
const historyOf = Effect.fnUntraced(function* (
  { services: { ledger }, toolset }: CallScope,
  step: Step,
  actor: Actor,
  isCalled: boolean,
): Effect.fn.Return<History, LedgerUnavailable> {
  if (step.tool.effect === "read") return { now: yield* ledger.now }
  const mayBeInFormat1 = isCalled && ledger.sharing.kind === "replicas"
  return yield* ledger.history(
    intentOf(step, homeOf(step, actor, toolset)),
    mayBeInFormat1 ? intentInFormat1(step, actor) : undefined,
  )
})

export const historiesOf = (scope: CallScope, plan: Plan, actor: Actor): Stored<Array<History>> =>
  Effect.forEach(plan, (step, position) => historyOf(scope, step, actor, position === 0), SIDE_BY_SIDE)

/** What the API itself said, in the fields that error bodies usually have for it. */
function reasonIn({ details }: ToolRefused): string {
  const body = memberOf(details, "body")
  const said = [body, ...["detail", "message", "error", "title"].map((name) => memberOf(body, name))]
  const reason = said.find((text) => typeof text === "string")
  return reason ? `${JSON.stringify(clipped(reason, 200))} ` : ""
}

const findingsOf = Effect.fnUntraced(function* (
  scope: CallScope,
  step: Step,
  dryRun: "decides" | "warns" | "none",
) {
  const context = readContext(scope, step)
  const found = step.look ? yield* step.look(context) : {}
  if (!step.foresee || dryRun === "none") return found
  return yield* Effect.catch(step.foresee(context, found), (refusal) =>
    dryRun === "decides"
      ? Effect.fail(refusal)
      : Effect.succeed<Findings>({
          ...found,
          warnings: [
            ...(found.warnings ?? []),
            `The API's dry run refused it: ${reasonIn(refusal)}An earlier step may change that.`,
          ],
        }),
  )
})

/** What a step and those within it would do. Nothing is changed. */
const inspectSteps = Effect.fnUntraced(function* (
  scope: CallScope,
  [called, ...steps]: Plan,
  isFirst = true,
) {
  const own = yield* findingsOf(scope, called, isFirst ? "decides" : "warns")
  // A tool's own preview cannot say which of several writes its ETag is for.
  const conditional = steps.filter(({ request }) => request?.takesIfMatch)
  const versioned = own.etag && conditional.length === 1 ? conditional[0] : undefined
  const inner = yield* Effect.forEach(
    steps,
    (step, index) =>
      Effect.map(
        findingsOf(scope, step, called.look ? "none" : index === 0 && isFirst ? "decides" : "warns"),
        (found): Findings => (step === versioned ? { ...found, etag: own.etag } : found),
      ),
    SIDE_BY_SIDE,
  )
  return [
    steps.length > 0 ? { ...own, etag: undefined, facts: versioned ? undefined : own.facts } : own,
    ...inner,
  ]
})

/** A job itself has nothing to show. A target that has changed since the plan was made refuses it. */
const inspectJob = Effect.fnUntraced(function* (scope: CallScope, { steps = [] }: Step, { facts }: Job) {
  const inspectOne = Effect.fnUntraced(function* (step: Step, index: number) {
    const found = yield* inspectSteps(scope, planOf(step), index === 0)
    const [then, now] = [facts?.[index], found[0]?.facts]
    const change = then && now && changeSince(then, now)
    return change ? yield* changedRefusal(nameOfStep(step), change, "the plan was made") : found
  })
  const found = yield* Effect.forEach(
    steps,
    (step, index) => Effect.mapError(inspectOne(step, index), ofStep(index + 1)),
    SIDE_BY_SIDE,
  )
  return [{}, ...found.flat()] satisfies Array<Findings>
})

export interface Inspection {
  /** Without the warnings that come from the ledger, which are worked out whenever it is read. */
  readonly preview: Preview
  readonly preconditions: ReadonlyArray<Precondition>
  readonly needsPerson: boolean
}

/** Makes a plan's preview, and notes what must still be so for it to run. */
export const inspectPlan = Effect.fnUntraced(function* (
  scope: CallScope,
  plan: Plan,
  actor: Actor,
  histories: ReadonlyArray<History>,
): Effect.fn.Return<Inspection, ToolRefused> {
  const [called] = plan
  const { job } = called
  yield* getCredentials(scope, plan)
  const shared = withSharedReads(scope)
  const found: ReadonlyArray<Findings> = yield* job
    ? inspectJob(shared, called, job)
    : inspectSteps(shared, plan)
  const keepsUndo = scope.services.settings.keepUndoMs > 0
  const previews = plan.map((step, position) => {
    const findings = found[position] ?? {}
    return stepPreview(
      { step, findings, canBeUndone: keepsUndo && findings.undoable === true },
      position,
      plan.length,
    )
  })
  const [call, ...steps] = previews
  const apis = [...new Set(plan.flatMap(({ upstream }) => upstream?.name || []))]
  return {
    preview: {
      api: clipped(apis.join(" and ") || scope.toolset.title, 80),
      caller: clipped(actor.label ?? actor.name, 200),
      ...(job ? jobPreview(called, job, previews) : { warnings: [], call, steps }),
    },
    needsPerson: found.some(({ needsPerson }) => needsPerson),
    preconditions: found.map(({ etag, facts }, position) => ({
      etag,
      facts: facts && sealFacts(facts),
      success: histories[position]?.succeeded?.id || undefined,
      lifts: histories[position]?.blocker?.id,
    })),
  }
})
