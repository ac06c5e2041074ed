import {
  type FlatSchema,
  inSlices,
  isObject,
  type JsonObject,
  PAGES_SCHEMA,
  REVEAL_SCHEMA,
  type Route,
  SELECT_SCHEMA,
  structureIn,
  TOKEN_ARGUMENT,
  ToolRefused,
  type Toolset,
  UNCHECKED_SCHEMA,
  withFewNames,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { NAME_SCHEMA, namedTool, namesUnknownTool } from "./lookUp.ts"
import { CALL_READ, CALL_WRITE } from "./names.ts"

const schemaWith = (more: FlatSchema["properties"]): FlatSchema => ({
  type: "object",
  properties: {
    name: NAME_SCHEMA,
    arguments: {
      type: "object",
      additionalProperties: true,
      description: 'Such as {"path": {"id": 7}, "query": {…}, "body": {…}}.',
    },
    select: SELECT_SCHEMA,
    unchecked: UNCHECKED_SCHEMA,
    ...more,
  },
  required: ["name"],
  additionalProperties: false,
})

const TOKEN_SCHEMA = { [TOKEN_ARGUMENT]: { type: "string" } }
const READ_SCHEMA = schemaWith({ pages: PAGES_SCHEMA, reveal: REVEAL_SCHEMA, ...TOKEN_SCHEMA })
const WRITE_SCHEMA = schemaWith({ reveal: { type: "boolean" }, ...TOKEN_SCHEMA })

/** Some clients write an object as JSON text. */
function parsed(args: JsonObject): Effect.Effect<JsonObject> {
  const { arguments: text } = args
  if (typeof text !== "string") return Effect.succeed(args)
  return Effect.map(
    inSlices(() => structureIn(text)),
    (structure) => ({ ...args, arguments: structure ?? text }),
  )
}

/** The operation's arguments, with ours beside them as a call by its own name has them. */
function argumentsOf({
  name: _name,
  arguments: own,
  ...ours
}: JsonObject): Effect.Effect<JsonObject, ToolRefused> {
  const given = Object.entries(ours).filter(([, value]) => value !== null && value !== "" && value !== false)
  return Effect.mapEager(withFewNames(isObject(own) ? own : {}), (args) => ({
    ...args,
    ...Object.fromEntries(given),
  }))
}

const resolveBy =
  (toolset: Toolset, schema: FlatSchema): Route["resolve"] =>
  (given) =>
    Effect.flatMapEager(parsed(given), (args) =>
      Effect.zipWith(namedTool(toolset, schema, args), argumentsOf(args), (tool, own) => ({
        tool,
        args: own,
      })),
    )

/** It can reach nothing that writes, so a user can safely let it run unasked. */
export const callRead = (toolset: Toolset): Route => ({
  name: CALL_READ,
  title: "Run an operation that reads",
  description:
    "Runs an operation that only reads, and refuses any other. A long answer is cut, and says so: narrow it with select.",
  effect: "read",
  idempotent: true,
  inputSchema: () => READ_SCHEMA,
  seeksTools: namesUnknownTool(toolset),
  resolve: (given) =>
    Effect.filterOrFail(
      resolveBy(toolset, READ_SCHEMA)(given),
      ({ tool }) => tool.effect === "read",
      ({ tool }) =>
        new ToolRefused({
          code: "not_a_read",
          message: `${tool.name} writes, so nothing was sent. Run it with ${CALL_WRITE}.`,
        }),
    ),
})

export const callWrite = (toolset: Toolset): Route => ({
  name: CALL_WRITE,
  title: "Run an operation that writes",
  description:
    "Runs an operation that writes. A destructive one first shows what it would do, and runs only once confirmed.",
  effect: "undeclared",
  idempotent: false,
  inputSchema: () => WRITE_SCHEMA,
  seeksTools: namesUnknownTool(toolset),
  resolve: resolveBy(toolset, WRITE_SCHEMA),
})
