import * as Effect from "effect/Effect"
import { invalidArguments } from "../arguments.ts"
import { messageOf, type ToolRefused } from "../errors.ts"
import { isList, isObject, type Json } from "../json.ts"
import { inSlices, inTurn } from "../turns.ts"
import { type Reply, valueOf } from "./Reply.ts"

export type Projection = (reply: Reply) => Effect.Effect<Reply>

/** An expression's value, or why it has none. */
export type Selection = { readonly value: Json } | { readonly problem: string }

/** Runs `selectAlone` on another thread, or gives nothing if there is none. It has its turn already. */
export type SelectElsewhere = (expression: string, value: Json) => Effect.Effect<Selection | undefined>

/** A model that was shown a list as `{data}` may well select from that. */
const STARTS_AT_DATA = /^\s*(\w+\(\s*|\{\s*\w+\s*:\s*)*data\b/

const isNothing = (value: Json): boolean => value === null || (isList(value) && value.length === 0)

const withNote = (reply: Reply, select: string): Reply => ({ ...reply, facts: { ...reply.facts, select } })

function replyWith(reply: Reply, select: string, selection: Selection): Reply {
  if ("problem" in selection)
    return withNote(reply, `Not applied, so this is the whole answer: ${selection.problem}`)
  const [{ body }, { value }] = [reply, selection]
  if (body.kind === "text" && typeof value === "string")
    return { ...reply, whole: reply, select, body: { ...body, text: value } }
  const chosen: Reply = { ...reply, whole: reply, select, body: { kind: "json", value } }
  return isNothing(value) ? withNote(chosen, "Nothing matched. A misspelt field matches nothing.") : chosen
}

const compiled = async (expression: string) => (await import("./jmespath.ts")).compileExpression(expression)

/** For a thread that nobody else waits for. */
export const selectAlone = async (expression: string, value: Json): Promise<Selection> =>
  (await compiled(expression)).alone(value)

/** Compiles `select` before anything is sent. Afterwards it cannot fail a call, which may have written. */
export const compileSelect = Effect.fnUntraced(function* (
  expression: string,
  elsewhere: SelectElsewhere = () => Effect.undefined,
): Effect.fn.Return<Projection, ToolRefused> {
  const search = yield* Effect.tryPromise({
    try: () => compiled(expression),
    catch: (error) =>
      invalidArguments([{ field: "select", problem: `is not usable JMESPath: ${messageOf(error)}` }]),
  })
  return Effect.fnUntraced(function* (reply) {
    if (reply.isError || (reply.body.kind !== "json" && reply.body.kind !== "text")) return reply
    const whole = valueOf(reply)
    const subject = !isObject(whole) && STARTS_AT_DATA.test(expression) ? { data: whole } : whole
    const selection =
      (yield* inSlices(() => search.inSteps(subject))) ??
      (yield* inTurn(elsewhere(expression, subject))) ??
      search.alone(subject)
    return replyWith(reply, expression, selection)
  })
})
