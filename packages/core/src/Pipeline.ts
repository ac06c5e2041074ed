import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { ApiClient } from "./ApiClient.ts"
import { type Call, type CallError, Instrument, isQuestion, type Question, type Rejection } from "./Call.ts"
import { withFewNames } from "./arguments.ts"
import {
  auditRefusal,
  type CallScope,
  CurrentCall,
  judge,
  prepareStep,
  readContext,
  type Services,
} from "./CallScope.ts"
import { Catalog, type Toolset } from "./Catalog.ts"
import { Desk } from "./consent/Desk.ts"
import { passGate, recall } from "./consent/gate.ts"
import { Sealer } from "./consent/Sealer.ts"
import { CurrentVenue } from "./consent/Venue.ts"
import {
  asToolRefused,
  type CatalogUnavailable,
  type InsufficientScope,
  internalError,
  type LedgerUnavailable,
  type ToolRefused,
} from "./errors.ts"
import type { Json, JsonObject } from "./json.ts"
import { Ledger } from "./ledger/Ledger.ts"
import { Safe } from "./ledger/Safe.ts"
import { tellingOfMasks } from "./masking/secrets.ts"
import { Observers, observersOf } from "./Observers.ts"
import { executePlan } from "./plan/execute.ts"
import { planOf } from "./plan/Plan.ts"
import { makeWrites } from "./plan/Writes.ts"
import { Policy } from "./policy/Policy.ts"
import { TOKEN_ARGUMENT } from "./publish.ts"
import { makeRereads, type Rereads } from "./Rereads.ts"
import { refusalReply, type Reply, type ToolResult } from "./result/Reply.ts"
import { shape } from "./result/shape.ts"
import { Settings } from "./Settings.ts"
import { unknownTool } from "./suggestions.ts"
import type { Route, Tool } from "./Tool.ts"

type Refusal = ToolRefused | Rejection | LedgerUnavailable

/** The tool that a call is for, its own arguments, and the confirmation that it brings. */
interface Found {
  readonly tool: Tool
  readonly args: JsonObject
  readonly token?: Json | undefined
}

function find(
  named: Tool | Route,
  { args: given, resumed }: Pick<Call, "args" | "resumed">,
): Effect.Effect<Found, ToolRefused> {
  const routed = Effect.flatMapEager(withFewNames(given), (args) =>
    "resolve" in named ? named.resolve(args) : Effect.succeed({ tool: named, args }),
  )
  return Effect.mapEager(routed, ({ tool, args }) => {
    if (!(TOKEN_ARGUMENT in args)) return { tool, args, token: resumed?.state }
    const { [TOKEN_ARGUMENT]: token, ...own } = args
    // Some models fill every optional argument, with null or an empty string.
    return { tool, args: own, token: resumed?.state ?? (token || undefined) }
  })
}

function seeksTools(toolset: Toolset, { tool, name, args }: Call): boolean {
  const named = tool ?? toolset.find(name)
  return !named || named.seeksTools?.(args) === true
}

function resultOf(
  { services, masked }: CallScope,
  reply: Reply,
  wrote: boolean,
  canRepeat = false,
): ToolResult {
  const { confirmation, verbatim, isError = false } = reply
  if (verbatim) return { verbatim, isError }
  const result = shape(
    tellingOfMasks(reply, masked, canRepeat),
    services.settings.resultBudget,
    wrote && !confirmation,
  )
  return confirmation ? { ...result, confirmation } : result
}

/** Prepare a plan, judge each step, preview and get consent, execute, shape. */
const answer = Effect.fnUntraced(function* (
  scope: CallScope,
  { tool, args, token }: Found,
): Effect.fn.Return<ToolResult | Question, Refusal> {
  const step = yield* prepareStep(scope, tool, args)
  if (step.resumes) return yield* answer(scope, step.resumes)
  if (step.sendsNothing) return resultOf(scope, yield* step.run(readContext(scope, step)), false)
  const plan = planOf(step)

  const verdict = yield* judge(scope, plan)
  if (verdict.kind === "refuse") return yield* verdict.refusal
  const writes = tool.effect !== "read"
  if (verdict.kind === "run" && !writes)
    return resultOf(scope, yield* step.run(readContext(scope, step)), false, !tool.builtIn)

  const passage = yield* passGate(scope, plan, verdict.kind === "confirm" ? verdict : undefined, {
    args,
    token,
  })
  if (isQuestion(passage)) return passage
  if (!("clearance" in passage)) return resultOf(scope, passage, false)

  if (writes) scope.services.rereads?.noteWrite()
  if (!step.job) return resultOf(scope, yield* executePlan(scope, plan, passage.clearance), writes, !writes)
  const { runJob } = yield* Effect.promise(() => import("./job/run.ts"))
  return resultOf(scope, yield* runJob(scope, plan, step.job, passage.clearance), true)
})

