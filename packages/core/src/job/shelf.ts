// Where plans wait, encrypted, for `apply_plan`.
import * as Effect from "effect/Effect"
import { type CallScope, readContext } from "../CallScope.ts"
import type { Toolset } from "../Catalog.ts"
import { newId } from "../consent/Challenge.ts"
import { lifetimeAt } from "../consent/Venue.ts"
import { type LedgerUnavailable, ToolRefused } from "../errors.ts"
import type { Stored } from "../ledger/LedgerStore.ts"
import { withSharedReads } from "../plan/inspect.ts"
import { actorOf, planOf, SIDE_BY_SIDE } from "../plan/Plan.ts"
import { sealFacts } from "../plan/Precondition.ts"
import type { Approvers } from "../policy/Approvers.ts"
import type { ConfirmSetting } from "../policy/Level.ts"
import type { Step } from "../Tool.ts"
import { inRotation } from "../turns.ts"
import type { Job } from "./Draft.ts"

const PLAN_LIFETIME_MS = 3_600_000
/** How long after its start the rest of a plan can be offered, and its returned values told. */
export const AFTERMATH_MS = 24 * 3_600_000
const PLANS_PER_OWNER = 100

export interface StoredPlan extends Job {
  readonly id: string
  readonly owner: string
  readonly baseUrls: Toolset["baseUrls"]
  /** The verdict when it was made. */
  readonly level?: ConfirmSetting | undefined
  readonly approvers?: ReadonlyArray<Approvers> | undefined
}

/** How a plan is named to the model. */
export type PlanHandle = { readonly id: string; readonly steps: number }

const shelfOf = (id: string) => `plan ${id}`

/** The caller's plan for this server's APIs. Another's is as absent as one that never was. */
export const ownPlan = Effect.fnUntraced(function* <E = never>(
  { services, call, toolset }: CallScope,
  id: string,
  admit: (length: number) => Effect.Effect<void, E> = () => Effect.void,
): Effect.fn.Return<StoredPlan | undefined, E | LedgerUnavailable> {
  const plan = yield* services.safe.fetchIf<StoredPlan, E>(shelfOf(id), admit)
  const { owner } = yield* actorOf(call.caller)
  const isHere = Object.entries(plan?.baseUrls ?? {}).every(([api, url]) => toolset.baseUrls[api] === url)
  return plan?.owner === owner && isHere ? plan : undefined
})

export const shelve = ({ services: { safe, venue } }: CallScope, plan: StoredPlan): Stored<PlanHandle> =>
  Effect.as(safe.keep(shelfOf(plan.id), plan, PLAN_LIFETIME_MS + lifetimeAt(venue, plan), plan.owner), {
    id: plan.id,
    steps: plan.drafts.length,
  })

/** A plan that has begun no longer counts against its owner. */
export const shelveBegun = ({ services }: CallScope, plan: StoredPlan): Stored<void> =>
  services.safe.keep(shelfOf(plan.id), plan, AFTERMATH_MS)

export const unshelve = ({ services }: CallScope, id: string): Stored<void> =>
  services.ledger.records.remove(shelfOf(id))

const sealedFactsOf = (scope: CallScope, step: Step): Effect.Effect<string | null> =>
  step.look
    ? Effect.matchEffect(step.look(readContext(scope, step), {}), {
        onSuccess: ({ facts }) => (facts ? inRotation(() => sealFacts(facts)) : Effect.succeed(null)),
        onFailure: () => Effect.succeed(null),
      })
    : Effect.succeed(null)

/** Stores a new plan with what is true of its targets now. `steps` are its drafts, prepared. */
export const storePlan = Effect.fnUntraced(function* (
  given: CallScope,
  job: Omit<Job, "id" | "facts">,
  steps: ReadonlyArray<Step>,
): Effect.fn.Return<PlanHandle, ToolRefused | LedgerUnavailable> {
  const scope = withSharedReads(given)
  const { services, call, toolset } = scope
  const { owner } = yield* actorOf(call.caller)
  if ((yield* services.ledger.records.count(owner)) >= PLANS_PER_OWNER)
    return yield* new ToolRefused({
      code: "too_many_plans",
      message: `No plan was made, since ${PLANS_PER_OWNER} of yours are waiting. Apply one, or let them expire, which takes about an hour.`,
    })
  const verdict = services.policy.judge(steps.flatMap(planOf), call.caller)
  return yield* shelve(scope, {
    ...job,
    id: newId(),
    owner,
    baseUrls: toolset.baseUrls,
    ...(verdict.kind === "confirm" && { level: verdict.level, approvers: verdict.approvers }),
    facts: yield* Effect.forEach(steps, (step) => sealedFactsOf(scope, step), SIDE_BY_SIDE),
  })
})
