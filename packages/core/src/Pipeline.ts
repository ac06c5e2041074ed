import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { ApiClient } from "./ApiClient.ts"
import { type Answer, type Call, type CallError, Instrument, type Rejection } from "./Call.ts"
import { callContext, checkAndPrepare } from "./callContext.ts"
import { Catalog, type Toolset } from "./Catalog.ts"
import { Approvals } from "./confirmation/Approvals.ts"
import { passGate } from "./confirmation/gate.ts"
import type { GateAnswer } from "./confirmation/GatedCall.ts"
import { readsOnly } from "./confirmation/guard.ts"
import { Ledger } from "./confirmation/Ledger.ts"
import { Sealer } from "./confirmation/Sealer.ts"
import { reportDefect, runCreate } from "./confirmation/write.ts"
import { makeWrites, Writes } from "./confirmation/Writes.ts"
import {
  type CatalogUnavailable,
  type InsufficientScope,
  type LedgerUnavailable,
  ToolRefused,
} from "./errors.ts"
import type { JsonObject } from "./json.ts"
import { Observers, observersOf } from "./Observers.ts"
import { TOKEN_ARGUMENT } from "./publish.ts"
import { refusalReply } from "./result/Reply.ts"
import { shape } from "./result/shape.ts"
import { Scopes } from "./Scopes.ts"
import { Settings } from "./Settings.ts"
import { unknownTool } from "./suggestions.ts"
import type { CallContext, Route, Tool } from "./Tool.ts"

type Refusal = ToolRefused | Rejection | LedgerUnavailable
type Source = Pick<Call, "caller" | "carrier">

const REASONS = {
  InsufficientScope: "insufficient_scope",
  InvalidChallenge: "invalid_confirmation",
  LedgerUnavailable: "ledger_unavailable",
}

const targetOf = (found: Tool | Route, args: JsonObject) =>
  "resolve" in found ? found.resolve(args) : Effect.succeed({ tool: found, args })

