import {
  Edge,
  type FetchHandler,
  fetchHandler,
  type Listening,
  type NodeHandler,
  nodeHandler,
} from "@countersign/http"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Scope from "effect/Scope"
import type { HandlerOptions, ServeOptions } from "./options.ts"
import { makeHttpLayer, serveHttp } from "./runtime.ts"

export interface CountersignHandler {
  /** For any server that speaks web-standard `Request` and `Response`. */
  readonly fetch: FetchHandler
  /** For `node:http` and Express, and quicker there than `fetch`. */
  readonly node: NodeHandler
  /** Rejects when the settings cannot work, or the ledger cannot be opened. Await it to fail at start-up. */
  readonly ready: Promise<void>
  /** Answers what is in flight, records every write, and releases the connections. */
  close(): Promise<void>
}

/** The endpoint, to mount in an application's server. Throws `InvalidSettings`. */
export function createCountersignHandler<Principal, Services = never>(
  options: HandlerOptions<Principal, Services>,
): CountersignHandler {
  const runtime = ManagedRuntime.make(makeHttpLayer(options, options.path === undefined))
  const started = runtime.runPromise(
    Edge.useSync((edge) => ({ fetch: fetchHandler(edge), node: nodeHandler(edge) })),
  )
  // Left unawaited, a failed start ends the process, as any other wrong setting would.
  const ready = started.then(() => {})
  return {
    ready,
    fetch: async (request, peer) => (await started).fetch(request, peer),
    node: (request, response, next) =>
      void started.then(
        ({ node }) => node(request, response, next),
        () => response.writeHead(503).end(),
      ),
    close: () => runtime.dispose(),
  }
}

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
