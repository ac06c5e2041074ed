import type { Edge } from "../Edge.ts"
import { type BodySink, EdgeRequest } from "../EdgeRequest.ts"

export interface Peer {
  /** Needed only to trust a proxy. */
  readonly remoteAddress?: string | undefined
}

/** By nginx's convention. Nobody reads it. */
const CLIENT_LEFT = 499

export class WebRequest extends EdgeRequest {
  readonly method: string
  readonly scheme: "http" | "https"
  readonly host: string
  readonly target: string
  readonly remoteAddress: string | undefined
  readonly bind = undefined
  readonly #request: Request

  constructor(request: Request, peer: Peer | undefined) {
    super()
    const url = new URL(request.url)
    this.#request = request
    this.method = request.method
    this.scheme = url.protocol === "https:" ? "https" : "http"
    this.host = url.host
    this.target = url.pathname + url.search
    this.remoteAddress = peer?.remoteAddress
  }

  header(name: string): string | undefined {
    return this.#request.headers.get(name) ?? undefined
  }

  protected allHeaders(): Headers {
    return this.#request.headers
  }

  read(sink: BodySink): void {
    if (this.#request.bodyUsed)
      throw new Error("The request's body was read before it was handed to Countersign.")
    const pour = async () => {
      for await (const bytes of this.#request.body ?? []) if (!sink.chunk(bytes)) return
      sink.end()
    }
    pour().catch(() => this.end("dropped"))
  }
}

export type FetchHandler = (request: Request, peer?: Peer) => Promise<Response>

/** For any server that speaks web-standard `Request` and `Response`. */
export const fetchHandler =
  (edge: Edge["Service"]): FetchHandler =>
  (web, peer) =>
    new Promise((resolve) => {
      if (web.signal.aborted) return resolve(new Response(null, { status: CLIENT_LEFT }))
      const request = new WebRequest(web, peer)
      const drop = () => request.end("dropped")
      web.signal.addEventListener("abort", drop)
      request.onEnd(() => {
        web.signal.removeEventListener("abort", drop)
        resolve(new Response(null, { status: CLIENT_LEFT }))
      })
      edge.handle(request, ({ status, headers, body }) => {
        if (typeof body !== "object") {
          resolve(new Response(body || null, { status, headers }))
          return request.end("answered")
        }
        const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>()
        resolve(new Response(readable, { status, headers }))
        body.pipeTo(writable).then(() => request.end("answered"), drop)
      })
    })
