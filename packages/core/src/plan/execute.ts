// For each step: check, claim, send, record.
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Schedule from "effect/Schedule"
import { timeLeft } from "../ApiRequest.ts"
import { type CallScope, needsConfirmation, notCleared, readContext, sendAs } from "../CallScope.ts"
import { newId } from "../consent/Challenge.ts"
import { asToolRefused, type LedgerUnavailable, ToolRefused } from "../errors.ts"
import { type DetailedEntry, type Details, withDetails } from "../ledger/Details.ts"
import type { NewEntry, Outcome } from "../ledger/Entry.ts"
import type { Claim } from "../ledger/Ledger.ts"
import type { Stored } from "../ledger/LedgerStore.ts"
import { plainTime } from "../ledger/time.ts"
import type { Level } from "../policy/Level.ts"
import type { Findings } from "../preview/Findings.ts"
import { headlineOf, namingOf } from "../preview/Preview.ts"
import { clipped } from "../preview/visible.ts"
import type { Reply } from "../result/Reply.ts"
import type { CallContext, Step } from "../Tool.ts"
import { type Baselines, makeBaselines, nameOfStep } from "./Baselines.ts"
import { digestOfStep, intentOf } from "./digest.ts"
import { guardedSend } from "./guard.ts"
import {
  blockedRefusal,
  changedRefusal,
  expiredRefusal,
  recordedReply,
  unknownOutcomeReply,
} from "./notices.ts"
import { perform, type Performed, type Sent } from "./perform.ts"
import { type Actor, type Plan, planOf, stepIdOf } from "./Plan.ts"
import type { Precondition } from "./Precondition.ts"

/** After a step's own deadline, the time to record its outcome before its entry reads as `unknown`. */
export const RECORDING_MS = 2000
const RECORDING_RETRIES = { schedule: Schedule.exponential(100), times: 5 }
/** A ledger that hangs must not keep the answer back until the client has given up. */
const RECORDING_LIMIT_MS = 8000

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
}

export type Ended =
  | ({ readonly kind: "ran"; readonly id: string } & Performed)
  /** Its entry had been claimed before, so it was not run now. */
  | { readonly kind: "used"; readonly entry: DetailedEntry }

type Refusal = ToolRefused | LedgerUnavailable

export const detailsOf = ({ label }: Actor, step: Step, found: Findings = {}): Details => ({
  callerLabel: label,
  action: headlineOf(namingOf(step, found)),
  method: step.request?.method,
  path: step.request && clipped(step.request.path, 2000),
})

/** A step's entry, but for its details. */
export function entryFor(
  { toolset }: CallScope,
  { id, actor, consent }: Clearance,
  { step, position }: Placed,
): NewEntry {
  const covering = position === undefined ? undefined : consent
  return {
    id: position === undefined ? newId() : stepIdOf(id, position),
    owner: actor.owner,
    caller: actor.name,
    tool: step.tool.name,
    digest: digestOfStep(step),
    // A read may be repeated freely, so each has an intent of its own.
    intent: step.tool.effect === "read" ? newId() : intentOf(step, actor, toolset.baseUrl),
    level: covering?.level,
    approver: covering?.approver,
    upstream: toolset.baseUrl || undefined,
    plan: position === 0 ? undefined : id,
    steps: step.steps?.length || undefined,
  }
}

/** The model hears what happened even if the ledger cannot. The entry then reads as `unknown`, which is safe. */
export const recording = ({ observers }: CallScope, write: Stored<unknown>): Effect.Effect<void> =>
  write.pipe(
    Effect.retry(RECORDING_RETRIES),
    Effect.timeout(RECORDING_LIMIT_MS),
    Effect.match({ onSuccess: () => {}, onFailure: (error) => observers.onDefect(error, "ledger") }),
  )

export function audit(
  { observers }: CallScope,
  entry: NewEntry,
  { state, status, requestId }: Outcome,
): void {
  const { id: confirmation, plan, caller, tool, digest, level, approver } = entry
  observers.onAudit({
    caller,
    tool,
    confirmation,
    plan,
    digest,
    level,
    approver,
    outcome: state,
    status,
    apiRequestId: requestId,
  })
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
  { step, position }: Placed,
): Effect.fn.Return<Ended, Refusal> {
  const { baselines, consent, successes } = execution
  const entry = entryFor(scope, execution, { step, position })
  const isPlanned = position !== undefined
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
    knownSuccess: consent && isPlanned ? (successes.get(entry.intent) ?? success) : undefined,
    runMs: Math.ceil(timeLeft(scope.deadline)) + RECORDING_MS,
  }
  const details = detailsOf(execution.actor, step, Result.getOrUndefined(verified))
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
      run: innerRunner(scope, execution, { step, position }, sent),
    }),
  }
  const performed = yield* perform(step, context, sent, scope.observers)

  audit(scope, entry, performed.outcome)
  yield* recording(scope, scope.services.ledger.settle(entry.id, performed.outcome))
  if (performed.outcome.state === "succeeded") {
    successes.set(entry.intent, entry.id)
    yield* baselines.advance(scope, step, performed.reply, affected)
  }
  return { kind: "ran", id: entry.id, ...performed }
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
function innerRunner(scope: CallScope, execution: Execution, outer: Placed, sent: Sent): CallContext["run"] {
  const read = readContext(scope, outer.step).run
  let isHalted = false

  const write = Effect.fnUntraced(function* (inner: Step) {
    const placed = isHalted
      ? notCleared(nameOfStep(inner), "an earlier write did not end well")
      : placeOf(scope, execution, outer, inner)
    if (placed instanceof ToolRefused) return yield* placed
    if (placed.position !== undefined) execution.begun.add(placed.position)
    const slot = sent.inner.push({ state: "unknown" }) - 1
    const ended = yield* Effect.result(executeStep(scope, execution, placed))
    const ran = Result.isSuccess(ended) && ended.success.kind === "ran" ? ended.success : undefined
    sent.inner[slot] = ran?.outcome ?? { state: "failed" }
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
