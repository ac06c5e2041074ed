import type { Caller } from "@countersign/core"
import type { Server, ServerCapabilities, ServerNotifier } from "@modelcontextprotocol/server"
import type { HttpAnswer, HttpRequest } from "./messages.ts"
import type { Sdk } from "./Sdk.ts"

interface LowLevelServer {
  registerCapabilities(capabilities: never): void
  close(): Promise<void>
}

/** An `McpServer` or a `Server`, of the SDK's 2.x line or, for 2025 clients, of 1.x. */
export type AnyMcpServer = LowLevelServer | { readonly server: LowLevelServer; close(): Promise<void> }

export interface OwnServerContext {
  readonly caller: Caller
  /** Aborts when the client leaves. */
  readonly signal: AbortSignal
  /** Runs `release` after the server is closed, however the request ends. */
  readonly onEnd: (release: () => unknown) => void
  /** Tells every client that listens to this process of a change. */
  readonly notify: ServerNotifier
}

/** Builds an application's server for one request. */
export type OwnServer = (context: OwnServerContext) => AnyMcpServer | Promise<AnyMcpServer>

export interface OwnServerParts {
  readonly build: OwnServer
  readonly sdk: Sdk
  readonly onDefect: (cause: unknown) => void
  /** Holds a promise for each server that is not released yet. */
  readonly open: Set<Promise<void>>
}

export async function answerByOwnServer(
  { build, sdk, onDefect, open }: OwnServerParts,
  request: HttpRequest,
  body: unknown,
  caller: Caller,
  alsoOffers: ServerCapabilities,
): Promise<HttpAnswer> {
  const web = request.web()
  const releases: Array<() => unknown> = []
  let built: AnyMcpServer
  try {
    const onEnd = (release: () => unknown) => void releases.push(release)
    built = await build({ caller, signal: web.signal, notify: sdk.notify, onEnd })
    onEnd(() => built.close())
  } finally {
    const released = new Promise<void>((resolve) => request.onEnd(resolve))
      .then(() => releaseAll(releases, onDefect))
      .finally(() => open.delete(released))
    open.add(released)
  }
  web.signal.throwIfAborted()
  const lowLevel = ("server" in built ? built.server : built) as Server
  lowLevel.registerCapabilities(alsoOffers)
  // Both lines connect to a transport in the same way, which is all that the 2025 path asks of a server.
  const server = built as Server
  return "getNegotiatedProtocolVersion" in lowLevel
    ? sdk.answer(web, body, async () => server)
    : sdk.answerAsLegacy(web, body, server)
}

async function releaseAll(releases: Array<() => unknown>, onDefect: (cause: unknown) => void): Promise<void> {
  for (let release = releases.pop(); release; release = releases.pop())
    await Promise.resolve().then(release).catch(onDefect)
}
