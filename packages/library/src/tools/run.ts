import { type CallContext, type JsonObject, timeLeft, ToolRefused } from "@countersign/core"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { attempt, type Outcome } from "./outcome.ts"
import type { Units } from "./OwnTool.ts"
import { effectApi, toolApi } from "./ToolApi.ts"
import type { ToolContext } from "./ToolDefinition.ts"
import { unitOf } from "./Unit.ts"

/** A request to the API ends at the deadline itself, and says more than a bare timeout does. */
const GRACE_MS = 100

const timedOut = () => Effect.fail(new ToolRefused({ code: "timeout", message: "The call's time ran out." }))

export interface Run<A> {
  readonly context: CallContext
  readonly units: Units | undefined
  readonly operations: ReadonlyArray<string>
  /** Whether the unit is released as failed whatever happens, so that a transaction rolls back. */
  readonly discards: boolean
  readonly body: (context: ToolContext<never, unknown>) => Outcome<unknown, unknown>
  /** Runs inside the unit, so that a value which cannot be answered commits nothing. */
  readonly finish: (value: unknown, refusedParts: ReadonlyArray<JsonObject>) => A
}

/** Runs an application's code with its unit, which is released before this ends, however it ends. */
export function runOwn<A>({
  context,
  units,
  operations,
  discards,
  body,
  finish,
}: Run<A>): Effect.Effect<A, ToolRefused> {
  const inUnit = Effect.fnUntraced(function* (scope: Scope.Scope) {
    const layer = units?.(context.caller) ?? Layer.empty
    const services = yield* Effect.catch(
      Layer.buildWithMemoMap(layer, Layer.makeMemoMapUnsafe(), scope),
      (error) => (error instanceof ToolRefused ? Effect.fail(error) : Effect.die(error)),
    )
    const signal = yield* Scope.provide(Effect.abortSignal, scope)
    const [runPromise, clock] = [Effect.runPromiseWith(yield* Effect.context()), yield* Clock.Clock]
    const refusedParts: Array<JsonObject> = []
    // A Promise cannot be stopped, but once its call has ended it can send nothing more.
    const api = toolApi(effectApi(context, operations, refusedParts), (effect) =>
      runPromise(signal.aborted ? timedOut() : effect, { signal }),
    )
    const given = {
      principal: context.caller.principal as never,
      unit: unitOf(services),
      signal,
      api,
      now: () => new Date(clock.currentTimeMillisUnsafe()),
      progress: context.report,
    }
    const value = yield* Effect.provideContext(
      attempt(() => body(given)) as Effect.Effect<unknown, ToolRefused>,
      services,
    )
    return finish(value, refusedParts)
  })

  return Effect.acquireUseRelease(Scope.make(), inUnit, (scope, exit) =>
    Scope.close(scope, discards ? Exit.interrupt() : exit),
  ).pipe(Effect.timeoutOrElse({ duration: timeLeft(context.deadline) + GRACE_MS, orElse: timedOut }))
}
