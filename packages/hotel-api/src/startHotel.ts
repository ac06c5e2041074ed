import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { getRequestListener } from "@hono/node-server"
import * as HttpServerResponse from "effect/http/HttpServerResponse"
import { Hono } from "hono"
import { bodyLimit } from "hono/body-limit"
import { type Hotel, type HotelOptions, openHotel } from "./Hotel.ts"
import { Problem, problemResponse } from "./Problem.ts"

export interface RunningHotel extends Hotel {
  /** The instance root, without `/api/v1`. */
  readonly url: string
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

/** Everything that the instance serves. */
const routes = (hotel: RunningHotel) =>
  new Hono().all("/api/v1/*", limitBody, ({ req }) => hotel.fetch(req.raw))

// The adapter's own Request is a stand-in, which `new Request(request)` and `fetch` cannot read.
const realRequest = ({ url, method, headers, body, signal }: Request) =>
  new Request(url, { method, headers, body, signal, duplex: "half" })

/** Opens a hotel and serves it on loopback. Port 0 takes any free one. */
export async function startHotel(options: HotelOptions & { readonly port: number }): Promise<RunningHotel> {
  const hotel = await openHotel(options)
  const server = createServer()
  const close = async () => {
    await new Promise((closed) => server.close(closed).closeAllConnections())
    await hotel.close()
  }
  try {
    await once(server.listen(options.port, "127.0.0.1"), "listening")
    const running = { ...hotel, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close }
    const app = routes(running)
    const listener = getRequestListener((request) => app.fetch(realRequest(request)), {
      overrideGlobalObjects: false,
    })
    server.on("request", (request, response) => void listener(request, response))
    return running
  } catch (error) {
    await close()
    throw error
  }
}
