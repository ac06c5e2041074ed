import * as Effect from "effect/Effect"
import { invalidArguments } from "../arguments.ts"
import { messageOf, type ToolRefused } from "../errors.ts"
import { isList, isObject, type Json, plainJson } from "../json.ts"
import { type Reply, valueOf } from "./Reply.ts"

export type Projection = (reply: Reply) => Reply

/** A model that was shown a list as `{data}` may well select from that. */
const STARTS_AT_DATA = /^\s*(\w+\(\s*|\{\s*\w+\s*:\s*)*data\b/

const isNothing = (value: Json): boolean => value === null || (isList(value) && value.length === 0)

const withNote = (reply: Reply, select: string): Reply => ({ ...reply, facts: { ...reply.facts, select } })

/** Compiles `select` before anything is sent. Afterwards it cannot fail a call, which may have written. */
export const compileSelect = (expression: string): Effect.Effect<Projection, ToolRefused> =>
  Effect.tryPromise({
    try: async () => (await import("./jmespath.ts")).compileExpression(expression),
    catch: (error) =>
      invalidArguments([{ field: "select", problem: `is not usable JMESPath: ${messageOf(error)}` }]),
  }).pipe(
    Effect.map((evaluate) => (reply) => {
      const { body } = reply
      if (reply.isError || (body.kind !== "json" && body.kind !== "text")) return reply
      try {
        // An exact number is its digits here, so that it can be compared, and no function sees its mark.
        const whole = plainJson(valueOf(reply))
        const value = evaluate(!isObject(whole) && STARTS_AT_DATA.test(expression) ? { data: whole } : whole)
        if (body.kind === "text" && typeof value === "string")
          return { ...reply, body: { ...body, text: value } }
        const selected: Reply = { ...reply, body: { kind: "json", value } }
        return isNothing(value)
          ? withNote(selected, "Nothing matched. A misspelt field matches nothing.")
          : selected
      } catch (error) {
        return withNote(reply, `Not applied, so this is the whole answer: ${messageOf(error).slice(0, 300)}`)
      }
    }),
  )
