import {
  atOnce,
  type CatalogUnavailable,
  isList,
  isObject,
  type Json,
  invalidArguments,
  MAY_BE_ROUNDED,
  memberOf,
  unusableValues,
  publishedSchema,
  SCHEMA_BUDGET,
  statusTool,
  type Tool,
  type Toolset,
} from "@countersign/core"
import { ProtocolErrorCode } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import type { Mcp } from "../Mcp.ts"
import type { Resources } from "../resources.ts"
import { toolDefinition, toolPages } from "../toolList.ts"
import { callIn } from "./calls.ts"
import { errorAnswer, type HttpAnswer, jsonAnswer } from "./messages.ts"
import type { OpenServer } from "./OwnServer.ts"
import { definitionOf, toolOf } from "./ownTools.ts"

export interface Sides {
  /** Answers by the pipeline, with this tool if the catalog lacks it. */
  readonly ours: (tool?: Tool) => Effect.Effect<HttpAnswer>
  readonly own: Effect.Effect<OpenServer>
}

interface OurList {
  readonly key: string
  readonly items: ReadonlyArray<unknown>
  /** Whether we would answer for this item of theirs, which is then not listed. */
  hides(item: Json): boolean
}

function listingFor(method: unknown, toolset: Toolset, resources: Resources): OurList | undefined {
  const textOf = (item: Json, key: string) => {
    const value = memberOf(item, key)
    return typeof value === "string" ? value : ""
  }
  switch (method) {
    case "tools/list":
      return {
        key: "tools",
        items: toolPages(toolset).flat(),
        hides: (tool) => !!toolset.find(textOf(tool, "name")),
      }
    case "resources/list":
      return {
        key: "resources",
        items: resources.fixed,
        hides: (one) => !!resources.callFor(textOf(one, "uri")),
      }
    case "resources/templates/list":
      return { key: "resourceTemplates", items: resources.templates, hides: () => false }
    default:
      return undefined
  }
}

const NO_BATCH = errorAnswer(400, {
  code: ProtocolErrorCode.InvalidRequest,
  message: "This server takes no batch. Send one message in each request.",
})

/** A number that could not be read must not reach the application's server as Infinity. */
function lostDigitsIn(message: unknown): HttpAnswer | undefined {
  if (!isObject(message) || message.method !== "tools/call") return undefined
  const problems = atOnce(
    unusableValues(memberOf(message.params, "arguments") ?? null, (number) => !Number.isFinite(number)),
  )
  const lost = problems.filter(({ problem }) => problem === MAY_BE_ROUNDED)
  if (lost.length === 0) return undefined
  const error = { code: ProtocolErrorCode.InvalidParams, message: invalidArguments(lost).message }
  return jsonAnswer(200, { jsonrpc: "2.0", id: message.id, error })
}

/** The tool of the application's server that a message calls, if the policy has a say in it. */
const governedIn = Effect.fnUntraced(function* (mcp: Mcp["Service"], message: unknown, server: OpenServer) {
  const name =
    isObject(message) && message.method === "tools/call" ? memberOf(message.params, "name") : undefined
  if (typeof name !== "string") return undefined
  const definition = yield* Effect.promise(() => definitionOf(server, name))
  // A server without a catalog has no history tool until one of its own needs it.
  if (name === statusTool.name && definition.inputSchema === undefined) return statusTool
  return mcp.pipeline.adopt(toolOf(definition, server))
})

/** The application's tools, with the gate's argument on each that the policy has a say in. */
function published(mcp: Mcp["Service"], theirs: ReadonlyArray<Json>, toolset: Toolset): Array<unknown> {
  const governed = theirs.map((definition) => isObject(definition) && mcp.pipeline.adopt(toolOf(definition)))
  const tools = theirs.map((definition, index) => {
    const tool = governed[index]
    if (!tool || !isObject(definition)) return definition
    // A client checks each result against an output schema, which a preview would not fit.
    const outputSchema = tool.confirmed === "never" ? definition.outputSchema : undefined
    return {
      ...definition,
      description: tool.description,
      inputSchema: publishedSchema(tool, SCHEMA_BUDGET),
      outputSchema,
    }
  })
  const isTaken =
    toolset.find(statusTool.name) || theirs.some((tool) => memberOf(tool, "name") === statusTool.name)
  const needsStatus = !isTaken && governed.some((tool) => tool && tool.confirmed !== "never")
  return needsStatus ? [...tools, toolDefinition(statusTool, SCHEMA_BUDGET)] : tools
}

const route = Effect.fnUntraced(function* (
  mcp: Mcp["Service"],
  body: unknown,
  { ours, own }: Sides,
): Effect.fn.Return<HttpAnswer, CatalogUnavailable> {
  const toolset = yield* mcp.pipeline.toolset
  const isAlone = toolset.tools.length === 0
  if (Array.isArray(body) && !isAlone) return NO_BATCH
  const call = yield* callIn(mcp, body)
  if (call && toolset.find(call.name)) return yield* ours()

  const server = yield* own
  for (const message of Array.isArray(body) ? body : [body]) {
    const governed = yield* governedIn(mcp, message, server)
    if (governed) return Array.isArray(body) ? NO_BATCH : yield* ours(governed)
    const lost = lostDigitsIn(message)
    if (lost) return lost
  }

  const resources = yield* mcp.resources
  const hasResources = resources.fixed.length + resources.templates.length > 0
  const offers = isAlone ? {} : { tools: {}, ...(hasResources && { resources: {} }) }
  const answer = yield* Effect.promise(() => server.answer(body, offers))
  if (!isObject(body) || typeof answer.body !== "string") return answer
  const listing = listingFor(body.method, toolset, resources)
  if (!listing && !call) return answer

  const response = JSON.parse(answer.body || "{}")
  if (response.error?.code === ProtocolErrorCode.MethodNotFound && !isAlone) return yield* ours()
  const listed: unknown = listing && response.result?.[listing.key]
  if (!listing || !isList(listed)) return answer
  const first = memberOf(body.params, "cursor") === undefined ? listing.items : []
  const theirs = listed.filter((item) => !listing.hides(item))
  response.result[listing.key] = [
    ...first,
    ...(listing.key === "tools" ? published(mcp, theirs, toolset) : theirs),
  ]
  return jsonAnswer(answer.status, response)
})

/**
 * Serves an application's server and our catalog as one. A name that both have is ours. While the catalog is
 * unavailable nobody knows whose a tool is, so ours answers for all tools with its error.
 */
export const sideBySide = (mcp: Mcp["Service"], body: unknown, sides: Sides): Effect.Effect<HttpAnswer> =>
  Effect.catch(route(mcp, body, sides), () =>
    !isObject(body) || body.method === "tools/call" || body.method === "tools/list"
      ? sides.ours()
      : Effect.flatMap(sides.own, (server) => Effect.promise(() => server.answer(body, { tools: {} }))),
  )
