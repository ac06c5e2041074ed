import { once } from "node:events"
import { type IncomingMessage, request as httpRequest } from "node:http"
import { text } from "node:stream/consumers"
import { allObservers, jsonReply, Observers, Pipeline, type Tool } from "@countersign/core"
import { Mcp } from "@countersign/mcp"
import { Context, Effect, Exit, Layer, Scope } from "effect"
import { onTestFinished } from "vitest"
import {
  envelope,
  INFO,
  makeShop,
  memoryLayers,
  MODERN,
  POST_HEADERS,
  toolOf,
} from "../../mcp/test/http/shop.ts"
import {
  accessTokens,
  type AccessTokenOptions,
  Authentication,
  type Authenticator,
  bearerKeys,
  Edge,
  type EdgeOptions,
  fetchHandler,
  listen,
  type ListenOptions,
  ProtectedResource,
} from "../src/index.ts"

export interface Setup extends EdgeOptions {
  readonly tools?: ReadonlyArray<Tool>
  readonly authenticator?: Authenticator
  /** Takes the place of any default service. */
  readonly layer?: Layer.Layer<never, unknown>
  readonly listener?: ListenOptions
}

export interface Sent {
  readonly method?: string
  readonly path?: string
  readonly headers?: Record<string, string | undefined>
  readonly body?: unknown
  readonly signal?: AbortSignal
}

export const rpc = (method: string, params?: object, id = 1) => ({ jsonrpc: "2.0", id, method, params })
export const call = (name: string, args: object = {}, id = 1) =>
  rpc("tools/call", { name, arguments: args }, id)
export const bearer = (token: string) => ({ authorization: `Bearer ${token}` })

export const modern = (
  method: string,
  params: { name?: string; _meta?: object; unknown?: 1 } = {},
): Sent => ({
  headers: { "mcp-protocol-version": MODERN, "mcp-method": method, "mcp-name": params.name },
  body: rpc(method, { ...params, _meta: { ...envelope(), ...params._meta } }),
})

const headersOf = ({ headers }: Sent): Record<string, string> =>
  JSON.parse(JSON.stringify({ ...POST_HEADERS, ...bearer("key"), ...headers }))

const bodyOf = ({ body }: Sent) => (typeof body === "string" ? body : JSON.stringify(body))

const received = (status: number | undefined, headers: Record<string, unknown>, body: string) => ({
  status,
  headers,
  text: body,
  json: /^[{[]/.test(body) ? JSON.parse(body) : undefined,
})

/** The whole server on an ephemeral port, until the test ends. It can be reached through both adapters. */
export async function serve({
  authenticator = bearerKeys(),
  layer = Layer.empty,
  listener,
  ...options
}: Setup = {}) {
  const shop = makeShop()
  const defects: Array<unknown> = []
  const defaults = Layer.mergeAll(
    memoryLayers(options.tools ?? shop.tools),
    Authentication.layer(authenticator),
    ProtectedResource.layerNone,
    Layer.succeed(Observers, allObservers([{ onDefect: (cause) => defects.push(cause) }])),
  )
  const whole = Edge.layer(options).pipe(
    Layer.provideMerge(Mcp.layer({ info: INFO })),
    Layer.provideMerge(Pipeline.layer),
    Layer.provideMerge(Layer.provideMerge(layer, defaults)),
  )
  const scope = Scope.makeUnsafe()
  const close = () => Effect.runPromise(Scope.close(scope, Exit.void))
  onTestFinished(close)
  const context = await Effect.runPromise(Layer.buildWithScope(whole, scope))
  const { port, url } = await Effect.runPromise(
    listen({ port: 0, ...listener }).pipe(Effect.provideContext(context), Scope.provide(scope)),
  )
  const edge = Context.get(context, Edge)

  async function node(sent: Sent) {
    const { method = "POST", path = edge.path, signal } = sent
    const request = httpRequest({ host: "127.0.0.1", port, method, path, signal, headers: headersOf(sent) })
    const [response]: Array<IncomingMessage> = await once(request.end(bodyOf(sent)), "response")
    return received(response?.statusCode, response?.headers ?? {}, response ? await text(response) : "")
  }

  async function web(sent: Sent) {
    const { method = "POST", path = edge.path, signal } = sent
    const headers = headersOf(sent)
    const address = `http://${headers.host ?? "localhost"}${path}`
    const response = await fetchHandler(edge)(
      new Request(address, { method, signal, headers, body: bodyOf(sent) }),
    )
    return received(response.status, Object.fromEntries(response.headers), await response.text())
  }

  return { port, url, edge, close, defects, deleted: shop.deleted, node, web }
}

/** A tool that waits until it is let go. */
export function heldTool(more?: Partial<Tool>) {
  const state = { started: 0, interrupted: 0, letGo: () => {} }
  const released = new Promise<void>((resolve) => (state.letGo = resolve))
  onTestFinished(() => state.letGo())
  const wait = Effect.promise(() => (state.started++, released)).pipe(
    Effect.onInterrupt(() => Effect.sync(() => state.interrupted++)),
    Effect.as(jsonReply({ done: true })),
  )
  return Object.assign(state, { tools: [toolOf("hold", () => wait, more), ...makeShop().tools] })
}

export const layerOAuth = <Principal>(options: AccessTokenOptions<Principal>) =>
  Authentication.layer(accessTokens(options))
