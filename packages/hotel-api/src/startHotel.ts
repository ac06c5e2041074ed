import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import type { CountersignHandler } from "@countersign/library"
import { getRequestListener } from "@hono/node-server"
import * as HttpServerResponse from "effect/http/HttpServerResponse"
import { Hono } from "hono"
import { bodyLimit } from "hono/body-limit"
import { type Hotel, type HotelOptions, openHotel } from "./Hotel.ts"
import { MCP_PATH, mcpEndpoint, type McpOptions } from "./mcpEndpoint.ts"
import { Problem, problemResponse } from "./Problem.ts"

export interface RunningHotel extends Hotel {
  /** The instance root, without `/api/v1`. */
  readonly url: string
  readonly mcpUrl: string
}

const tooLarge = new Problem({
  status: 413,
  code: "request.too_large",
  detail: "A body may have at most 1 MiB.",
})
const limitBody = bodyLimit({
  maxSize: 2 ** 20,
  onError: () => HttpServerResponse.toWeb(problemResponse(tooLarge)),
})

/** Countersign answers its endpoint and its OAuth metadata, and 404 for the rest. */
const routes = (hotel: Hotel, mcp: CountersignHandler) =>
  new Hono()
    .all("/api/v1/*", limitBody, ({ req }) => hotel.fetch(req.raw))
    .all("*", ({ req }) => mcp.fetch(req.raw))

// The adapter's own Request is a stand-in, which `new Request(request)` and `fetch` cannot read.
const realRequest = ({ url, method, headers, body, signal }: Request) =>
  new Request(url, { method, headers, body, signal, duplex: "half" })

/** Opens a hotel and serves it on loopback. Port 0 takes any free one. */
export async function startHotel(
  options: HotelOptions & McpOptions & { readonly port: number },
): Promise<RunningHotel> {
  const hotel = await openHotel(options)
  const server = createServer()
  let mcp: CountersignHandler | undefined
  const close = async () => {
    await mcp?.close()
    await new Promise((closed) => server.close(closed).closeAllConnections())
    await hotel.close()
  }
  try {
    await once(server.listen(options.port, "127.0.0.1"), "listening")
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
    mcp = mcpEndpoint(hotel, url, options)
    const app = routes(hotel, mcp)
    const listener = getRequestListener((request) => app.fetch(realRequest(request)), {
      overrideGlobalObjects: false,
    })
    server.on("request", (request, response) => void listener(request, response))
    await mcp.ready
    return { ...hotel, url, mcpUrl: url + MCP_PATH, close }
  } catch (error) {
    await close()
    throw error
  }
}
