import type { ApiResponse, Deadline, NoAnswer } from "@countersign/core"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"

export interface NetworkOptions {
  /** PEM of a private CA, trusted beside the usual ones. */
  readonly ca?: string | undefined
  /** PEM of a client certificate and its key. */
  readonly clientCertificate?: { readonly cert: string; readonly key: string } | undefined
  readonly proxy?:
    | {
        readonly http?: string | undefined
        readonly https?: string | undefined
        readonly bypass?: string | undefined
      }
    | undefined
}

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

export class Transport extends Context.Service<Transport, { readonly exchange: Exchange }>()(
  "countersign/Transport",
) {}
