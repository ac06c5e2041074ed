// For each step: check, claim, send, record.
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { timeLeft } from "../ApiRequest.ts"
import {
  type CallScope,
  getCredentials,
  needsConfirmation,
  notCleared,
  readContext,
  sendAs,
} from "../CallScope.ts"
import { newId } from "../consent/Challenge.ts"
import { asToolRefused, type LedgerUnavailable, ToolRefused } from "../errors.ts"
import { auditFields, type DetailedEntry, type Details, withDetails } from "../ledger/Details.ts"
import type { NewEntry, Outcome } from "../ledger/Entry.ts"
import type { Claim } from "../ledger/Ledger.ts"
import { plainTime } from "../ledger/time.ts"
import type { Approvers } from "../policy/Approvers.ts"
import type { Level } from "../policy/Level.ts"
import type { Findings } from "../preview/Findings.ts"
import { headlineOf, namingOf } from "../preview/Preview.ts"
import { clipped } from "../preview/visible.ts"
import type { Reply } from "../result/Reply.ts"
import type { CallContext, Step } from "../Tool.ts"
import { type Baselines, makeBaselines } from "./Baselines.ts"
import { digestOfStep, intentOf } from "./digest.ts"
import { guardedSend } from "./guard.ts"
import {
  blockedRefusal,
  changedRefusal,
  expiredRefusal,
  nameOfStep,
  recordedReply,
  unknownOutcomeReply,
} from "./notices.ts"
import { perform, type Performed, type Sent } from "./perform.ts"
import { type Actor, homeOf, type Plan, planOf, stepIdOf } from "./Plan.ts"
import type { Precondition } from "./Precondition.ts"
import { keepForUndo, learnedFrom, recording, RECORDING_MS } from "./record.ts"

/** What lets a plan run. */
export interface Clearance {
  /** Of the plan's entry, which can be claimed once. */
  readonly id: string
  readonly actor: Actor
  /** Absent for a plan that needs no confirmation. */
  readonly consent?: Consent | undefined
}

export interface Consent {
  readonly level: Level
  /** The person, where we know who it was. */
  readonly approver?: string | undefined
  /** The rules' approvers that were met. */
  readonly approvers?: ReadonlyArray<Approvers> | undefined
  readonly expiresAt: number
  readonly preconditions: ReadonlyArray<Precondition>
}

/** One plan as it runs. */
export interface Execution extends Clearance {
  readonly plan: Plan
  readonly baselines: Baselines
  /** The places of the steps that have begun. */
  readonly begun: Set<number>
  /** By intent, the entries of the steps that succeeded, which are no change for the steps after them. */
  readonly successes: Map<string, string>
}

export const beginExecution = (plan: Plan, clearance: Clearance): Execution => ({
  ...clearance,
  plan,
  baselines: makeBaselines(plan, clearance.consent?.preconditions ?? []),
  begun: new Set(),
  successes: new Map(),
})

/** A step at its place in a plan. A create that a handler makes unasked has none. */
export interface Placed {
  readonly step: Step
  readonly position?: number | undefined
  /** Its number among the steps of a job. */
  readonly number?: number | undefined
  /** The entry of the step whose handler runs it. */
  readonly parent?: string | undefined
}

export type Ended =
  | ({ readonly kind: "ran"; readonly id: string; readonly details: Details } & Performed)
  /** Its entry had been claimed before, so it was not run now. */
  | { readonly kind: "used"; readonly entry: DetailedEntry }

type Refusal = ToolRefused | LedgerUnavailable

/** A plan's verdict does not say which rule is for which step, so each is judged alone for its own entry. */
export function ruleFor({ services, call }: CallScope, step: Step): Details["rule"] {
  const verdict = services.policy.judge(planOf(step), call.caller)
  return (verdict.kind === "confirm" && verdict.rules.join(", ")) || undefined
}

export const detailsOf = (scope: CallScope, step: Step, found: Findings = {}): Details => ({
  callerLabel: scope.call.caller.label,
  rule: ruleFor(scope, step),
  action: headlineOf(namingOf(step, found)),
  method: step.request?.method,
  path: step.request && clipped(step.request.path, 2000),
  isJob: step.job && true,
})

