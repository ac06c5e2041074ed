import type { IncomingMessage, ServerResponse } from "node:http"
import { type ParsedUrlQueryInput, stringify as formText } from "node:querystring"
import { pipeline, Readable } from "node:stream"
import type { HttpAnswer } from "@countersign/mcp"
import type { Edge } from "../Edge.ts"
import { type Bind, type BodySink, EdgeRequest, pathOf } from "../EdgeRequest.ts"

/** With what Express and its like add. */
type Incoming = IncomingMessage & { readonly originalUrl?: string; readonly body?: unknown }

/** A smaller answer fits in the kernel's buffers, so a client that does not read it costs us nothing. */
const LARGE_ANSWER = 64 * 1024
/** Longer than the pause between a stream's keep-alive comments. */
const STALLED_MS = 30_000

const pathAndQueryOf = ({ originalUrl, url }: Incoming): string => originalUrl ?? url ?? ""

export const nodePathOf = (incoming: IncomingMessage): string => pathOf(pathAndQueryOf(incoming))

/** A body that a parser read before us, in the form in which it was sent. */
function unparsed({ body = "", headers }: Incoming): Buffer {
  if (Buffer.isBuffer(body)) return body
  if (typeof body === "string") return Buffer.from(body)
  const isForm = /^application\/x-www-form-urlencoded/i.test(headers["content-type"] ?? "")
  return Buffer.from(isForm ? formText(body as ParsedUrlQueryInput) : JSON.stringify(body))
}

/** A small body mostly comes with its headers, and can then be taken without the stream's events. */
const waitingBody = (incoming: Incoming): Buffer | null =>
  incoming.complete && !incoming.readableFlowing ? incoming.read() : null

class NodeRequest extends EdgeRequest {
  readonly method: string
  readonly host: string
  readonly target: string
  readonly bind: Bind | undefined
  readonly #incoming: Incoming

  constructor(incoming: Incoming, bind: Bind | undefined) {
    super()
    this.#incoming = incoming
    this.method = incoming.method ?? ""
    this.host = incoming.headers.host ?? ""
    this.target = pathAndQueryOf(incoming)
    this.bind = bind
  }

  get scheme() {
    return "encrypted" in this.#incoming.socket ? ("https" as const) : ("http" as const)
  }

  get remoteAddress() {
    return this.#incoming.socket.remoteAddress
  }

  header(name: string) {
    return this.#incoming.headers[name]?.toString()
  }

  protected allHeaders() {
    return new Headers(Object.entries(this.#incoming.headers).map(([name, value]) => [name, String(value)]))
  }

  read(sink: BodySink) {
    const incoming = this.#incoming
    const whole = incoming.readableEnded ? unparsed(incoming) : waitingBody(incoming)
    if (whole) {
      if (sink.chunk(whole)) sink.end()
      return
    }
    const end = () => sink.end()
    // The rest of a refused body is discarded, not cut off: a client that is still sending would miss the refusal.
    const take = (bytes: Buffer) => sink.chunk(bytes) || incoming.off("data", take).off("end", end).resume()
    incoming.on("data", take).on("end", end)
  }
}

export function writeAnswer(response: ServerResponse, { status, headers, body = "" }: HttpAnswer): void {
  if (response.headersSent) return
  if (typeof body !== "string" || body.length > LARGE_ANSWER)
    response.setTimeout(STALLED_MS, () => response.destroy())
  if (typeof body === "string") {
    const sized = status === 204 ? headers : { "content-length": Buffer.byteLength(body), ...headers }
    // `end(body)` would queue a second, empty write behind this one, and Node sends two at a higher cost.
    response.writeHead(status, sized).cork()
    response.write(body)
    response.uncork()
    response.end()
  } else {
    response.writeHead(status, headers).flushHeaders()
    pipeline(Readable.fromWeb(body), response, () => {}) // A failure closes the response, which ends the request.
  }
}

export function nodeRequest(incoming: Incoming, response: ServerResponse, bind?: Bind): EdgeRequest {
  const request = new NodeRequest(incoming, bind)
  const end = () => request.end(response.writableFinished ? "answered" : "dropped")
  if (response.destroyed) end()
  else response.on("close", end)
  // An answer that waits its turn on a pipelined connection is never told that the connection has gone.
  if (!response.socket) {
    incoming.socket.once("close", end)
    request.onEnd(() => incoming.socket.off("close", end))
  }
  return request
}

export type NodeHandler = (request: IncomingMessage, response: ServerResponse, next?: () => void) => void

/** For `node:http`, Express and their like. A path that is not ours goes to `next`, or else gets 404. */
export const nodeHandler =
  (edge: Edge["Service"]): NodeHandler =>
  (incoming, response, next) => {
    const request = nodeRequest(incoming, response)
    if (next && !edge.serves(request.path)) return next()
    edge.handle(request, (answer) => writeAnswer(response, answer))
  }
