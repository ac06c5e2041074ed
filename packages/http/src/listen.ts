import { once } from "node:events"
import { createServer } from "node:http"
import { type AddressInfo, isIPv6 } from "node:net"
import { InvalidSettings, isLoopback, Ledger, messageOf, singleFlight, withCohort } from "@countersign/core"
import { type HttpAnswer, jsonAnswer, Mcp } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { nodeRequest, writeAnswer } from "./adapters/node.ts"
import { Edge } from "./Edge.ts"
import { DEFAULT_HOST, DEFAULT_PORT } from "./EdgeOptions.ts"
import type { Bind } from "./EdgeRequest.ts"
import { stopListening } from "./stopListening.ts"

export interface ListenOptions {
  /** 127.0.0.1 by default. */
  readonly host?: string | undefined
  /** 3100 by default. */
  readonly port?: number | undefined
  /** For a request's headers to arrive: 10 seconds by default. */
  readonly headersTimeoutMs?: number | undefined
  /** For all of a request to arrive: 30 seconds by default. */
  readonly requestTimeoutMs?: number | undefined
  /** How long we go on serving after turning unready, for a proxy to notice: 5 seconds, and none on loopback. */
  readonly graceMs?: number | undefined
}

/** Where a server listens. */
export interface Listening {
  readonly port: number
  /** The endpoint's address. */
  readonly url: string
}

/** Longer than proxies keep an idle connection, so that they close it and never find it closed. */
const KEEP_ALIVE_MS = 75_000
const MAX_CONNECTIONS = 10_000
const PUBLIC_GRACE_MS = 5000
/** For a request to come on a connection that is already open, after a grace and without one. */
const LINGER_MS = 500
const BRIEF_LINGER_MS = 200

const probed = (status: number, state: string): HttpAnswer =>
  jsonAnswer(status, { status: state }, { "cache-control": "no-store" })

const inUrl = (host: string): string => (isIPv6(host) ? `[${host}]` : host)

/** Anyone may probe, so those who do at the same time share one look at the ledger. */
const readiness = Effect.gen(function* () {
  const [{ pipeline }, ledger] = [yield* Mcp, yield* Ledger]
  const needs = (part: Effect.Effect<unknown, unknown>, name: string) =>
    Effect.mapError(Effect.timeout(part, "2 seconds"), () => probed(503, `${name} unavailable`))
  const check = Effect.all([needs(pipeline.toolset, "catalog"), needs(ledger.now, "ledger")]).pipe(
    Effect.match({ onSuccess: () => probed(200, "ready"), onFailure: (answer) => answer }),
    Effect.catchDefect(() => Effect.succeed(probed(503, "broken"))),
  )
  const run = Effect.runPromiseWith(yield* Effect.context())
  return singleFlight(() => run(check))
})

/**
 * Serves the edge, `/healthz` and `/readyz` until the scope closes. It then turns unready, serves on for the grace,
 * stops listening, and answers what is in flight.
 */
export const listen = Effect.fnUntraced(function* (
  options: ListenOptions = {},
): Effect.fn.Return<Listening, InvalidSettings, Edge | Mcp | Ledger | Scope.Scope> {
  const {
    host = DEFAULT_HOST,
    port = DEFAULT_PORT,
    headersTimeoutMs = 10_000,
    requestTimeoutMs = 30_000,
  } = options
  const [edge, ready] = [yield* Edge, yield* readiness]
  let bind: Bind = "loopback"
  let leaving = false

  const server = createServer(
    {
      headersTimeout: Math.min(headersTimeoutMs, requestTimeoutMs),
      requestTimeout: requestTimeoutMs,
      connectionsCheckingInterval: Math.min(1000, headersTimeoutMs),
      keepAliveTimeout: KEEP_ALIVE_MS,
    },
    (incoming, response) => {
      const request = nodeRequest(incoming, response, bind)
      const send = (answer: HttpAnswer) => {
        // Each client is told to leave with an answer, so that none has its connection closed under a request.
        if (leaving) response.shouldKeepAlive = false
        writeAnswer(response, answer)
      }
      // The answers of a cohort leave together too.
      const sendSoon = (answer: HttpAnswer) => queueMicrotask(() => send(answer))
      if (request.path === "/healthz") send(probed(200, "alive"))
      else if (request.path !== "/readyz") withCohort("request", () => edge.handle(request, sendSoon))
      else if (leaving) send(probed(503, "shutting down"))
      else void ready().then(send)
    },
  )
  server.maxConnections = MAX_CONNECTIONS

  const open = Effect.tryPromise({
    try: async () => once(server.listen(port, host), "listening"),
    catch: (error) =>
      new InvalidSettings({
        message: `Cannot listen on ${inUrl(host)}:${port} (${messageOf(error)}). Choose another host or port.`,
      }),
  })
  const close = Effect.gen(function* () {
    leaving = true
    yield* edge.stopPlans
    const graceMs = options.graceMs ?? (bind === "loopback" ? 0 : PUBLIC_GRACE_MS)
    yield* Effect.sleep(graceMs)
    yield* Effect.promise(() => stopListening(server, graceMs > 0 ? LINGER_MS : BRIEF_LINGER_MS))
    yield* edge.drain
    server.closeAllConnections()
  })
  yield* Effect.acquireRelease(open, () => close)

  const bound = server.address() as AddressInfo
  if (!isLoopback(inUrl(bound.address))) bind = "public"
  return { port: bound.port, url: `http://${inUrl(host)}:${bound.port}${edge.path}` }
})
