import type { Authenticate, EdgeOptions, ListenOptions, Published, ServedHosts } from "@countersign/http"
import type * as Layer from "effect/Layer"
import type { CountersignOptions, StartError } from "../options.ts"
import type { Auth } from "./defineAuth.ts"
import type { ServerFactory } from "./ownServer.ts"

export interface SingleResource extends Published {
  /** The endpoint's public URL, which is the audience of its tokens. */
  readonly resource: string
}

export interface ResourcePerHost extends Published {
  /** Which hosts are ours. One is asked for in lower case, without its default port. */
  readonly servedHosts:
    | ReadonlyArray<string>
    | ((host: string, signal: AbortSignal) => boolean | Promise<boolean>)
    | Layer.Layer<ServedHosts, StartError>
  /** The addresses and ranges whose `X-Forwarded-Host` and `X-Forwarded-Proto` count. */
  readonly trustedProxies?: ReadonlyArray<string> | undefined
}

export interface HandlerOptions<Principal = unknown, Services = never>
  extends CountersignOptions<Principal, Services>, Omit<EdgeOptions, "anyPath" | "server"> {
  /** By default, each request's bearer is its caller's credential for the API. */
  readonly auth?: Auth<Principal, Services> | undefined
  /** In place of `auth`: one function of the request, which runs before anything else. */
  readonly authenticate?: Authenticate<Principal> | undefined
  /** Publishes RFC 9728 metadata, and points refusals to it. */
  readonly protectedResource?: SingleResource | ResourcePerHost | undefined
  /** Points refusals to metadata that the application serves itself. */
  readonly resourceMetadataUrl?: string | undefined
  readonly maxBodyBytes?: number | undefined
  /** Builds the application's own `McpServer` for each request. Its tools do not pass through the gate. */
  readonly server?: ServerFactory<NoInfer<Principal>, NoInfer<Services>> | undefined
}

export interface ServeOptions<Principal = unknown, Services = never>
  extends HandlerOptions<Principal, Services>, ListenOptions {}
