import { once } from "node:events"
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"

export interface Arrival {
  readonly method: string
  readonly url: string
  readonly headers: IncomingHttpHeaders
  body: string
}

export interface CountingApi {
  readonly url: string
  /** Every request whose headers came, whether or not it was answered. */
  readonly arrivals: ReadonlyArray<Arrival>
  close(): void
}

const id = { name: "id", in: "path", required: true, schema: { type: "integer" } }
const responses = { 200: { description: "Done" } }

/** The Idempotency-Key of a write is its confirmation's id, which ties it to a row. The API does not act on it. */
export const DOCUMENT = {
  openapi: "3.1.0",
  info: { title: "Orders", version: "1" },
  paths: {
    "/orders": {
      get: {
        operationId: "listOrders",
        parameters: [{ name: "search", in: "query", schema: { type: "string" } }],
        responses,
      },
    },
    "/orders/{id}/refund": {
      post: {
        operationId: "refund",
        parameters: [id, { name: "Idempotency-Key", in: "header", schema: { type: "string" } }],
        requestBody: { content: { "application/json": { schema: { type: "object" } } } },
        responses,
      },
    },
  },
}

export const refundOf = (order: number, cents = 100, token?: string): object => ({
  path: { id: order },
  body: { cents },
  confirmation_token: token,
})

export const answerWith = (response: ServerResponse, status = 200, body: object = { done: true }): void =>
  void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body))

export type Behaviour = (arrival: Arrival, response: ServerResponse) => void

export async function startApi(
  behave: Behaviour = (_, response) => answerWith(response),
): Promise<CountingApi> {
  const arrivals: Array<Arrival> = []
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    const { method = "", url = "", headers } = request
    const arrival = { method, url, headers, body: "" }
    arrivals.push(arrival)
    request.on("data", (chunk: Buffer) => (arrival.body += chunk.toString()))
    request.on("end", () => behave(arrival, response))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    arrivals,
    close: () => server.close().closeAllConnections(),
  }
}
