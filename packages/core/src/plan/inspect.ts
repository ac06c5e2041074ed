import * as Effect from "effect/Effect"
import type { ApiClient } from "../ApiClient.ts"
import type { ApiResponse } from "../ApiRequest.ts"
import { type CallScope, getCredentials, readContext } from "../CallScope.ts"
import type { LedgerUnavailable, ToolRefused } from "../errors.ts"
import type { Job } from "../job/Draft.ts"
import { memberOf } from "../json.ts"
import type { History } from "../ledger/Ledger.ts"
import type { Stored } from "../ledger/LedgerStore.ts"
import type { Findings } from "../preview/Findings.ts"
import { jobPreview } from "../preview/jobPreview.ts"
import { type Preview, type StepPreview, stepPreview } from "../preview/Preview.ts"
import { clipped } from "../preview/visible.ts"
import type { Step } from "../Tool.ts"
import { inRotation, letOthersRun, type Steps } from "../turns.ts"
import { digestOfRequest, intentInFormat1, intentOf } from "./digest.ts"
import { changedRefusal, nameOfStep, ofStep } from "./notices.ts"
import { type Actor, homeOf, type Plan, planOf, positionsWithin, SIDE_BY_SIDE } from "./Plan.ts"
import { changeSince, type Precondition, sealFacts } from "./Precondition.ts"

/** A plan may read a thousand large things, so no more than this is kept for its other steps. */
const MOST_SHARED_BYTES = 16 * 1024 * 1024

/** A scope in which the same read is sent once, for steps that are looked at together. */
export function withSharedReads(scope: CallScope): CallScope {
  const { api } = scope.services
  const reads = new Map<string, ReturnType<ApiClient["Service"]["send"]>>()
  let keptBytes = 0
  const keep = (key: string, { body }: ApiResponse) =>
    Effect.sync(() => {
      if (keptBytes + body.length > MOST_SHARED_BYTES) reads.delete(key)
      else keptBytes += body.length
    })
  const send: ApiClient["Service"]["send"] = (request, upstream, ...rest) => {
    if (request.kind !== "read") return api.send(request, upstream, ...rest)
    // Two APIs may share a URL, and differ in their credentials or fixed headers.
    const key = `${upstream.name} ${digestOfRequest(request)}`
    const known = reads.get(key)
    if (known) return known
    const sending = Effect.tap(api.send(request, upstream, ...rest), (response) => keep(key, response))
    const read = Effect.runSync(Effect.cached(sending))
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
    mayBeInFormat1 ? yield* inRotation(() => intentInFormat1(step, actor)) : undefined,
  )
})

/** The local ledger answers without a pause, so a long plan makes its own. */
export const historiesOf = (scope: CallScope, plan: Plan, actor: Actor): Stored<Array<History>> =>
  Effect.forEach(
    plan,
    (step, position) =>
      Effect.andThen(
        position < SIDE_BY_SIDE.concurrency ? Effect.void : letOthersRun,
        historyOf(scope, step, actor, position === 0),
      ),
    SIDE_BY_SIDE,
  )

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

/** What is kept of a step's findings, which hold all that was read. */
interface Shown extends Pick<Precondition, "etag" | "facts">, Pick<Findings, "needsPerson"> {
  readonly preview: StepPreview
}

/** `found` is of the steps from `first` on. */
const shownOf = (scope: CallScope, plan: Plan, first: number, found: ReadonlyArray<Findings>) =>
  Effect.forEach(plan.slice(first, first + found.length), (step, offset) =>
    inRotation(function* (): Steps<Shown> {
      const findings = found[offset] ?? {}
      const { etag, facts, needsPerson, undoable } = findings
      const canBeUndone = scope.services.settings.keepUndoMs > 0 && undoable === true
      const preview = yield* stepPreview({ step, findings, canBeUndone }, first + offset, plan.length)
      return { preview, etag, facts: facts && (yield* sealFacts(facts)), needsPerson }
    }),
  )

/** A job itself has nothing to show. A target that has changed since the plan was made refuses it. */
const inspectJob = Effect.fnUntraced(function* (scope: CallScope, plan: Plan, { facts }: Job) {
  const inspectOne = Effect.fnUntraced(function* (step: Step, position: number, index: number) {
    const found = yield* inspectSteps(scope, planOf(step), index === 0)
    const [then, now] = [facts?.[index], found[0]?.facts]
    const change = then && now && (yield* inRotation(() => changeSince(then, now)))
    if (change) return yield* changedRefusal(nameOfStep(step), change, "the plan was made")
    return yield* shownOf(scope, plan, position, found)
  })
  const shown = yield* Effect.forEach(
    positionsWithin(plan[0]),
    ({ step, position }, index) => Effect.mapError(inspectOne(step, position, index), ofStep(index + 1)),
    SIDE_BY_SIDE,
  )
  return [...(yield* shownOf(scope, plan, 0, [{}])), ...shown.flat()]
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
  const shown = job
    ? yield* inspectJob(shared, plan, job)
    : yield* shownOf(scope, plan, 0, yield* inspectSteps(shared, plan))
  const previews = shown.map(({ preview }) => preview)
  const [call, ...steps] = previews
  const apis = [...new Set(plan.flatMap(({ upstream }) => upstream?.name || []))]
  return {
    preview: {
      api: clipped(apis.join(" and ") || scope.toolset.title, 80),
      caller: clipped(actor.label ?? actor.name, 200),
      ...(job ? yield* inRotation(() => jobPreview(called, job, previews)) : { warnings: [], call, steps }),
    },
    needsPerson: shown.some(({ needsPerson }) => needsPerson),
    preconditions: shown.map(({ etag, facts }, position) => ({
      etag,
      facts,
      success: histories[position]?.succeeded?.id || undefined,
      lifts: histories[position]?.blocker?.id,
    })),
  }
})
