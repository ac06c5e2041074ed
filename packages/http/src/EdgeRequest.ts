import { randomUUID } from "node:crypto"
import type { HttpRequest } from "@countersign/mcp"
import type { Ticket } from "./Traffic.ts"

/** Where our own listener is bound. A request through an application's server has none. */
export type Bind = "loopback" | "public"

export interface BodySink {
  /** False when it wants no more. */
  chunk(bytes: Uint8Array): boolean
  end(): void
}

const PLAIN_ID = /^[\w.:-]{1,100}$/

/** A request as the edge sees it, whichever server brought it. What a plain call does not need is made on demand. */
export abstract class EdgeRequest implements HttpRequest {
  abstract readonly method: string
  abstract readonly scheme: "http" | "https"
  /** As the client wrote it, with its port. */
  abstract readonly host: string
  /** The path and the query. */
  abstract readonly target: string
  abstract readonly remoteAddress: string | undefined
  abstract readonly bind: Bind | undefined
  abstract header(name: string): string | undefined
  /** Starts to read the body. Use `readBody`, which limits it. */
  abstract read(sink: BodySink): void
  protected abstract allHeaders(): Headers

  /** Set once the request is admitted. */
  ticket: Ticket | undefined

  #id: string | undefined
  #web: Request | undefined
  #abort: AbortController | undefined
  #ending: "answered" | "dropped" | undefined
  #listeners: Array<() => void> = []

  /** A proxy's id is kept, so that its log and ours agree. */
  get id(): string {
    if (this.#id) return this.#id
    const given = this.header("x-request-id")
    return (this.#id = given !== undefined && PLAIN_ID.test(given) ? given : randomUUID())
  }

  get path(): string {
    return pathOf(this.target)
  }

  web(): Request {
    if (this.#web) return this.#web
    this.#abort = new AbortController()
    if (this.#ending === "dropped") this.#abort.abort()
    const init = { method: this.method, headers: this.allHeaders(), signal: this.#abort.signal }
    return (this.#web = new Request(`${this.scheme}://${this.host}${this.target}`, init))
  }

  /** A method, because V8 keeps a function that is assigned to a property, and all it sees, until a full collection. */
  hold(bytes: number): boolean {
    return this.ticket?.addMemory(bytes) === undefined
  }

  onEnd(listener: () => void): void {
    if (this.#ending) listener()
    else this.#listeners.push(listener)
  }

  /** For the adapter to call. Only the first call counts. */
  end(how: "answered" | "dropped"): void {
    if (this.#ending) return
    this.#ending = how
    if (how === "dropped") this.#abort?.abort()
    for (const listener of this.#listeners) listener()
  }
}

export function pathOf(target: string): string {
  const query = target.indexOf("?")
  return query < 0 ? target : target.slice(0, query)
}
