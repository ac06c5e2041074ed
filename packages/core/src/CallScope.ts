import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { ApiClient } from "./ApiClient.ts"
import type { ApiRequest, Deadline } from "./ApiRequest.ts"
import { invalidArguments, unusableValues } from "./arguments.ts"
import type { Call, TraceHeaders } from "./Call.ts"
import type { Toolset } from "./Catalog.ts"
import type { Desk } from "./consent/Desk.ts"
import type { Sealer } from "./consent/Sealer.ts"
import type { Venue } from "./consent/Venue.ts"
import { asToolRefused, type InsufficientScope, ToolRefused } from "./errors.ts"
import type { JsonObject } from "./json.ts"
import type { Ledger } from "./ledger/Ledger.ts"
import type { Safe } from "./ledger/Safe.ts"
import type { Observer } from "./Observers.ts"
import { planOf } from "./plan/Plan.ts"
import type { Writes } from "./plan/Writes.ts"
import type { Policy } from "./policy/Policy.ts"
import type { Reply } from "./result/Reply.ts"
import type { Settings } from "./Settings.ts"
import { unknownTool } from "./suggestions.ts"
import type { CallContext, PrepareContext, Step, Tool } from "./Tool.ts"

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
  readonly settings: Settings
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

const prepareContext = (scope: CallScope): PrepareContext => ({
  caller: scope.call.caller,
  prepare(name, args) {
    const { toolset } = scope
    const tool = toolset.find(name)
    if (!tool || "resolve" in tool)
      return Effect.fail(
        new ToolRefused({ code: "unknown_tool", message: unknownTool(name, toolset.tools).message }),
      )
    // The caller was let in for the call as a whole, so a part that is closed to them is no reason to sign in again.
    return Effect.mapError(prepareStep(scope, tool, args), asToolRefused)
  },
})

/** Checks that the caller may use the tool, validates the arguments, and resolves what would be sent. */
export function prepareStep(
  scope: CallScope,
  tool: Tool,
  args: JsonObject,
): Effect.Effect<Step, ToolRefused | InsufficientScope> {
  const refusal = scope.services.policy.refusal(tool, scope.call.caller)
  if (refusal) return Effect.fail(refusal)
  const problems = unusableValues(args)
  if (problems.length > 0) return Effect.fail(invalidArguments(problems))
  return Effect.map(tool.prepare(args, prepareContext(scope)), (prepared) => ({ ...prepared, tool }))
}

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

function runRead(scope: CallScope, step: Step): Effect.Effect<Reply, ToolRefused> {
  if (step.tool.effect !== "read") return Effect.fail(notCleared(step.tool.name, "this call may only read"))
  const verdict = scope.services.policy.judge(planOf(step), scope.call.caller)
  if (verdict.kind === "run") return step.run(readContext(scope, step))
  return Effect.fail(verdict.kind === "refuse" ? verdict.refusal : needsConfirmation(step.tool))
}

function rehearse(scope: CallScope, step: Step): Effect.Effect<Reply, ToolRefused> {
  const verdict = scope.services.policy.judge([step], scope.call.caller)
  if (verdict.kind === "refuse") return Effect.fail(verdict.refusal)
  const message = `${step.tool.name} declares no dry run for this call.`
  return (
    step.rehearse?.(readContext(scope, step)) ?? Effect.fail(new ToolRefused({ code: "no_dry_run", message }))
  )
}

/** For a read, and for every preview: nothing that writes gets through it. */
export function readContext(scope: CallScope, step: Step): CallContext {
  const { caller, prepare } = prepareContext(scope)
  const send = sendAs(scope)
  return {
    caller,
    prepare,
    deadline: scope.deadline,
    mask: scope.services.policy.maskOf(step),
    send: (request, upstream) =>
      isHarmless(request)
        ? send(request, upstream)
        : Effect.fail(notCleared(`${request.method} ${request.path}`, "this call may only read")),
    run: (inner) => runRead(scope, inner),
    rehearse: (inner) => rehearse(scope, inner),
    report: (progress) => scope.call.onProgress?.(progress),
  }
}
