import * as Effect from "effect/Effect"
import { invalidArguments } from "../arguments.ts"
import { messageOf, type ToolRefused } from "../errors.ts"
import { isList, isObject, type Json } from "../json.ts"
import { inSlices, type Steps } from "../turns.ts"
import { type Reply, valueOf } from "./Reply.ts"

export type Projection = (reply: Reply) => Effect.Effect<Reply>

/** A model that was shown a list as `{data}` may well select from that. */
const STARTS_AT_DATA = /^\s*(\w+\(\s*|\{\s*\w+\s*:\s*)*data\b/

const isNothing = (value: Json): boolean => value === null || (isList(value) && value.length === 0)

const withNote = (reply: Reply, select: string): Reply => ({ ...reply, facts: { ...reply.facts, select } })

function* selected(reply: Reply, expression: string, evaluate: (value: Json) => Steps<Json>): Steps<Reply> {
  const { body } = reply
  if (reply.isError || (body.kind !== "json" && body.kind !== "text")) return reply
  try {
    const whole = valueOf(reply)
    const value = yield* evaluate(
      !isObject(whole) && STARTS_AT_DATA.test(expression) ? { data: whole } : whole,
    )
    if (body.kind === "text" && typeof value === "string")
      return { ...reply, whole: reply, body: { ...body, text: value } }
    const chosen: Reply = { ...reply, whole: reply, body: { kind: "json", value } }
    return isNothing(value) ? withNote(chosen, "Nothing matched. A misspelt field matches nothing.") : chosen
  } catch (error) {
    return withNote(reply, `Not applied, so this is the whole answer: ${messageOf(error).slice(0, 300)}`)
  }
}

/** Compiles `select` before anything is sent. Afterwards it cannot fail a call, which may have written. */
export const compileSelect = (expression: string): Effect.Effect<Projection, ToolRefused> =>
  Effect.tryPromise({
    try: async () => (await import("./jmespath.ts")).compileExpression(expression),
    catch: (error) =>
      invalidArguments([{ field: "select", problem: `is not usable JMESPath: ${messageOf(error)}` }]),
  }).pipe(Effect.map((evaluate) => (reply) => inSlices(() => selected(reply, expression, evaluate))))
