import * as Effect from "effect/Effect"
import type { ApiClient } from "../ApiClient.ts"
import { type CallScope, readContext } from "../CallScope.ts"
import type { LedgerUnavailable, ToolRefused } from "../errors.ts"
import type { History } from "../ledger/Ledger.ts"
import type { Stored } from "../ledger/LedgerStore.ts"
import type { Findings } from "../preview/Findings.ts"
import { type Inspected, type Preview, stepPreview } from "../preview/Preview.ts"
import { clipped } from "../preview/visible.ts"
import type { Step } from "../Tool.ts"
import { digestOfRequest, intentInFormat1, intentOf } from "./digest.ts"
import { type Actor, type Plan, SIDE_BY_SIDE } from "./Plan.ts"
import { type Precondition, sealFacts } from "./Precondition.ts"

/** A scope in which the same read is sent once, for steps that are looked at together. */
export function withSharedReads(scope: CallScope): CallScope {
  const { api } = scope.services
  const reads = new Map<string, ReturnType<ApiClient["Service"]["send"]>>()
  const send: ApiClient["Service"]["send"] = (request, ...rest) => {
    if (request.kind !== "read") return api.send(request, ...rest)
    const key = digestOfRequest(request)
    const read = reads.get(key) ?? Effect.runSync(Effect.cached(api.send(request, ...rest)))
    reads.set(key, read)
    return read
  }
  return { ...scope, services: { ...scope.services, api: { send } } }
}

/** A read may be repeated freely, so only a write has a past that matters. */
const historyOf = Effect.fnUntraced(function* (
  { services: { ledger }, toolset }: CallScope,
  step: Step,
  actor: Actor,
  isCalled: boolean,
): Effect.fn.Return<History, LedgerUnavailable> {
  if (step.tool.effect === "read") return { now: yield* ledger.now }
  const history = yield* ledger.history(intentOf(step, actor, toolset.baseUrl))
  if (!isCalled || history.unsettled || history.succeeded || ledger.sharing.kind !== "replicas")
    return history
  // A claim knows nothing of the older intent, so its success is told of but not sealed.
  const { succeeded, ...older } = yield* ledger.history(intentInFormat1(step, actor))
  return { ...older, succeeded: succeeded && { ...succeeded, id: "" } }
})

export const historiesOf = (scope: CallScope, plan: Plan, actor: Actor): Stored<Array<History>> =>
  Effect.forEach(plan, (step, position) => historyOf(scope, step, actor, position === 0), SIDE_BY_SIDE)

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
            "The API's dry run refused it: an earlier step may change that.",
          ],
        }),
  )
})

/** What each step would do. Nothing is changed. */
const inspectSteps = Effect.fnUntraced(function* (given: CallScope, [called, ...steps]: Plan) {
  const scope = withSharedReads(given)
  const own = yield* findingsOf(scope, called, "decides")
  // A tool's own preview cannot say which of several writes its ETag is for.
  const conditional = steps.filter(({ request }) => request?.takesIfMatch)
  const versioned = own.etag && conditional.length === 1 ? conditional[0] : undefined
  const inner = yield* Effect.forEach(
    steps,
    (step, index): Effect.Effect<Findings, ToolRefused> =>
      step === versioned
        ? Effect.succeed({ etag: own.etag })
        : findingsOf(scope, step, called.look ? "none" : index === 0 ? "decides" : "warns"),
    SIDE_BY_SIDE,
  )
  return [
    steps.length > 0 ? { ...own, etag: undefined, facts: versioned ? undefined : own.facts } : own,
    ...inner,
  ]
})

export interface Inspection {
  /** Without the warnings that come from the ledger, which are worked out whenever it is read. */
  readonly preview: Preview
  readonly preconditions: ReadonlyArray<Precondition>
}

/** Makes a plan's preview, and notes what must still be so for it to run. */
export const inspectPlan = Effect.fnUntraced(function* (
  scope: CallScope,
  plan: Plan,
  actor: Actor,
  histories: ReadonlyArray<History>,
): Effect.fn.Return<Inspection, ToolRefused> {
  const found = yield* inspectSteps(scope, plan)
  const inspected = plan.map((step, position): Inspected => ({
    step,
    findings: found[position] ?? {},
    canBeUndone: false,
  }))
  const [call, ...steps] = inspected.map((one, position) => stepPreview(one, position, plan.length))
  return {
    preview: {
      api: clipped(scope.toolset.title, 80),
      caller: clipped(actor.label ?? actor.name, 200),
      warnings: [],
      call,
      steps,
    },
    preconditions: found.map(({ etag, facts }, position) => ({
      etag,
      facts: facts && sealFacts(facts),
      success: histories[position]?.succeeded?.id || undefined,
      lifts: histories[position]?.blocker?.id,
    })),
  }
})