const make = Effect.gen(function* () {
  const [catalog, api, scopes] = [yield* Catalog, yield* ApiClient, yield* Scopes]
  const [settings, observers, instrument] = [yield* Settings, yield* Observers, yield* Instrument]
  const writes = makeWrites()
  yield* Effect.addFinalizer(() => writes.drain)
  const services = Context.make(Writes, writes).pipe(
    Context.add(Ledger, yield* Ledger),
    Context.add(Sealer, yield* Sealer),
    Context.add(Approvals, yield* Approvals),
    Context.add(Settings, settings),
  )
  const observersFor = ({ carrier }: Source) => (carrier?.id ? observersOf(carrier.id, observers) : observers)
  const servicesFor = (call: Call) => Context.add(services, Observers, observersFor(call))

  function run(
    tool: Tool,
    args: JsonObject,
    call: Call,
    context: CallContext,
  ): Effect.Effect<GateAnswer, Refusal> {
    if (tool.effect === "read") {
      return Effect.flatMap(checkAndPrepare(scopes, tool, args, context), (prepared) =>
        prepared.run({ ...context, send: readsOnly(context.send) }),
      )
    }
    if (tool.effect === "create") {
      return Effect.flatMap(checkAndPrepare(scopes, tool, args, context), (prepared) =>
        Effect.provideContext(writes.toTheEnd(runCreate(tool, prepared, context)), servicesFor(call)),
      )
    }
    const { [TOKEN_ARGUMENT]: token, ...own } = args
    return Effect.flatMap(checkAndPrepare(scopes, tool, own, context), (prepared) =>
      Effect.provideContext(passGate(tool, call, prepared, context, token), servicesFor(call)),
    )
  }

  const audited = Effect.fnUntraced(function* (refusal: Refusal, tool: string, source: Source) {
    const reason = refusal._tag === "ToolRefused" ? (refusal.code ?? "refused") : REASONS[refusal._tag]
    const { name: caller } = yield* source.caller.identity
    observersFor(source).onAudit({ caller, tool, outcome: "refused", reason })
  })

  const refused = Effect.fnUntraced(function* (refusal: Refusal, tool: string, source: Source) {
    yield* audited(refusal, tool, source)
    if (refusal._tag === "InsufficientScope" || refusal._tag === "InvalidChallenge")
      return yield* Effect.fail(refusal)
    if (refusal._tag === "ToolRefused") return resultOf(refusalReply(refusal), false)
    const message = `Nothing was sent, because the confirmation ledger is unavailable. ${refusal.message}`
    return resultOf(refusalReply(new ToolRefused({ code: REASONS.LedgerUnavailable, message })), false)
  })

  function resultOf(answer: GateAnswer, wrote: boolean): Answer {
    if ("kind" in answer) return answer
    const { confirmation } = answer
    const result = shape(answer, settings.resultBudget, wrote && !confirmation)
    return { kind: "result", result: confirmation ? { ...result, confirmation } : result }
  }

  function answer(
    tool: Tool,
    args: JsonObject,
    call: Call,
    context: CallContext,
  ): Effect.Effect<Answer, Rejection> {
    return Effect.suspend(() => run(tool, args, call, context)).pipe(
      Effect.map((answered) => resultOf(answered, tool.effect !== "read")),
      Effect.catchDefect((defect) =>
        Effect.flatMap(
          Effect.provideContext(reportDefect(defect, tool.name), servicesFor(call)),
          Effect.fail,
        ),
      ),
      Effect.catch((refusal) => refused(refusal, tool.name, call)),
    )
  }

  return Pipeline.of({
    toolset: catalog.current,
    drain: writes.drain,
    call: (call) =>
      Effect.suspend(() => {
        const deadline = performance.now() + settings.callTimeoutMs
        return Effect.flatMap(catalog.current, (toolset): Effect.Effect<Answer, CallError> => {
          const found = toolset.find(call.name)
          if (!found)
            return Effect.fail(unknownTool(call.name, [...new Set([...toolset.listed, ...toolset.tools])]))
          return Effect.matchEffect(targetOf(found, call.args), {
            onFailure: (refusal) => refused(refusal, found.name, call),
            onSuccess: ({ tool, args }) =>
              instrument(
                (trace) =>
                  answer(tool, args, call, callContext(call, { api, scopes, toolset, deadline, trace })),
                tool,
                call,
              ),
          })
        })
      }),
    authorize: Effect.fnUntraced(function* ({ name, args, caller, carrier }) {
      const found = (yield* catalog.current).find(name)
      const target = found && (yield* Effect.orElseSucceed(targetOf(found, args), () => undefined))
      const refusal = target && scopes.refusal(target.tool, caller)
      if (!target || refusal?._tag !== "InsufficientScope") return
      yield* audited(refusal, target.tool.name, { caller, carrier })
      return yield* refusal
    }),
  })
})

/** Every way in comes through here: find tool, check scopes, validate, prepare, gate, run, shape result. */
export class Pipeline extends Context.Service<
  Pipeline,
  {
    readonly toolset: Effect.Effect<Toolset, CatalogUnavailable>
    /** Interrupting it aborts a read. A write that has begun runs to its end. */
    call(call: Call): Effect.Effect<Answer, CallError>
    /** The scope check alone, for an edge that must refuse before it starts to answer. */
    authorize(
      call: Pick<Call, "name" | "args" | "caller" | "carrier">,
    ): Effect.Effect<void, InsufficientScope | CatalogUnavailable>
    /** Refuses new writes, and waits until the rest are recorded. Releasing the Layer does the same. */
    readonly drain: Effect.Effect<void>
  }
>()("countersign/Pipeline") {
  static readonly layer: Layer.Layer<Pipeline, never, Catalog | ApiClient | Scopes | Sealer | Ledger> =
    Layer.effect(Pipeline, make)
}
