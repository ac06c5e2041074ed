import {
  type Call,
  type Caller,
  type CallError,
  isQuestion,
  type JsonObject,
  memberOf,
} from "@countersign/core"
import {
  CLIENT_CAPABILITIES_META_KEY,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { askWithinCall } from "./askWithinCall.ts"
import { reachOf, resumedFrom } from "./elicitation.ts"
import type { Mcp } from "./Mcp.ts"
import { resourceContents } from "./resources.ts"
import { errorFor, protocolError } from "./results.ts"

export type Era = "legacy" | "modern"

/** A slow document delays the handshake this long at most. The client then goes without instructions. */
const INSTRUCTIONS_WAIT = "5 seconds"

const settle = <A>(
  mcp: Mcp["Service"],
  effect: Effect.Effect<A, ProtocolError>,
  signal?: AbortSignal,
): Promise<A> =>
  new Promise((resolve, reject) => {
    mcp
      .fork(effect, { signal })
      .addObserver((exit) =>
        Exit.isSuccess(exit) ? resolve(exit.value) : reject(errorFor(exit.cause, mcp.onDefect)),
      )
  })

/** One caller's SDK server, for one connection or one request. */
export async function serverFor(mcp: Mcp["Service"], caller: Caller, era: Era): Promise<Server> {
  const { pipeline } = mcp
  const answer = <A>(effect: Effect.Effect<A, CallError>, { mcpReq }: ServerContext) =>
    settle(mcp, Effect.mapError(effect, protocolError), mcpReq.signal)

  const listing = await settle(
    mcp,
    mcp.listing.pipe(
      Effect.timeout(INSTRUCTIONS_WAIT),
      Effect.orElseSucceed(() => undefined),
    ),
  )
  const server = new Server(mcp.info, {
    capabilities: { tools: pipeline.onToolsChanged ? { listChanged: true } : {}, resources: {} },
    instructions: listing?.instructions,
  })

  // A client that has left misses nothing that it needs.
  server.onclose = pipeline.onToolsChanged?.(() => void server.sendToolListChanged().catch(() => {}))

  server.setRequestHandler("tools/list", async ({ params }, context) => {
    const pages = (await answer(mcp.listing, context)).pages()
    const index = Number(params?.cursor ?? 0)
    const tools = pages[index]
    if (!tools) throw new ProtocolError(ProtocolErrorCode.InvalidParams, "Invalid cursor")
    return index + 1 < pages.length ? { tools, nextCursor: String(index + 1) } : { tools }
  })

  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) => {
    const { _meta: meta, signal } = mcpReq
    const progressToken = meta?.progressToken
    // A stateless 2025 request has had no handshake, so it has no capabilities and cannot be asked.
    const capabilities =
      era === "modern"
        ? memberOf(mcpReq.envelope as JsonObject, CLIENT_CAPABILITIES_META_KEY)
        : server.getClientCapabilities()
    const call: Call = {
      name: params.name,
      args: (params.arguments ?? {}) as JsonObject,
      caller,
      meta,
      message: mcpReq,
      reach: reachOf(capabilities),
      resumed: resumedFrom(mcpReq.requestState(), mcpReq.inputResponses),
      onProgress(progress) {
        if (progressToken === undefined) return
        // A client that has left misses nothing that it needs.
        mcpReq
          .notify({ method: "notifications/progress", params: { ...progress, progressToken } })
          .catch(() => {})
      },
    }
    const attempt = (resumed = call.resumed) => settle(mcp, mcp.callTool({ ...call, resumed }), signal)
    return era === "legacy" ? askWithinCall(mcpReq, attempt) : attempt()
  })

  server.setRequestHandler("resources/list", async (_, context) => ({
    resources: (await answer(mcp.listing, context)).resources().fixed,
  }))

  server.setRequestHandler("resources/templates/list", async (_, context) => ({
    resourceTemplates: (await answer(mcp.listing, context)).resources().templates,
  }))

  server.setRequestHandler("resources/read", async ({ params: { uri } }, context) => {
    const call = (await answer(mcp.resources, context)).callFor(uri)
    const read =
      call &&
      (await answer(
        pipeline.call({
          ...call,
          caller,
          unconfirmable: true,
          meta: context.mcpReq._meta,
          message: context.mcpReq,
        }),
        context,
      ))
    if (!read || isQuestion(read)) throw new ResourceNotFoundError(uri.slice(0, 2000))
    return resourceContents(uri, read)
  })

  return server
}
