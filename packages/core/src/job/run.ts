// Runs a job's steps in order, apart from the call that began it, and stops at the first that does not succeed.
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import { type CallScope, getCredentials, needsConfirmation, notCleared } from "../CallScope.ts"
import { asToolRefused, internalError, type LedgerUnavailable, ToolRefused } from "../errors.ts"
import { firstSentence } from "../firstSentence.ts"
import { groupedBy } from "../groupedBy.ts"
import { type Json, type JsonObject, valueAt } from "../json.ts"
import type { Details } from "../ledger/Details.ts"
import {
  audit,
  beginExecution,
  claimStep,
  type Clearance,
  entryFor,
  type Execution,
  executeStep,
  ruleFor,
} from "../plan/execute.ts"
import { changedRefusal, nameOfStep, ofStep } from "../plan/notices.ts"
import { type Plan, planOf, positionsWithin } from "../plan/Plan.ts"
import { recording, RECORDING_MS } from "../plan/record.ts"
import { covers } from "../policy/Approvers.ts"
import { levelFor, meets } from "../policy/Level.ts"
import { clipped } from "../preview/visible.ts"
import { type Reply, valueOf } from "../result/Reply.ts"
import type { Step } from "../Tool.ts"
import { type Job, labelOf, type Link, type Reference, type StepDraft } from "./Draft.ts"
import { followJob, patienceOf, replyTo } from "./follow.ts"
import { flawOf, prepareDraft, withLinked } from "./prepareDraft.ts"
import { type Report, stateOf, type StepReport } from "./Report.ts"
import { AFTERMATH_MS, shelveBegun, unshelve } from "./shelf.ts"
import { valuesShelfOf } from "./summary.ts"

/** So many targets are checked under one deadline. */
const CHECKED_AT_ONCE = 100

type Refusal = ToolRefused | LedgerUnavailable

interface Run {
  readonly scope: CallScope
  readonly execution: Execution
  readonly job: Job
  readonly steps: Array<StepReport>
  /** The fields of answers that the plan refers to, by label. */
  readonly values: Map<string, Json | undefined>
  /** Whether the call that began it still waits, has answered that it is running, or was cancelled. */
  call: "waiting" | "answered" | "cancelled"
}

const leaseMs = ({ services }: CallScope): number => services.settings.callTimeoutMs + 2 * RECORDING_MS

const stopped = (message: string) => new ToolRefused({ code: "stopped", message })

/** Fails if the job is to stop. Otherwise it gives a scope with a deadline of its own. */
const goOn = Effect.fnUntraced(function* (run: Run): Effect.fn.Return<CallScope, Refusal> {
  const { scope, execution } = run
  const { ledger, writes, settings } = scope.services
  const isRenewed = yield* ledger.renew(execution.id, leaseMs(scope))
  if (writes.isEnding())
    return yield* new ToolRefused({ code: "shutting_down", message: "The server was shutting down." })
  if (run.call === "cancelled") return yield* stopped("The call was cancelled.")
  if (!isRenewed) {
    const wasAsked = (yield* ledger.find(execution.id))?.stoppedAt !== undefined
    return yield* stopped(wasAsked ? "It was asked to stop." : "Its time between two steps ran out.")
  }
  return {
    ...scope,
    call: { ...scope.call, onProgress: undefined },
    deadline: performance.now() + settings.callTimeoutMs,
  }
})

/** The step with real values for its links, validated and judged again. */
const linked = Effect.fnUntraced(function* (
  scope: CallScope,
  { execution, values }: Run,
  { name, args, links = [] }: StepDraft,
  shown: Step,
): Effect.fn.Return<Step, ToolRefused> {
  const valueFor = (link: Link) => values.get(labelOf(link)) ?? null
  for (const link of links) {
    const flaw = flawOf(valueFor(link))
    if (flaw) return yield* new ToolRefused({ code: "unusable_value", message: `${labelOf(link)} ${flaw}.` })
  }
  const step = yield* prepareDraft(scope, { name, args: withLinked(args, links, valueFor) })
  if (String(step.fileHashes) !== String(shown.fileHashes))
    return yield* changedRefusal(name, "a local file that it sends is not the one that was shown")
  const { caller, reach } = scope.call
  const verdict = scope.services.policy.judge(planOf(step), caller)
  if (verdict.kind !== "confirm") return step
  const { level, approvers } = execution.consent ?? {}
  const isCovered =
    meets(level, levelFor(verdict.level, reach?.form ?? false)) && covers(approvers, verdict.approvers)
  return isCovered ? step : yield* needsConfirmation(step.tool)
})

const referencesByStep = ({ drafts, returns = [] }: Job): ReadonlyMap<number, Array<Reference>> =>
  groupedBy([...drafts.flatMap(({ links = [] }) => links), ...returns], ({ step }) => step)

/** They are stored too, since another process may have to offer the rest of the plan. */
function keepValues({ scope, values }: Run, id: string, reply: Reply, references: ReadonlyArray<Reference>) {
  const given = references.map((one) => [labelOf(one), valueAt(valueOf(reply), one.field)] as const)
  for (const [label, value] of given) values.set(label, value)
  const kept: JsonObject = Object.fromEntries(given)
  return recording(scope, scope.services.safe.keep(valuesShelfOf(id), kept, AFTERMATH_MS))
}

