import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { ApiClient } from "./ApiClient.ts"
import type { ApiRequest, Deadline } from "./ApiRequest.ts"
import { invalidArguments, unusableValues } from "./arguments.ts"
import type { Call, Instrument, TraceHeaders } from "./Call.ts"
import type { Toolset } from "./Catalog.ts"
import type { Desk } from "./consent/Desk.ts"
import type { Sealer } from "./consent/Sealer.ts"
import type { Venue } from "./consent/Venue.ts"
import { asToolRefused, type InsufficientScope, internalError, ToolRefused } from "./errors.ts"
import { extended } from "./extended.ts"
import type { JsonObject } from "./json.ts"
import type { Ledger } from "./ledger/Ledger.ts"
import type { Safe } from "./ledger/Safe.ts"
import { prepareGuarded } from "./masking/lifting.ts"
import { holdRequest } from "./memory.ts"
import type { Observer } from "./Observers.ts"
import { planOf } from "./plan/Plan.ts"
import type { Writes } from "./plan/Writes.ts"
import type { Policy, Verdict } from "./policy/Policy.ts"
import type { Rereads } from "./Rereads.ts"
import type { Reply } from "./result/Reply.ts"
import type { Settings } from "./Settings.ts"
import { inShare } from "./Share.ts"
import { unknownTool } from "./suggestions.ts"
import type { CallContext, PrepareContext, Step, Tool } from "./Tool.ts"
import { beginInSlices } from "./turns.ts"

/** What the calls of one server share. */
export interface Services {
  readonly api: ApiClient["Service"]
  readonly policy: Policy["Service"]
  readonly ledger: Ledger["Service"]
  readonly sealer: Sealer["Service"]
  readonly safe: Safe["Service"]
  readonly desk: Desk["Service"]
  readonly venue: Venue
  readonly writes: Writes
  readonly rereads?: Rereads | undefined
  readonly settings: Settings
  readonly instrument: Instrument
}

/** One call and all that it works with. */
export interface CallScope {
  readonly call: Call
  readonly services: Services
  readonly observers: Required<Observer>
  /** The tools as they were when the call began. */
  readonly toolset: Toolset
  readonly deadline: Deadline
  readonly trace: TraceHeaders | undefined
  /** The fields whose secrets were masked so far. */
  readonly masked: Set<string>
}

/** How a tool of ours, which reads the ledger or asks the policy, finds the call that it runs in. */
export const CurrentCall: Context.Reference<CallScope> = Context.Reference<CallScope>(
  "countersign/CurrentCall",
  {
    defaultValue() {
      throw new Error("A built-in tool was run outside the pipeline.")
    },
  },
)

function toolIn(toolset: Toolset, name: string): Effect.Effect<Tool, ToolRefused> {
  const tool = toolset.find(name)
  return tool && "prepare" in tool
    ? Effect.succeed(tool)
    : Effect.fail(new ToolRefused({ code: "unknown_tool", message: unknownTool(name, toolset).message }))
}

export const toolNamed = ({ toolset, services }: CallScope, name: string): Effect.Effect<Tool, ToolRefused> =>
  services.rereads && !toolset.find(name)
    ? Effect.flatMap(services.rereads.after(toolset), (newest) => toolIn(newest, name))
    : toolIn(toolset, name)

const prepareContext = (scope: CallScope, excuses?: PrepareContext["excuses"]): PrepareContext => ({
  caller: scope.call.caller,
  excuses,
  // The caller was let in for the call as a whole, so a part that is closed to them is no reason to sign in again.
  prepare: (name, args) =>
    Effect.flatMap(toolNamed(scope, name), (tool) =>
      Effect.mapError(prepareStep(scope, tool, args), asToolRefused),
    ),
})

/** Checks that the caller may use the tool, validates the arguments, and resolves what would be sent. */
export function prepareStep(
  scope: CallScope,
  tool: Tool,
  args: JsonObject,
  excuses?: PrepareContext["excuses"],
): Effect.Effect<Step, ToolRefused | InsufficientScope> {
  const refusal = scope.services.policy.refusal(tool, scope.call.caller)
  if (refusal) return Effect.fail(refusal)
  return Effect.flatMapEager(beginInSlices(unusableValues(args)), (problems) => {
    if (problems.length > 0) return Effect.fail(invalidArguments(problems))
    return Effect.flatMapEager(prepareGuarded(tool, args, prepareContext(scope, excuses)), (prepared) =>
      holdRequest(scope.call, extended(prepared, { tool })),
    )
  })
}

