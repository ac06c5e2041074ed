import {
  type CallContext,
  invalidArguments,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  plainJson,
  type Reply,
  ToolRefused,
  valueOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"

/** What the API answered to a call from a tool of your own. */
export interface ApiAnswer {
  /** An integer beyond 2^53 is a string. */
  readonly body: Json
  /** What a result has under `_response`, such as `etag` and `pages`. */
  readonly response: JsonObject
}

/** The answer to a call that may be refused without failing the tool. */
export type PartAnswer =
  | ({ readonly ok: true } & ApiAnswer)
  | { readonly ok: false; readonly refusal: JsonObject }

/** An operation is named by its id or its tool's name, and takes the arguments that its tool does. */
export interface EffectApi {
  /** A refusal fails the tool's call. */
  call(operation: string, args?: JsonObject): Effect.Effect<ApiAnswer, ToolRefused>
  /** A refusal is given back, and is also listed in the result under `_response.refused_parts`. */
  part(operation: string, args?: JsonObject): Effect.Effect<PartAnswer>
  /** The call as the API's own dry run, which a preview may make. */
  dryRun(operation: string, args?: JsonObject): Effect.Effect<ApiAnswer, ToolRefused>
}

/** The API, as the caller and through the same checks as any call. A rejection is a `ToolRefused`. */
export interface ToolApi {
  call(operation: string, args?: JsonObject): Promise<ApiAnswer>
  part(operation: string, args?: JsonObject): Promise<PartAnswer>
  dryRun(operation: string, args?: JsonObject): Promise<ApiAnswer>
  readonly effect: EffectApi
}

function answerOf(operation: string, reply: Reply): Effect.Effect<ApiAnswer, ToolRefused> {
  const body = plainJson(valueOf(reply))
  if (!reply.isError) return Effect.succeed({ body, response: reply.facts ?? {} })
  const { error, ...rest } = isObject(body) ? body : {}
  const why = typeof error === "string" ? error : "Its answer did not arrive whole."
  return Effect.fail(
    new ToolRefused({
      code: "api_error",
      message: `${operation} failed. ${why}`,
      details: { operation, ...rest, ...reply.facts },
    }),
  )
}

/** An operation's refusal ends by offering arguments, such as `unchecked`, that the calling tool does not take. */
const withoutAdvice = (refusal: ToolRefused) =>
  refusal.problems ? invalidArguments(refusal.problems) : refusal

/** `refusedParts` collects what `part` was refused. */
export function effectApi(
  context: CallContext,
  declared: ReadonlyArray<string>,
  refusedParts: Array<JsonObject>,
): EffectApi {
  const send = (operation: string, args: JsonObject, how: "run" | "rehearse") =>
    Effect.gen(function* () {
      if (!declared.includes(operation))
        return yield* Effect.die(new Error(`${operation} is not among the tool's calls or parts.`))
      const step = yield* Effect.mapError(
        context.prepare(operation, JSON.parse(JSON.stringify(args))),
        withoutAdvice,
      )
      return yield* answerOf(operation, yield* context[how](step))
    })
  const call: EffectApi["call"] = (operation, args = {}) => send(operation, args, "run")
  return {
    call,
    dryRun: (operation, args = {}) =>
      Effect.mapError(
        send(operation, args, "rehearse"),
        ({ code, message, details }) =>
          new ToolRefused({
            code,
            message: `The dry run did not pass, and nothing has changed. ${message}`,
            details,
          }),
      ),
    part: (operation, args) =>
      Effect.match(call(operation, args), {
        onSuccess: (answer): PartAnswer => ({ ok: true, ...answer }),
        onFailure({ message, details }): PartAnswer {
          refusedParts.push({ operation, status: memberOf(details, "status"), error: message })
          return { ok: false, refusal: { error: message, ...details } }
        },
      }),
  }
}

export const toolApi = (
  effect: EffectApi,
  run: <A>(effect: Effect.Effect<A, ToolRefused>) => Promise<A>,
): ToolApi => ({
  effect,
  call: (operation, args) => run(effect.call(operation, args)),
  part: (operation, args) => run(effect.part(operation, args)),
  dryRun: (operation, args) => run(effect.dryRun(operation, args)),
})