/** A step's entry, but for its details. */
export function entryFor(
  { toolset }: CallScope,
  { id, actor, consent }: Clearance,
  { step, position, parent = id }: Placed,
): NewEntry {
  const home = homeOf(step, actor, toolset)
  const covering = position === undefined ? undefined : consent
  return {
    id: position === undefined ? newId() : stepIdOf(id, position),
    owner: home.owner,
    caller: actor.name,
    tool: step.tool.name,
    digest: digestOfStep(step),
    // A read may be repeated freely, so each has an intent of its own.
    intent: step.tool.effect === "read" ? newId() : intentOf(step, home),
    level: covering?.level,
    approver: covering?.approver,
    upstream: home.baseUrl || undefined,
    plan: position === 0 ? undefined : parent,
    steps: step.steps?.length || undefined,
  }
}

export function audit(
  { observers }: CallScope,
  entry: NewEntry,
  details: Details,
  { state: outcome, status, requestId: apiRequestId }: Outcome,
): void {
  observers.onAudit({ ...auditFields(entry, details), outcome, status, apiRequestId })
}

/** Claims a step. Gives its entry if that had been claimed before, and nothing if it is ours now. */
export const claimStep = Effect.fnUntraced(function* (
  scope: CallScope,
  step: Step,
  claim: Omit<Claim, "details" | "blockMs">,
  details: Details,
): Effect.fn.Return<DetailedEntry | undefined, Refusal> {
  const { ledger, safe, settings } = scope.services
  const result = yield* ledger.claim({
    ...claim,
    blockMs: settings.blockMs,
    details: yield* safe.lock(details, claim.id),
  })
  switch (result.kind) {
    case "won":
      return undefined
    case "used":
      return yield* withDetails(result.entry, safe)
    case "expired":
      return yield* expiredRefusal()
    case "blocked":
      return yield* blockedRefusal(yield* withDetails(result.entry, safe), ledger.sharing)
    case "repeated": {
      const how = `an identical call succeeded at ${plainTime(result.entry.claimedAt)}`
      return yield* useUp(scope, step, claim, details, changedRefusal(nameOfStep(step), how))
    }
  }
})

/** Records that a step was not sent, so that its confirmation cannot be brought back, and refuses. */
function useUp(
  scope: CallScope,
  step: Step,
  claim: Omit<Claim, "details" | "blockMs">,
  details: Details,
  refusal: ToolRefused,
): Effect.Effect<DetailedEntry, Refusal> {
  const stopped = { code: refusal.code, message: refusal.message }
  return Effect.flatMap(
    claimStep(scope, step, { ...claim, state: "not_sent" }, { ...details, stopped }),
    (used) => (used ? Effect.succeed(used) : refusal),
  )
}

/** Runs one step of a plan, at most once. It must not be interrupted. */
export const executeStep = Effect.fnUntraced(function* (
  scope: CallScope,
  execution: Execution,
  placed: Placed,
): Effect.fn.Return<Ended, Refusal> {
  const { step, position, number } = placed
  const { baselines, consent, successes } = execution
  const entry = entryFor(scope, execution, placed)
  const isPlanned = position !== undefined
  yield* getCredentials(scope, planOf(step))
  const affected = isPlanned ? baselines.begin(position) : []
  // Every target is checked before the first write, and each again before its own.
  const targets = isPlanned ? [...planOf(step).map((_, offset) => position + offset), ...affected] : []
  const verified = yield* Effect.result(baselines.verify(scope, targets))

  const { etag, lifts, success = null } = isPlanned ? baselines.of(position) : {}
  const claim = {
    ...entry,
    lifts,
    state: "dispatched" as const,
    expiresAt: position === 0 ? consent?.expiresAt : undefined,
    // A step that was shown with a value still open was shown with no past.
    knownSuccess:
      consent && isPlanned && execution.plan[position] === step
        ? (successes.get(entry.intent) ?? success)
        : undefined,
    runMs: Math.ceil(timeLeft(scope.deadline)) + RECORDING_MS,
  }
  const before = Result.getOrUndefined(verified)
  const details = { ...detailsOf(scope, step, before), number }
  if (Result.isFailure(verified) && verified.failure.code === "unverified") return yield* verified.failure
  const used = yield* Result.isFailure(verified)
    ? useUp(scope, step, claim, details, verified.failure)
    : claimStep(scope, step, claim, details)
  if (used) return { kind: "used", entry: used }

  const sent: Sent = { inner: [] }
  const context: CallContext = {
    ...readContext(scope, step),
    ...(step.tool.effect !== "read" && {
      send: guardedSend(sendAs(scope), step, { id: entry.id, etag }, (outcome) => (sent.own = outcome)),
      run: innerRunner(scope, execution, placed, entry.id, sent),
    }),
  }
  const performed = yield* perform(step, context, sent, scope.observers)

  const { outcome, reply } = performed
  audit(scope, entry, details, outcome)
  const { ledger, safe } = scope.services
  const learned = learnedFrom(step, performed)
  const locked = learned ? safe.lock({ ...details, ...learned }, entry.id) : Effect.undefined
  yield* recording(
    scope,
    Effect.flatMap(locked, (text) => ledger.settle(entry.id, outcome, text)),
  )
  if (outcome.state === "succeeded") {
    const whole = reply.whole ?? reply
    successes.set(entry.intent, entry.id)
    yield* baselines.advance(scope, step, whole, affected)
    yield* keepForUndo(scope, step, entry.id, { before, reply: whole })
  }
  return { kind: "ran", id: entry.id, details: { ...details, ...learned }, ...performed }
})

