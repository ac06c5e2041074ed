import type * as Effect from "effect/Effect"
import type { ApiResponse, Deadline, NoAnswer } from "./ApiRequest.ts"

/** A request as it goes on the wire. */
export interface Outgoing {
  readonly method: string
  readonly origin: string
  readonly path: string
  readonly headers: Record<string, string>
  readonly body: Uint8Array | undefined
  /** Gets no client certificate. */
  readonly foreign: boolean
  /** It is never sent again, so it must not go on a connection that the API may be closing. */
  readonly isWrite: boolean
  readonly deadline: Deadline
  /** The most bytes of an answer, on the wire and once decompressed. */
  readonly maxBytes: number
}

/** Puts one request on the wire, once: no retry and no redirect. Interrupting it aborts the request. */
export type Exchange = (request: Outgoing) => Effect.Effect<ApiResponse, NoAnswer>

/** An API that calls go to. */
export interface Upstream {
  /** Its key among several. A server's only API has the empty name. */
  readonly name: string

  readonly baseUrl: string
  /** The only origins that get its credential and its fixed values. */
  readonly origins: ReadonlyArray<string>
  /** Sent with every request to those origins. A model can neither see nor set them. */
  readonly headers: Readonly<Record<string, string>>
  readonly query: Readonly<Record<string, string>>
  /** Texts within those values that are taken out of answers, whatever their names. */
  readonly secrets?: ReadonlyArray<string> | undefined
  readonly transport: Exchange
}
