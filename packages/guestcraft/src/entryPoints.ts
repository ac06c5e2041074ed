import {
  type CountersignHandler,
  type CountersignServers,
  createCountersignHandler,
  createCountersignServers,
  type OpenApiDocument,
  toolCatalog as catalogOf,
} from "@countersign/library"
import type { Assumptions } from "./assumptions.ts"
import { conventions } from "./conventions.ts"
import { dialectOf } from "./Dialect.ts"
import {
  type GuestCraftHandlerOptions,
  type GuestCraftServerOptions,
  httpProfile,
  oneCallerProfile,
} from "./profile.ts"

/** One caller's servers, for the SDK's `serveStdio` or any other transport. Throws `InvalidSettings`. */
export function createGuestCraftMcpServers(options: GuestCraftServerOptions): CountersignServers {
  const servers = oneCallerProfile(options).then(createCountersignServers)
  const make = async (...context: Parameters<CountersignServers>) => (await servers)(...context)
  return Object.assign(make, { close: async () => (await servers).close() })
}

/** The endpoint, to mount in an application's server. Throws `InvalidSettings`. */
export function createGuestCraftMcpHandler(options: GuestCraftHandlerOptions): CountersignHandler {
  const handler = httpProfile(options).then(createCountersignHandler)
  return {
    ready: handler.then(({ ready }) => ready),
    fetch: async (request, peer) => (await handler).fetch(request, peer),
    node: (request, response, next) =>
      void handler.then(
        ({ node }) => node(request, response, next),
        () => response.writeHead(503).end(),
      ),
    close: () =>
      handler.then(
        (started) => started.close(),
        () => {},
      ),
  }
}

/** The tools of a document's operations, and the operations that get none. It is pure. */
export const toolCatalog = (
  document: OpenApiDocument,
  options: { readonly assumptions?: Assumptions | undefined } = {},
): ReturnType<typeof catalogOf> => catalogOf(document, conventions(dialectOf(options.assumptions)))