const runSteps = Effect.fnUntraced(function* (run: Run): Effect.fn.Return<void, Refusal> {
  const { execution, job, steps } = run
  const { plan, baselines } = execution
  const everyTarget = [...plan.keys()]
  for (let from = 0; from < plan.length; from += CHECKED_AT_ONCE)
    yield* baselines.verify(yield* goOn(run), everyTarget.slice(from, from + CHECKED_AT_ONCE))

  const references = referencesByStep(job)
  for (const [index, { step: shown, position }] of positionsWithin(plan[0]).entries()) {
    const [number, draft] = [index + 1, job.drafts[index]]
    const scope = yield* goOn(run)
    const step = draft?.links?.length
      ? yield* Effect.mapError(linked(scope, run, draft, shown), ofStep(number))
      : shown
    const ended = yield* Effect.mapError(executeStep(scope, execution, { step, position, number }), (error) =>
      error._tag === "ToolRefused" ? ofStep(number)(error) : error,
    )
    if (ended.kind === "used") return yield* notCleared(`Step ${number}`, "it had been claimed before")
    steps.push({ id: ended.id, ...ended.details, ...ended.outcome })
    if (ended.outcome.state !== "succeeded") return
    const wanted = references.get(number)
    if (wanted) yield* keepValues(run, ended.id, ended.reply, wanted)
    if (run.call === "waiting")
      run.scope.call.onProgress?.({
        progress: number,
        total: job.drafts.length,
        message: ended.details.action ?? "",
      })
  }
})

function whyOf(refusal: Refusal): NonNullable<Details["stopped"]> {
  if (refusal._tag === "ToolRefused") return { code: refusal.code, message: refusal.message }
  return { code: asToolRefused(refusal).code, message: `The ledger became unavailable. ${refusal.message}` }
}

const runToItsEnd = Effect.fnUntraced(function* (run: Run, details: Details): Effect.fn.Return<Report> {
  const { scope, execution, job, steps } = run
  const { id, plan } = execution
  const why = yield* runSteps(run).pipe(
    Effect.catchDefect((defect) => {
      scope.observers.onDefect(defect, plan[0].tool.name)
      return Effect.fail(internalError())
    }),
    Effect.match({ onSuccess: () => undefined, onFailure: whyOf }),
  )
  const total = job.drafts.length
  const state = stateOf({ steps, total })
  const { ledger, safe } = scope.services
  audit(scope, entryFor(scope, execution, { step: plan[0], position: 0 }), details, { state })
  const locked = safe.lock<Details>({ ...details, stopped: why }, id)
  yield* recording(
    scope,
    Effect.flatMap(locked, (text) => ledger.settle(id, { state }, text)),
  )
  if (state === "succeeded" && !job.returns?.length) yield* Effect.ignore(unshelve(scope, id))
  return { id, state, total, steps, stopped: why }
})

/** Such as `40 × Add a comment, 40 × Edit an issue`. */
function actionOf({ steps = [] }: Step): string {
  const counts = new Map<string, number>()
  for (const { tool } of steps) {
    const title = firstSentence(tool.title ?? "").replace(/\.$/, "") || tool.name
    counts.set(title, (counts.get(title) ?? 0) + 1)
  }
  return clipped([...counts].map(([title, count]) => `${count} × ${clipped(title, 60)}`).join(", "), 300)
}

const MOST_NAMED = 200

/** Gives the running job, or its entry if it had been claimed before. */
const begin = Effect.fnUntraced(function* (run: Run) {
  const { scope, execution, job } = run
  const { id, plan, actor, consent, baselines } = execution
  const [called] = plan
  const { lifts, success = null } = baselines.of(0)
  const details: Details = {
    action: actionOf(called),
    callerLabel: actor.label,
    rule: ruleFor(scope, called),
    isJob: true,
    planned: called.steps?.slice(0, MOST_NAMED).map((step) => clipped(nameOfStep(step), 160)),
  }
  const claim = {
    ...entryFor(scope, execution, { step: called, position: 0 }),
    state: "dispatched" as const,
    lifts,
    knownSuccess: success,
    expiresAt: consent?.expiresAt,
    runMs: leaseMs(scope),
  }
  yield* getCredentials(scope, plan)
  const used = yield* claimStep(scope, called, claim, details)
  if (used) return { used }
  const stored = {
    ...job,
    id,
    owner: actor.owner,
    baseUrls: scope.toolset.baseUrls,
    level: called.atLeast,
    approvers: called.approvers,
  }
  yield* recording(scope, shelveBegun(scope, stored))
  const running = scope.services.writes.finish(runToItsEnd(run, details))
  return { fiber: yield* Effect.forkDetach(running, { startImmediately: true }) }
})

export const runJob = Effect.fnUntraced(function* (
  scope: CallScope,
  plan: Plan,
  job: Job,
  clearance: Clearance,
): Effect.fn.Return<Reply, Refusal> {
  const execution = beginExecution(plan, clearance)
  const run: Run = { scope, execution, job, steps: [], values: new Map(), call: "waiting" }
  const waiting = Effect.gen(function* () {
    const { used, fiber } = yield* scope.services.writes.begin(begin(run))
    if (used) return yield* followJob(scope, used)
    const ended = yield* Effect.timeoutOption(Fiber.join(fiber), patienceOf(scope))
    run.call = "answered"
    const running: Report = {
      id: clearance.id,
      state: "dispatched",
      total: job.drafts.length,
      steps: run.steps,
    }
    return yield* replyTo(
      scope,
      Option.getOrElse(ended, () => running),
    )
  })
  return yield* Effect.onInterrupt(waiting, () => Effect.sync(() => (run.call = "cancelled")))
})
