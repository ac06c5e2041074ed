import {
  internalError,
  Observers,
  refusalReply,
  type Reply,
  Settings,
  shape,
  ToolRefused,
} from "@countersign/core"
import type { AnyMcpServer, OwnServer, OwnServerContext } from "@countersign/http"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { attempt, bodyOf, type Outcome } from "../tools/outcome.ts"
import type { Units } from "../tools/OwnTool.ts"
import { type Unit, unitOf } from "../tools/Unit.ts"

/** A tool result as both lines of the SDK take it. */
export type TextResult = {
  content: Array<{ type: "text"; text: string }>
  structuredContent?: Record<string, unknown>
  isError?: boolean
}

/** What the `server` option's function is given for one request. */
export interface ServerContext<Principal, Services> extends Pick<OwnServerContext, "signal" | "notify"> {
  readonly principal: Principal
  readonly unit: Unit<Services>
  /** Answers a tool from a value, a Promise, an Effect, or a function that gives one, by the rules of own tools. */
  readonly toolResult: <Value = unknown>(
    outcome: Outcome<unknown, Services, Value> | (() => Outcome<unknown, Services, Value>),
  ) => Promise<TextResult>
}

export type ServerFactory<Principal, Services> = (
  context: ServerContext<Principal, Services>,
) => AnyMcpServer | Promise<AnyMcpServer>

/** Builds the application's server for each request, with a unit that is released when the request ends. */
export const ownServer = Effect.fnUntraced(function* (
  factory: ServerFactory<never, unknown>,
  units: Units | undefined,
): Effect.fn.Return<OwnServer> {
  const [observers, { resultBudget }] = [yield* Observers, yield* Settings]
  const run = Effect.runPromiseWith(yield* Effect.context())

  function resultOf(reply: Reply): TextResult {
    const { text = "", note, structured, isError } = shape(reply, resultBudget, false)
    const content = [text, ...(note ? [note] : [])].map((one) => ({ type: "text" as const, text: one }))
    return { content, ...(structured && { structuredContent: structured }), ...(isError && { isError }) }
  }

  return async ({ caller, signal, notify, onEnd }) => {
    const scope = Scope.makeUnsafe()
    let failed = true
    onEnd(() => run(Scope.close(scope, failed || signal.aborted ? Exit.interrupt() : Exit.void)))
    const services = await run(
      Layer.buildWithMemoMap(units?.(caller) ?? Layer.empty, Layer.makeMemoMapUnsafe(), scope),
    )

    const toolResult: ServerContext<never, unknown>["toolResult"] = async (outcome) => {
      const produced = attempt(() => (typeof outcome === "function" ? outcome() : outcome)) as Effect.Effect<
        unknown,
        ToolRefused
      >
      const exit = await run(Effect.exit(Effect.provideContext(Effect.map(produced, bodyOf), services)), {
        signal,
      })
      if (Exit.isSuccess(exit)) return resultOf({ body: exit.value })
      failed = true
      const error = Cause.squash(exit.cause)
      if (error instanceof ToolRefused) return resultOf(refusalReply(error))
      observers.onDefect(error, "server")
      return resultOf(refusalReply(internalError()))
    }
    const server = await factory({
      principal: caller.principal as never,
      unit: unitOf(services),
      signal,
      notify,
      toolResult,
    })
    failed = false
    return server
  }
})
