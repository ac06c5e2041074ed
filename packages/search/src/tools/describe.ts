import {
  type FlatSchema,
  type JsonObject,
  jsonReply,
  OPEN_READ,
  type Tool,
  ToolRefused,
  type Toolset,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { NAME_SCHEMA, namedTool, namesUnknownTool } from "./lookUp.ts"
import { callToolFor, DESCRIBE } from "./names.ts"
import { signatureOf } from "./signature.ts"

const SCHEMA: FlatSchema = {
  type: "object",
  properties: {
    name: NAME_SCHEMA,
    part: {
      type: "string",
      description: "Opens one part of a shortened schema, such as input.body.spec or answer.items.",
    },
  },
  required: ["name"],
  additionalProperties: false,
}

const whole = (tool: Tool, budget: number): JsonObject => ({
  name: tool.name,
  method: tool.endpoint?.method,
  path: tool.endpoint?.path,
  description: tool.description.slice(0, budget / 8).toWellFormed(),
  effect: tool.effect,
  confirmed_first: tool.confirmed === "sometimes" ? "sometimes" : tool.confirmed === "always",
  call_with: callToolFor(tool),
  permissions: tool.permissions.length > 0 ? tool.permissions.flat(2) : undefined,
  signature: signatureOf(tool, { argument: budget / 40, answer: budget / 40 }),
  input_schema: tool.inputSchema(budget * 0.3),
  answer_schema: tool.endpoint?.schemaOf("answer", budget * 0.12),
})

function describe(tool: Tool, part: string, budget: number): Effect.Effect<JsonObject, ToolRefused> {
  if (part === "") return Effect.succeed(whole(tool, budget))
  const schema = tool.endpoint?.schemaOf(
    /^(input|answer)\b/.test(part) ? part : `input.${part}`,
    budget * 0.4,
  )
  if (schema) return Effect.succeed({ name: tool.name, part, schema })
  const message = `${tool.name} has no such part. A part is "input" or "answer" and then field names, with dots between them.`
  return Effect.fail(new ToolRefused({ code: "invalid_arguments", message }))
}

export const describeTool = (toolset: Toolset, resultBudget: number): Tool => ({
  name: DESCRIBE,
  title: "Describe an operation",
  description:
    "Gives an operation's full description, the schema of its arguments and the shape of its answer. A huge schema is given to a depth: open the rest with part.",
  ...OPEN_READ,
  inputSchema: () => SCHEMA,
  seeksTools: namesUnknownTool(toolset),
  prepare: (args) =>
    Effect.map(namedTool(toolset, SCHEMA, args), (tool) => ({
      args,
      run: () =>
        Effect.map(describe(tool, typeof args.part === "string" ? args.part : "", resultBudget), jsonReply),
    })),
})
