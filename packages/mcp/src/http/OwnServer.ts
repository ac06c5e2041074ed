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

/** An application's server, built for one request. */
export interface OpenServer {
  readonly lowLevel: Server
  /** Hands the request over to it. */
  answer(body: unknown, alsoOffers: ServerCapabilities): Promise<HttpAnswer>
  /** Runs a write that the client's leaving must not cut short, and then releases the server and what it holds. */
  finish<A>(write: () => Promise<A>): Promise<A>
}

export async function openOwnServer(
  { build, sdk, onDefect, open }: OwnServerParts,
  request: HttpRequest,
  caller: Caller,
): Promise<OpenServer> {
  const [web, left] = [request.web(), new AbortController()]
  const releases: Array<() => unknown> = []
  let writing: Promise<unknown> | undefined
  if (web.signal.aborted) left.abort()
  else
    web.signal.addEventListener("abort", () => {
      if (!writing) left.abort()
    })

  let built: AnyMcpServer
  try {
    const onEnd = (release: () => unknown) => void releases.push(release)
    built = await build({ caller, signal: left.signal, notify: sdk.notify, onEnd })
    onEnd(() => built.close())
  } finally {
    const released = new Promise<void>((resolve) => request.onEnd(resolve))
      .then(() => writing?.catch(() => {}))
      .then(() => releaseAll(releases, onDefect))
      .finally(() => open.delete(released))
    open.add(released)
  }
  web.signal.throwIfAborted()
  const lowLevel = ("server" in built ? built.server : built) as Server

  async function writeAndRelease<A>(write: () => Promise<A>): Promise<A> {
    const written = await write().catch((error) => {
      left.abort()
      throw error
    })
    // The outcome is recorded next, so a commit that fails must fail the write.
    const failures: Array<unknown> = []
    await releaseAll(releases, (cause) => failures.push(cause))
    if (failures.length > 0) throw failures[0]
    return written
  }

  return {
    lowLevel,
    answer(body, alsoOffers) {
      lowLevel.registerCapabilities(alsoOffers)
      // Both lines connect to a transport in the same way, which is all that the 2025 path asks of a server.
      const server = built as Server
      return "getNegotiatedProtocolVersion" in lowLevel
        ? sdk.answer(web, body, async () => server)
        : sdk.answerAsLegacy(web, body, server)
    },
    finish(write) {
      const finished = writeAndRelease(write)
      writing = finished
      return finished
    },
  }
}

async function releaseAll(releases: Array<() => unknown>, onDefect: (cause: unknown) => void): Promise<void> {
  for (let release = releases.pop(); release; release = releases.pop())
    await Promise.resolve().then(release).catch(onDefect)
}
