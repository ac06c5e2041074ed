import { checked, InvalidSettings } from "@countersign/core"
import {
  Authentication,
  type Authenticator,
  bearerKeys,
  byFunction,
  Edge,
  layerSignInApprovals,
  listen,
  type Listening,
  ProtectedResource,
  ServedHosts,
  signInRoutes,
} from "@countersign/http"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { lifetimeOf } from "../approval/lifetime.ts"
import { signInOf } from "../approval/signIn.ts"
import type { StartError } from "../options.ts"
import type { AnyOptions } from "../runtime/catalog.ts"
import { layerRuntime, type Runtime } from "../runtime/runtime.ts"
import type { HandlerOptions, ServeOptions } from "./options.ts"
import { ownServer, type ServerFactory } from "./ownServer.ts"

const invalid = (message: string) => new InvalidSettings({ message })

function authenticatorOf<P, S>({
  auth,
  authenticate,
  tools = [],
  server,
}: HandlerOptions<P, S>): Authenticator {
  if (auth && authenticate) throw invalid("Give auth or authenticate, not both.")
  if (authenticate) return byFunction(authenticate)
  // Only the API checks a bearer by default, so code that does not call it would be open to any made-up key.
  if (!auth && (server || tools.some(({ composed }) => !composed)))
    throw invalid("Own tools need to know their caller. Give auth or authenticate.")
  return auth ?? bearerKeys()
}

function layerResource({
  protectedResource: resource,
  resourceMetadataUrl,
}: Pick<HandlerOptions, "protectedResource" | "resourceMetadataUrl">): Layer.Layer<
  ProtectedResource,
  StartError
> {
  if (resource && resourceMetadataUrl)
    throw invalid("Give protectedResource or resourceMetadataUrl, not both.")
  if (!resource)
    return resourceMetadataUrl
      ? ProtectedResource.layerMetadataUrl(resourceMetadataUrl)
      : ProtectedResource.layerNone
  if ("resource" in resource) return ProtectedResource.layerSingle(resource)
  const { servedHosts: hosts } = resource
  const served = Layer.isLayer(hosts)
    ? hosts
    : typeof hosts === "function"
      ? ServedHosts.layerFunction(hosts)
      : ServedHosts.layerList(hosts as ReadonlyArray<string>)
  return Layer.provide(
    ProtectedResource.layerPerHost(resource),
    served as Layer.Layer<ServedHosts, StartError>,
  )
}

/** Throws `InvalidSettings` for what can be seen without I/O. */
export function makeHttpLayer<P, S>(
  options: HandlerOptions<P, S>,
  anyPath: boolean,
): Layer.Layer<Edge | Runtime, StartError> {
  const { auth, server, maxBodyBytes, limits } = options
  if (options.openapi === undefined && !options.tools && !server)
    throw invalid("There is nothing to serve. Give openapi, tools or server.")
  const [signIn, lifetimeMs] = [signInOf(options), lifetimeOf(options.confirmations)]
  const approvals = signIn && layerSignInApprovals(signIn, lifetimeMs)
  const edge = Effect.gen(function* () {
    return Edge.layer({
      ...options,
      anyPath,
      server: server && (yield* ownServer(server as ServerFactory<never, unknown>, auth?.units)),
      routes: [...(signIn ? yield* signInRoutes(signIn, options.path) : []), ...(options.routes ?? [])],
      limits: { bodyBytes: maxBodyBytes, ...limits },
    })
  })
  return Layer.unwrap(edge).pipe(
    Layer.provide([Authentication.layer(authenticatorOf(options)), layerResource(options)]),
    Layer.provideMerge(layerRuntime(options as AnyOptions, { units: auth?.units }, approvals)),
  )
}

/** The HTTP runtime, to mount in a server. With no `path`, it answers at whichever path it is handed. */
export const layerHttp = <Principal, Services = never>(
  options: HandlerOptions<Principal, Services>,
): Layer.Layer<Edge | Runtime, StartError> =>
  Layer.unwrap(checked(() => makeHttpLayer(options, options.path === undefined)))

/** A deployment of its own, with its listener and probes. Closing the scope drains it. */
export const serveHttp = <Principal, Services = never>(
  options: ServeOptions<Principal, Services>,
): Effect.Effect<Listening, StartError, Scope.Scope> =>
  checked(() => makeHttpLayer(options, false)).pipe(
    Effect.flatMap(Layer.build),
    Effect.flatMap((services) => Effect.provideContext(listen(options), services)),
  )