/** A rule's condition may hold the thread for a while. */
export const judge = ({ services, call }: CallScope, plan: ReadonlyArray<Step>): Effect.Effect<Verdict> =>
  inShare(() => Effect.succeed(services.policy.judge(plan, call.caller)))

export const auditRefusal = (
  { observers, call }: Pick<CallScope, "observers" | "call">,
  tool: string,
  refusal: Parameters<typeof asToolRefused>[0],
): Effect.Effect<void> =>
  Effect.map(call.caller.identity, ({ name: caller }) => {
    const { code: reason = "refused", rule } = asToolRefused(refusal)
    observers.onAudit({ caller, callerName: call.caller.label, tool, outcome: "refused", reason, rule })
  })

export const notCleared = (what: string, why: string): ToolRefused =>
  new ToolRefused({ code: "write_not_cleared", message: `${what} was not sent: ${why}.` })

export const needsConfirmation = ({ name }: Tool): ToolRefused =>
  new ToolRefused({
    code: "needs_confirmation",
    message: `${name} must be confirmed, which cannot be done from here. Nothing was sent. Call it as a tool of its own.`,
  })

export const isHarmless = ({ kind }: ApiRequest): boolean => kind === "read" || kind === "rehearsal"

/** Sends whatever it is given, so it is for those who have checked. */
export const sendAs =
  ({ services, call, deadline, trace }: CallScope): CallContext["send"] =>
  (request, upstream) => {
    const traced =
      trace && !request.foreign ? { ...request, headers: { ...trace, ...request.headers } } : request
    return services.api.send(traced, upstream, call.caller, deadline)
  }

/** Nobody is asked about steps, and none is claimed, that could not be sent for want of a credential. */
export const getCredentials = (
  { services: { api }, call, deadline }: CallScope,
  steps: ReadonlyArray<Step>,
): Effect.Effect<void, ToolRefused> =>
  Effect.forEach(
    steps,
    ({ request, upstream }) =>
      (request && upstream && api.getReady?.(request, upstream, call.caller, deadline)) ?? Effect.void,
    { discard: true },
  )

function runRead(scope: CallScope, step: Step): Effect.Effect<Reply, ToolRefused> {
  if (step.tool.effect !== "read") return Effect.fail(notCleared(step.tool.name, "this call may only read"))
  return Effect.flatMap(judge(scope, planOf(step)), (verdict) =>
    verdict.kind === "run"
      ? step.run(readContext(scope, step))
      : Effect.fail(verdict.kind === "refuse" ? verdict.refusal : needsConfirmation(step.tool)),
  )
}

/** Runs a read that is traced and counted as a call of its own, below the call that makes it. */
export const runTracedRead = Effect.fnUntraced(function* (
  scope: CallScope,
  step: Step,
): Effect.fn.Return<Reply, ToolRefused> {
  let ended: Result.Result<Reply, ToolRefused> = Result.fail(internalError())
  const read = (trace?: TraceHeaders) =>
    Effect.map(Effect.result(runRead({ ...scope, trace }, step)), (result) => {
      ended = result
      return { isError: Result.isFailure(result) || result.success.isError === true }
    })
  const call = { name: step.tool.name, args: step.args, caller: scope.call.caller, meta: scope.trace }
  yield* Effect.orDie(scope.services.instrument(read, step.tool, call))
  return yield* Effect.fromResult(ended)
})

function rehearse(scope: CallScope, step: Step): Effect.Effect<Reply, ToolRefused> {
  const verdict = scope.services.policy.judge([step], scope.call.caller)
  if (verdict.kind === "refuse") return Effect.fail(verdict.refusal)
  const message = `${step.tool.name} declares no dry run for this call.`
  return (
    step.rehearse?.(readContext(scope, step)) ?? Effect.fail(new ToolRefused({ code: "no_dry_run", message }))
  )
}

/** For a read, and for every preview: nothing that writes gets through it. */
export function readContext(scope: CallScope, step: Pick<Step, "tool">): CallContext {
  const { caller, prepare } = prepareContext(scope)
  const send = sendAs(scope)
  return {
    caller,
    prepare,
    deadline: scope.deadline,
    mask: scope.services.policy.maskOf(step),
    secrecy: { revealed: scope.services.policy.revealedOf(step), masked: scope.masked },
    send: (request, upstream) =>
      isHarmless(request)
        ? send(request, upstream)
        : Effect.fail(notCleared(`${request.method} ${request.path}`, "this call may only read")),
    run: (inner) => runRead(scope, inner),
    rehearse: (inner) => rehearse(scope, inner),
    report: (progress) => scope.call.onProgress?.(progress),
  }
}
