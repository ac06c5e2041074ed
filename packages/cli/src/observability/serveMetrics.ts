import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { InvalidSettings, messageOf, singleFlight } from "@countersign/core"
import { DEFAULT_HOST } from "@countersign/http"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { jsonLog } from "../log.ts"

export interface MetricsAddress {
  readonly host: string | undefined
  readonly port: number
}

const EXPOSITION = { "content-type": "text/plain; version=0.0.4; charset=utf-8" }

/** A port of their own keeps the metrics out of reach of whoever can reach the endpoint. */
export const serveMetrics = Effect.fnUntraced(function* <R>(
  { host = DEFAULT_HOST, port }: MetricsAddress,
  scrape: Effect.Effect<string, never, R>,
): Effect.fn.Return<void, InvalidSettings, R | Scope.Scope> {
  const run = Effect.runPromiseWith(yield* Effect.context<R>())
  // Scrapes at the same time share one query of the ledger.
  const sharedScrape = singleFlight(() => run(scrape))
  const server = createServer(({ url }, response) => {
    if (url?.split("?")[0] !== "/metrics") return void response.writeHead(404).end()
    sharedScrape().then(
      (text) => response.writeHead(200, EXPOSITION).end(text),
      () => response.writeHead(500).end(),
    )
  })
  const open = Effect.tryPromise({
    try: async () => once(server.listen(port, host), "listening"),
    catch: (error) =>
      new InvalidSettings({
        message: `Cannot serve metrics (${messageOf(error)}). Choose another --metrics-port.`,
      }),
  })
  yield* Effect.acquireRelease(open, () => Effect.sync(() => server.close().closeAllConnections()))
  const { port: metricsPort } = server.address() as AddressInfo
  jsonLog("info", `Metrics are on port ${metricsPort}, at /metrics`, { metricsPort })
})
