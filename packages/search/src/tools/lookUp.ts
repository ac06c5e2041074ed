import {
  checkFlat,
  type FlatSchema,
  type JsonObject,
  type Tool,
  ToolRefused,
  type Toolset,
  unknownTool,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { SEARCH } from "./names.ts"

export const NAME_SCHEMA = { type: "string", description: `An operation's name, from ${SEARCH}.` }

export const namesUnknownTool =
  (toolset: Toolset) =>
  ({ name }: JsonObject): boolean =>
    typeof name === "string" && !toolset.find(name)

/** Checks the arguments, and finds the tool that their `name` names. */
export const namedTool = (
  toolset: Toolset,
  schema: FlatSchema,
  args: JsonObject,
): Effect.Effect<Tool, ToolRefused> =>
  Effect.flatMap(checkFlat(schema, args), () => {
    const name = typeof args.name === "string" ? args.name : ""
    const tool = toolset.find(name)
    if (tool && "prepare" in tool) return Effect.succeed(tool)
    const message = `${unknownTool(name, toolset).message} ${SEARCH} finds an operation by what it does.`
    return Effect.fail(new ToolRefused({ code: "unknown_tool", message }))
  })
