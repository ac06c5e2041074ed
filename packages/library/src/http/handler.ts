import { LedgerUnavailable } from "@countersign/core"
import {
  Edge,
  type FetchHandler,
  fetchHandler,
  type Listening,
  METADATA_PATH,
  type NodeHandler,
  nodeHandler,
  nodePathOf,
  ownPathsOf,
  refusalAnswer,
  unavailable,
  writeAnswer,
} from "@countersign/http"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Scope from "effect/Scope"
import { optionsFor } from "../optionsFor.ts"
import { observersFrom } from "../runtime/settings.ts"
import type { HandlerOptions, ServeOptions } from "./options.ts"
import { makeHttpLayer, serveHttp } from "./runtime.ts"

/** The MCP endpoint, to mount in a server of your own. */
export interface CountersignHandler {
  /** For any server that speaks web-standard `Request` and `Response`. */
  readonly fetch: FetchHandler
  /** For `node:http` and Express, and quicker there than `fetch`. */
  readonly node: NodeHandler
  /** Whether to hand this path over: the endpoint, its approval pages or its metadata. Without `path`, every one. */
  readonly serves: (path: string) => boolean
  /** Rejects when the first start fails. If nobody awaits it, the process goes on and requests get 503. */
  readonly ready: Promise<void>
  /** Answers what is in flight, records every write, and releases the connections. */
  close(): Promise<void>
}

const NOT_STARTED = refusalAnswer(unavailable("The server could not start. Its log says why."))

/** Known before the start, so that the application's other routes neither wait for it nor fail with it. */
function servedPaths<P, S>({ path, protectedResource: resource, signIn, routes = [] }: HandlerOptions<P, S>) {
  if (path === undefined) return () => true
  const published = resource && "resource" in resource ? [new URL(resource.resource).pathname] : []
  const roots = [
    ...[path, ...published].map((endpoint) => `${endpoint.replace(/\/$/, "")}/approvals`),
    ...(resource ? [METADATA_PATH] : []),
    ...(signIn && resource && "resource" in resource && !resource.issuers
      ? ownPathsOf(resource.resource, path)
      : []),
    ...routes.map((route) => route.path),
  ]
  return (asked: string) => asked === path || roots.some((root) => `${asked}/`.startsWith(`${root}/`))
}

/** The endpoint, to mount in an application's server. Throws `InvalidSettings`. */
export function createCountersignHandler<Principal, Services = never>(
  given: HandlerOptions<Principal, Services>,
): CountersignHandler {
  const options = optionsFor("a handler", given)
  const layer = makeHttpLayer(options, options.path === undefined)
  const serves = servedPaths(options)
  let [closed, startsAgain] = [false, false]

  function start() {
    startsAgain = false
    const runtime = ManagedRuntime.make(layer)
    const started = runtime.runPromise(
      Edge.useSync((edge) => ({ fetch: fetchHandler(edge), node: nodeHandler(edge) })),
    )
    const handlers = started.catch((error) => {
      if (!closed) observersFrom(options).onDefect(error, "start")
      startsAgain = error instanceof LedgerUnavailable
      return runtime.dispose().then(() => undefined)
    })
    return { runtime, started, handlers }
  }

  let attempt = start()
  const ready = attempt.started.then(() => {})
  ready.catch(() => {}) // The observers have been told.
  function handlers() {
    if (startsAgain && !closed) attempt = start()
    return attempt.handlers
  }

  return {
    ready,
    serves,
    fetch: async (request, peer) =>
      (await handlers())?.fetch(request, peer) ?? new Response(NOT_STARTED.body, NOT_STARTED),
    node(request, response, next) {
      if (next && !serves(nodePathOf(request))) return next()
      void handlers().then((up) =>
        up ? up.node(request, response, next) : writeAnswer(response, NOT_STARTED),
      )
    },
    close() {
      closed = true
      return attempt.runtime.dispose()
    },
  }
}

/** A server that `startCountersign` has started. */
export interface RunningCountersign extends Listening {
  /** Turns unready, drains, and records every write. */
  close(): Promise<void>
}

/** A deployment of its own, with its listener, probes and metadata. */
export async function startCountersign<Principal, Services = never>(
  options: ServeOptions<Principal, Services>,
): Promise<RunningCountersign> {
  const scope = Scope.makeUnsafe()
  const close = Scope.close(scope, Exit.void)
  const listening = await Effect.runPromise(
    Effect.onError(Scope.provide(serveHttp(options), scope), () => close),
  )
  return { ...listening, close: () => Effect.runPromise(close) }
}
