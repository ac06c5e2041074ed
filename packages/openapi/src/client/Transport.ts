import type { Exchange } from "@countersign/core"
import * as Context from "effect/Context"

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

export class Transport extends Context.Service<Transport, { readonly exchange: Exchange }>()(
  "countersign/Transport",
) {}
