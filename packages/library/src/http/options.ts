import { LONGEST_WAIT_MS, type OptionsOf, setting } from "@countersign/core"
import {
  type Authenticate,
  checkPath,
  DEFAULT_HOST,
  DEFAULT_PATH,
  DEFAULT_PORT,
  defaultLimits,
  type EdgeOptions,
  type Limits,
  normalOrigin,
  type Published,
  type Route,
  type Served,
  type ServedHosts,
} from "@countersign/http"
import type * as Layer from "effect/Layer"
import type { Auth } from "./defineAuth.ts"
import type { ServerFactory } from "./ownServer.ts"
import { COMMON_OPTIONS, type CountersignOptions, type StartError } from "../options.ts"
import { SIGN_IN, type SignInOptions } from "../signInOptions.ts"
import type { FieldsFor } from "../decodeOptions.ts"

const { callback, defaulting, list, number, object, opaque, record, text, writtenAs } = setting

/** An OAuth protected resource at one URL. */
export interface SingleResource extends Omit<Published, "issuers"> {
  /** The providers at which clients are told to sign in. With `signIn` that is this server, so leave it out. */
  readonly issuers?: ReadonlyArray<string> | undefined
  /** The endpoint's public URL, which is the audience of its tokens. */
  readonly resource: string
}

/** An OAuth protected resource on each tenant's own host. */
export interface ResourcePerHost extends Published {
  /** Which hosts are ours. One is asked for in lower case, without its default port. */
  readonly servedHosts:
    | ReadonlyArray<string>
    | ((host: string, signal: AbortSignal) => Served | Promise<Served>)
    | Layer.Layer<ServedHosts, StartError>
  /** The addresses and ranges whose `X-Forwarded-Host` and `X-Forwarded-Proto` count. */
  readonly trustedProxies?: ReadonlyArray<string> | undefined
}

export const PORT = { value: "port", whole: true, max: 65_535 } as const

export const LIMIT_OPTIONS = {
  /** The largest request. */
  bodyBytes: number({ above: 0 }),
  /** Each message of a batch counts. */
  callsInFlight: defaulting(
    defaultLimits.callsInFlight,
    number({
      flag: "max-calls",
      value: "count",
      whole: true,
      above: 0,
      help: "Calls in flight, of which one caller may have an eighth",
    }),
  ),
  /** How many of those one caller may have. */
  callsInFlightPerCaller: number({ above: 0 }),
  /** Request bodies, and answers that have not left yet. */
  bytesInFlight: number({ above: 0 }),
  /** How many of those one caller may have. */
  bytesInFlightPerCaller: number({ above: 0 }),
  /** For each caller, on each replica. */
  callsPerSecond: defaulting(
    defaultLimits.callsPerSecond,
    number({ flag: "rate-limit", value: "calls", above: 0, help: "Calls a second for each caller" }),
  ),
  /** What a caller who has been quiet may send at once. */
  burst: number({ above: 0 }),
} satisfies FieldsFor<Limits>

export const EDGE_OPTIONS = {
  /** The endpoint's path. A deployment's is `/mcp` by default, and a handler without one answers at any. */
  path: defaulting(
    DEFAULT_PATH,
    text({ check: checkPath, flag: "path", value: "path", help: "The endpoint's path" }),
  ),
  /** Where callers with API keys find the endpoint, if a proxy hides that. Their approval pages are there. */
  publicUrl: text({
    flag: "public-url",
    value: "url",
    help: "The endpoint's URL, for approval links, if a proxy rewrites the host or path",
  }),
  /** The web origins that may call the endpoint. */
  allowedOrigins: list(text({ check: normalOrigin }), {
    flag: "allow-origin",
    value: "origin",
    help: "A web origin that may call the endpoint",
  }),
  /** Host names that a listener on loopback also answers to, as it must behind a local proxy. */
  allowedHosts: list(text(), {
    flag: "allow-host",
    value: "host",
    help: "Another Host to answer to on loopback, as behind a local proxy",
  }),
  /** The largest request. */
  maxBodyBytes: defaulting(
    defaultLimits.bodyBytes,
    number({ flag: "max-body-mb", unit: "MB", above: 0, help: "The largest request" }),
  ),
  /** Bounds on the size and the number of requests. */
  limits: record(LIMIT_OPTIONS),
  /** Pages or APIs of your own, served beside the endpoint. */
  routes: list(object<Route>()),
  /** Points refusals to metadata that the application serves itself. */
  resourceMetadataUrl: text(),
  /** Told of each request once it has ended. The status is absent when the client left first. */
  onRequest: callback<EdgeOptions["onRequest"]>(),
}

export const LISTENER_OPTIONS = {
  /** 127.0.0.1 by default. */
  host: defaulting(DEFAULT_HOST, text({ flag: "host", value: "address", help: "The address to listen on" })),
  /** 3100 by default. */
  // A program may pass on the text of a variable, which Node takes too.
  port: defaulting(
    DEFAULT_PORT,
    writtenAs(opaque<number>(), number({ flag: "port", ...PORT, help: "The port to listen on" })),
  ),
  /** For a request's headers to arrive: 10 seconds by default. */
  headersTimeoutMs: number(),
  /** For all of a request to arrive: 30 seconds by default. */
  requestTimeoutMs: number(),
  /** How long we go on serving after turning unready, for a proxy to notice: 5 seconds, and none on loopback. */
  graceMs: number({
    flag: "shutdown-grace",
    unit: "seconds",
    max: LONGEST_WAIT_MS,
    help: "How long to go on serving once unready (5, and 0 on loopback)",
  }),
}

/** The options of the MCP endpoint over HTTP. */
export interface HandlerOptions<Principal = unknown, Services = never>
  extends CountersignOptions<Principal, Services>, OptionsOf<typeof EDGE_OPTIONS> {
  /** By default, each request's bearer is its caller's credential for the API. */
  readonly auth?: Auth<Principal, Services> | undefined
  /** In place of `auth`: one function of the request, which runs before anything else. */
  readonly authenticate?: Authenticate<Principal> | undefined
  /**
   * People sign in at the API's own provider, and it is called with their own token. This server is then the
   * assistants' authorization server. Beside `auth`, each person connects their account when a call first needs it.
   */
  readonly signIn?: SignInOptions | undefined
  /** Publishes RFC 9728 metadata, and points refusals to it. */
  readonly protectedResource?: SingleResource | ResourcePerHost | undefined
  /** Builds the application's own `McpServer` for each request. A tool that it marks destructive passes the gate. */
  readonly server?: ServerFactory<NoInfer<Principal>, NoInfer<Services>> | undefined
}

/** The options of the endpoint, and of the HTTP server that listens for it. */
export interface ServeOptions<Principal = unknown, Services = never>
  extends HandlerOptions<Principal, Services>, OptionsOf<typeof LISTENER_OPTIONS> {}

export const HANDLER_OPTIONS: FieldsFor<HandlerOptions> = {
  ...COMMON_OPTIONS,
  ...EDGE_OPTIONS,
  auth: object(),
  authenticate: callback(),
  signIn: SIGN_IN,
  protectedResource: record({
    resource: text(),
    issuers: list(text()),
    scopes: list(text()),
    servedHosts: opaque(),
    trustedProxies: list(text()),
  } satisfies FieldsFor<SingleResource & ResourcePerHost>),
  server: callback(),
}

export const DEPLOYMENT_OPTIONS: FieldsFor<ServeOptions> = { ...HANDLER_OPTIONS, ...LISTENER_OPTIONS }