const refuse = Effect.fnUntraced(function* (
  scope: CallScope,
  tool: string,
  refusal: Refusal,
  token?: Json,
): Effect.fn.Return<ToolResult, Rejection> {
  yield* auditRefusal(scope, tool, refusal)
  if (refusal._tag === "InsufficientScope") return yield* refusal
  const isRecalled = token !== undefined && refusal._tag !== "LedgerUnavailable"
  const recalled = isRecalled
    ? yield* Effect.catch(recall(scope, token, asToolRefused(refusal)), (down) =>
        Effect.succeed(asToolRefused(down)),
      )
    : undefined
  if (refusal._tag === "InvalidChallenge" && !recalled) return yield* refusal
  return resultOf(scope, refusalReply(recalled ?? asToolRefused(refusal)), false)
})

const answerOrRefuse = (scope: CallScope, found: Found): Effect.Effect<ToolResult | Question, Rejection> =>
  (found.tool.builtIn
    ? Effect.provideService(answer(scope, found), CurrentCall, scope)
    : answer(scope, found)
  ).pipe(
    Effect.catchDefect((defect) => {
      scope.observers.onDefect(defect, found.tool.name)
      return Effect.fail(internalError())
    }),
    Effect.catch((refusal) => refuse(scope, found.tool.name, refusal, found.token)),
  )

const make = Effect.gen(function* () {
  const [catalog, allObservers, instrument] = [yield* Catalog, yield* Observers, yield* Instrument]
  const rereads = yield* makeRereads(catalog)
  const services: Services = {
    api: yield* ApiClient,
    policy: yield* Policy,
    ledger: yield* Ledger,
    sealer: yield* Sealer,
    safe: yield* Safe,
    desk: yield* Desk,
    venue: yield* CurrentVenue,
    settings: yield* Settings,
    writes: makeWrites(),
    rereads,
    instrument,
  }
  const { drain } = services.writes
  yield* Effect.addFinalizer(() => drain)
  const observersFor = ({ carrier }: Call) =>
    carrier?.id ? observersOf(carrier.id, allObservers) : allObservers

  function callIn(
    toolset: Toolset,
    call: Call,
    deadline: number,
  ): Effect.Effect<ToolResult | Question, CallError> {
    const named = call.tool ?? toolset.find(call.name)
    if (!named) return Effect.fail(unknownTool(call.name, toolset))
    const scope: CallScope = {
      call,
      services,
      observers: observersFor(call),
      toolset,
      deadline,
      trace: undefined,
      masked: new Set(),
    }
    return Effect.matchEffect(find(named, call), {
      onFailure: (refusal) => refuse(scope, named.name, refusal),
      onSuccess: (found) =>
        instrument((trace) => answerOrRefuse(trace ? { ...scope, trace } : scope, found), found.tool, call),
    })
  }

  return Pipeline.of({
    drain,
    stopPlans: services.writes.end,
    toolset: catalog.current,
    onToolsChanged: rereads?.onChange,
    adopt: services.policy.adopt,
    call: (call) =>
      Effect.suspend(() => {
        const deadline = performance.now() + services.settings.callTimeoutMs
        return Effect.flatMap(catalog.current, (toolset) =>
          rereads && seeksTools(toolset, call)
            ? Effect.flatMap(rereads.after(toolset), (newest) => callIn(newest, call, deadline))
            : callIn(toolset, call, deadline),
        )
      }),
    authorize: Effect.fnUntraced(function* (call) {
      const named = (yield* catalog.current).find(call.name)
      const found = named && (yield* Effect.orElseSucceed(find(named, call), () => undefined))
      const refusal = found && services.policy.refusal(found.tool, call.caller)
      if (!found || refusal?._tag !== "InsufficientScope") return
      yield* auditRefusal({ call, observers: observersFor(call) }, found.tool.name, refusal)
      return yield* refusal
    }),
  })
})

/** Every way in comes through here. */
export class Pipeline extends Context.Service<
  Pipeline,
  {
    readonly toolset: Effect.Effect<Toolset, CatalogUnavailable>
    /** Set where a call can lead to a newer catalog. */
    readonly onToolsChanged?: Rereads["onChange"] | undefined
    /** Interrupting it aborts a read. A write that has begun runs to its end. */
    call(call: Call): Effect.Effect<ToolResult | Question, CallError>
    /** As `Policy.adopt`. */
    readonly adopt: Policy["Service"]["adopt"]
    /** The scope check alone, for an edge that must refuse before it starts to answer. */
    authorize(
      call: Pick<Call, "name" | "args" | "caller" | "carrier">,
    ): Effect.Effect<void, InsufficientScope | CatalogUnavailable>
    /** The first step of a shutdown: each plan ends after its step in flight. */
    readonly stopPlans: Effect.Effect<void>
    /** Refuses new writes, and waits until the rest are recorded. Releasing the Layer does the same. */
    readonly drain: Effect.Effect<void>
  }
>()("countersign/Pipeline") {
  static readonly layer: Layer.Layer<Pipeline, never, Catalog | ApiClient | Policy | Sealer | Ledger> =
    Layer.effect(Pipeline, make).pipe(Layer.provide(Desk.layer), Layer.provide(Safe.layer))
}
