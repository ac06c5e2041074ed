import * as Effect from "effect/Effect"
import { flatProblems, type FlatSchema, invalidArguments, isSet } from "../arguments.ts"
import { type CallScope, CurrentCall, notCleared, toolNamed } from "../CallScope.ts"
import { asToolRefused, type LedgerUnavailable, type Problem, ToolRefused } from "../errors.ts"
import { isList, isObject, type Json, type JsonObject } from "../json.ts"
import { holdStored } from "../memory.ts"
import { isOwn, ownEntry } from "../ledger/history.ts"
import { ofStep, recordedReply } from "../plan/notices.ts"
import { actorOf } from "../plan/Plan.ts"
import { jsonReply, type Reply } from "../result/Reply.ts"
import type { PreparedCall } from "../Tool.ts"
import { letOthersRun } from "../turns.ts"
import { type Job, MOST_STEPS, type StepDraft } from "./Draft.ts"
import { followJob } from "./follow.ts"
import { prepareDraft } from "./prepareDraft.ts"
import { ownPlan } from "./shelf.ts"

type Preparing = Effect.fn.Return<PreparedCall, ToolRefused | LedgerUnavailable>

const STEP_SCHEMA: FlatSchema = {
  type: "object",
  properties: { name: { type: "string" }, arguments: { type: "object" } },
  required: ["name"],
  additionalProperties: false,
}

function problemsWith(steps: ReadonlyArray<Json>): Array<Problem> {
  if (steps.length > MOST_STEPS)
    return [{ field: "steps", problem: `has ${steps.length} entries, and a plan has at most ${MOST_STEPS}` }]
  return steps.flatMap((step, index) =>
    isObject(step)
      ? flatProblems(STEP_SCHEMA, step).map(({ field, problem }) => ({
          field: `steps[${index}].${field}`,
          problem,
        }))
      : [{ field: `steps[${index}]`, problem: "must be an object with name and arguments" }],
  )
}

const prepareJob = Effect.fnUntraced(function* (scope: CallScope, job: Job, input: JsonObject): Preparing {
  const steps = yield* Effect.forEach(job.drafts, (draft, index) =>
    Effect.andThen(letOthersRun, Effect.mapError(prepareDraft(scope, draft), ofStep(index + 1))),
  )
  return { args: input, input, steps, job, run: () => notCleared("The plan", "it has no handler") }
})

const telling = (id: string, reply: Reply): PreparedCall => ({
  args: { plan: id },
  sendsNothing: true,
  run: () => Effect.succeed(reply),
})

/** Takes up or withdraws the caller's call that was left for approval under this id, if there is one. */
const prepareWaiting = Effect.fnUntraced(function* (
  scope: CallScope,
  id: string,
  stops: boolean,
): Effect.fn.Return<PreparedCall | undefined, ToolRefused | LedgerUnavailable> {
  const { desk } = scope.services
  const call = yield* desk.waitingCall(id)
  const docket = call && (yield* desk.docket(call.id))
  if (!call || !docket || !(yield* isOwn(scope, docket.entry))) return undefined
  if (stops) {
    if (!(yield* desk.withdraw(docket))) return yield* prepareStored(scope, id, stops)
    const message = "It is withdrawn. Nothing was sent, and nobody can approve it now."
    return telling(id, jsonReply({ outcome: { id, state: "declined" }, message }))
  }
  const { sealed, args, token } = call
  if (sealed.binding !== (yield* actorOf(scope.call.caller)).binding)
    return yield* new ToolRefused({
      code: "invalid_confirmation",
      message: "This call was made through another client, and only that one can run it. Nothing was sent.",
    })
  const resumes = { tool: yield* toolNamed(scope, sealed.tool), args, token }
  return { args: { plan: id }, resumes, run: () => notCleared("The call", "it has no handler") }
})

const prepareStored = Effect.fnUntraced(function* (scope: CallScope, id: string, stops: boolean): Preparing {
  const args = { plan: id }
  // In this order, since a plan that ends leaves its entry and is taken off the shelf.
  const plan = yield* ownPlan(scope, id, (length) => holdStored(scope.call, length))
  const begun = yield* ownEntry(scope, id)
  if (begun?.isJob) {
    const stopping = stops ? scope.services.ledger.stop(id) : Effect.void
    const following = Effect.andThen(stopping, followJob(scope, begun))
    return { args, sendsNothing: true, run: () => Effect.mapError(following, asToolRefused) }
  }
  if (begun) return telling(id, recordedReply(begun))
  if (plan && !stops)
    return { ...(yield* prepareJob(scope, plan, args)), atLeast: plan.level, approvers: plan.approvers }
  const waiting = yield* prepareWaiting(scope, id, stops)
  if (waiting) return waiting
  return yield* new ToolRefused({
    code: "not_found",
    message: plan
      ? "This plan has not begun, so there is nothing to stop. It sends nothing unless it is applied."
      : "None of your plans has this id, so this call sent nothing. A plan expires after about an hour, and a call with its approval: make it again.",
  })
})

export const prepareApply = Effect.fnUntraced(function* ({ plan, steps, stop }: JsonObject): Preparing {
  const scope = yield* CurrentCall
  const listed = isList(steps) ? steps : []
  const id = typeof plan === "string" ? plan : ""
  if ((id === "") === (listed.length === 0))
    return yield* invalidArguments([
      {
        field: "plan",
        problem: id === "" ? "is required, or steps with at least one write" : "cannot go with steps",
      },
    ])
  const stops = isSet(stop)
  if (id !== "") return yield* prepareStored(scope, id, stops)
  const problems = stops ? [{ field: "stop", problem: "goes with plan" }] : problemsWith(listed)
  if (problems.length > 0) return yield* invalidArguments(problems)
  const drafts = listed.filter(isObject).map(({ name, arguments: args }): StepDraft => ({
    name: name as string,
    args: isObject(args) ? args : {},
  }))
  return yield* prepareJob(scope, { drafts }, { steps: listed })
}, Effect.mapError(asToolRefused))