/** Where a write that a handler asks for stands in the plan, or why it may not run. */
function placeOf(
  scope: CallScope,
  { plan, begun }: Execution,
  outer: Placed,
  inner: Step,
): Placed | ToolRefused {
  const declared = outer.step.steps?.filter(({ tool }) => tool === inner.tool) ?? []
  const position = declared
    .filter((step) => digestOfStep(step) === digestOfStep(inner))
    .map((step) => plan.indexOf(step, outer.position))
    .find((candidate) => candidate > 0 && !begun.has(candidate))
  if (position !== undefined) return { step: inner, position }
  if (declared.length > 0 || inner.tool.effect !== "create")
    return notCleared(nameOfStep(inner), "it was not confirmed, or was already sent")
  const verdict = scope.services.policy.judge([inner], scope.call.caller)
  if (verdict.kind === "run") return { step: inner }
  return verdict.kind === "refuse" ? verdict.refusal : needsConfirmation(inner.tool)
}

/** Runs the steps that a handler asks for. After one that is in doubt or was stopped, no write follows. */
function innerRunner(
  scope: CallScope,
  execution: Execution,
  outer: Placed,
  parent: string,
  sent: Sent,
): CallContext["run"] {
  const read = readContext(scope, outer.step).run
  let isHalted = false

  const write = Effect.fnUntraced(function* (inner: Step) {
    const placed = isHalted
      ? notCleared(nameOfStep(inner), "an earlier write did not end well")
      : placeOf(scope, execution, outer, inner)
    if (placed instanceof ToolRefused) return yield* placed
    if (placed.position !== undefined) execution.begun.add(placed.position)
    // A read that was confirmed leaves nothing half done.
    const outcomes = inner.tool.effect === "read" ? [] : sent.inner
    const slot = outcomes.push({ state: "unknown" }) - 1
    const ended = yield* Effect.result(executeStep(scope, execution, { ...placed, parent }))
    const ran = Result.isSuccess(ended) && ended.success.kind === "ran" ? ended.success : undefined
    outcomes[slot] = ran?.outcome ?? { state: "failed" }
    isHalted ||= !ran || ran.outcome.state === "unknown"
    if (Result.isFailure(ended)) return yield* asToolRefused(ended.failure)
    if (!ran) return yield* notCleared(nameOfStep(inner), "it was already sent")
    return ran.refusal ? yield* ran.refusal : ran.reply
  }, scope.services.writes.finish)

  const isDeclared = (inner: Step) => outer.step.steps?.some(({ tool }) => tool === inner.tool)
  return (inner) => (inner.tool.effect === "read" && !isDeclared(inner) ? read(inner) : write(inner))
}

/** Runs a plan that is cleared, to its end. */
export const executePlan = Effect.fnUntraced(
  function* (scope: CallScope, plan: Plan, clearance: Clearance): Effect.fn.Return<Reply, Refusal> {
    const ended = yield* executeStep(scope, beginExecution(plan, clearance), { step: plan[0], position: 0 })
    if (ended.kind === "used") return recordedReply(ended.entry)
    const { id, outcome, reply } = ended
    if (outcome.state === "unknown") return unknownOutcomeReply(outcome, reply, id)
    const isApiWrite = plan.some(({ request }) => request && request.kind !== "read")
    return isApiWrite ? { ...reply, facts: { ...reply.facts, outcome: { id, state: outcome.state } } } : reply
  },
  (running, scope) => scope.services.writes.begin(running),
)
