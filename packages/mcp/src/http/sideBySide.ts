import {
  type CatalogUnavailable,
  isList,
  isObject,
  type Json,
  memberOf,
  type Toolset,
} from "@countersign/core"
import { ProtocolErrorCode, type ServerCapabilities } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import type { Mcp } from "../Mcp.ts"
import type { Resources } from "../resources.ts"
import { toolPages } from "../toolList.ts"
import { callIn } from "./calls.ts"
import { errorAnswer, type HttpAnswer, jsonAnswer } from "./messages.ts"

export interface Sides {
  readonly ours: Effect.Effect<HttpAnswer>
  readonly own: (alsoOffers: ServerCapabilities) => Effect.Effect<HttpAnswer>
}

interface Listing {
  readonly key: string
  readonly items: ReadonlyArray<unknown>
  /** Whether we would answer for this item of theirs, which is then not listed. */
  hides(item: Json): boolean
}

function listingFor(method: unknown, toolset: Toolset, resources: Resources): Listing | undefined {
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

const route = Effect.fnUntraced(function* (
  mcp: Mcp["Service"],
  body: unknown,
  { ours, own }: Sides,
): Effect.fn.Return<HttpAnswer, CatalogUnavailable> {
  const toolset = yield* mcp.pipeline.toolset
  if (toolset.tools.length === 0) return yield* own({})
  if (Array.isArray(body)) return NO_BATCH
  const call = yield* callIn(mcp, body)
  if (call && toolset.find(call.name)) return yield* ours

  const resources = yield* mcp.resources
  const hasResources = resources.fixed.length + resources.templates.length > 0
  const answer = yield* own({ tools: {}, ...(hasResources && { resources: {} }) })
  if (!isObject(body) || typeof answer.body !== "string") return answer
  const listing = listingFor(body.method, toolset, resources)
  if (!listing && !call) return answer

  const response = JSON.parse(answer.body || "{}")
  if (response.error?.code === ProtocolErrorCode.MethodNotFound) return yield* ours
  const theirs: unknown = listing && response.result?.[listing.key]
  if (!listing || !isList(theirs)) return answer
  const first = memberOf(body.params, "cursor") === undefined ? listing.items : []
  response.result[listing.key] = [...first, ...theirs.filter((item) => !listing.hides(item))]
  return jsonAnswer(answer.status, response)
})

/**
 * Serves an application's server and our catalog as one. A name that both have is ours, so that it cannot miss the
 * gate. While the catalog is unavailable nobody knows whose a tool is, so ours answers for all tools with its error.
 */
export const sideBySide = (mcp: Mcp["Service"], body: unknown, sides: Sides): Effect.Effect<HttpAnswer> =>
  Effect.catch(route(mcp, body, sides), () =>
    !isObject(body) || body.method === "tools/call" || body.method === "tools/list"
      ? sides.ours
      : sides.own({ tools: {} }),
  )
