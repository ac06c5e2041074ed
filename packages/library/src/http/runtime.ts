import { checked, invalidSettings, type InvalidSettings } from "@countersign/core"
import {
  type AccountOptions,
  approvalRoutes,
  Authentication,
  type Authenticator,
  bearerKeys,
  byFunction,
  DEFAULT_PATH,
  Edge,
  issuerOf,
  KeyTrial,
  layerWebVenue,
  listen,
  type Listening,
  loadAccounts,
  NOBODY,
  OWN_SCOPE,
  ProtectedResource,
  ServedHosts,
  type TeamSignIn,
} from "@countersign/http"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { webOptionsOf } from "../approval/webOptions.ts"
import { apisOf } from "../apis.ts"
import type { StartError } from "../options.ts"
import { optionsFor } from "../optionsFor.ts"
import type { AnyOptions } from "../runtime/catalog.ts"
import { layerRuntime, needsPage, refuseApprovers, type Runtime } from "../runtime/runtime.ts"
import { layerTransport } from "../runtime/transport.ts"
import { keyTrialOf } from "./keyTrial.ts"
import type { HandlerOptions, ResourcePerHost, ServeOptions } from "./options.ts"
import { sitesOf } from "./signIn.ts"
import { ownServer, type ServerFactory } from "./ownServer.ts"

const NO_SIGN_IN =
  "Level approval needs a page, and this server cannot offer one. It needs --sign-in, or OAuth callers (--issuer) and a client for their sign-in (COUNTERSIGN_APPROVAL_CLIENT_ID, or confirmations.approvalClient)."
const NO_PEOPLE =
  "Level approval needs callers who can sign in, and a caller with an API key cannot. Add a jwtAuthenticator, or an authenticate that answers a person."

const NOWHERE_TO_CONNECT =
  "People connect an account on a page, and this server cannot offer one. Beside --issuer, it needs a client for their sign-in (COUNTERSIGN_APPROVAL_CLIENT_ID, or confirmations.approvalClient)."

const ONE_BEARER =
  "With apis, a caller's bearer cannot be their key, since it would go to every API. Give each API its own way to a credential: --sign-in, or --issuer with an exchange or service-credential for each, or auth or authenticate."
const SERVERS_CREDENTIAL =
  "Over HTTP an API's credential would be every caller's. Give it as a service under the authenticator's upstreams."

/** Whether some tool may run without asking the API. */
const hasOwnCode = <P, S>({ server, layers, tools = [] }: HandlerOptions<P, S>): boolean =>
  Boolean(server ?? layers?.catalog) || tools.some(({ composed }) => !composed)

function authenticatorOf<P, S>(options: HandlerOptions<P, S>): Authenticator {
  const { auth, authenticate, signIn } = options
  if (auth && authenticate) throw invalidSettings("Give auth or authenticate, not both.")
  if (options.apis && !auth && !authenticate && !signIn) throw invalidSettings(ONE_BEARER)
  if (apisOf(options).some(([, { credential }]) => credential !== undefined))
    throw invalidSettings(SERVERS_CREDENTIAL)
  if (authenticate) return byFunction(authenticate)
  // Only our own tokens then count, and what checks them needs the ledger.
  if (signIn && !auth) return NOBODY
  // Only the API checks a bearer by default, so code that does not call it would be open to any made-up key.
  if (!auth && hasOwnCode(options))
    throw invalidSettings("Own tools need to know their caller. Give auth or authenticate.")
  return auth ?? bearerKeys()
}

function layerHosts(hosts: ResourcePerHost["servedHosts"]): Layer.Layer<ServedHosts, StartError> {
  if (Layer.isLayer(hosts)) return hosts as Layer.Layer<ServedHosts, StartError>
  if (typeof hosts === "function") return ServedHosts.layerFunction(hosts)
  return ServedHosts.layerList([hosts as ReadonlyArray<string>].flat())
}

function layerResource(
  {
    protectedResource: resource,
    resourceMetadataUrl,
  }: Pick<HandlerOptions, "protectedResource" | "resourceMetadataUrl">,
  team: TeamSignIn | undefined,
): Layer.Layer<ProtectedResource, InvalidSettings, ServedHosts> {
  if (resource && resourceMetadataUrl)
    throw invalidSettings("Give protectedResource or resourceMetadataUrl, not both.")
  if (team) {
    const published = { issuers: [issuerOf(team.resource)], scopes: [OWN_SCOPE], isComplete: true }
    return ProtectedResource.layerSingle({ ...published, resource: team.resource })
  }
  if (!resource)
    return resourceMetadataUrl
      ? ProtectedResource.layerMetadataUrl(resourceMetadataUrl)
      : ProtectedResource.layerNone
  const { issuers } = resource
  if (!issuers || "resource" in resource === "servedHosts" in resource)
    throw invalidSettings("protectedResource needs issuers, and one of resource and servedHosts.")
  return "resource" in resource
    ? ProtectedResource.layerSingle({ ...resource, issuers })
    : ProtectedResource.layerPerHost(resource)
}

const accountsFor = (options: AccountOptions, authenticator: Authenticator, path = DEFAULT_PATH) =>
  Effect.flatMap(Effect.promise(loadAccounts), ({ makeAccounts }) =>
    makeAccounts(options, authenticator, path),
  )

/** Throws `InvalidSettings` for what can be seen without I/O. */
export function makeHttpLayer<P, S>(
  options: HandlerOptions<P, S>,
  anyPath: boolean,
): Layer.Layer<Edge | Runtime, StartError> {
  const { auth, server, maxBodyBytes, protectedResource } = options
  if (options.openapi === undefined && !options.apis && !options.tools && !server && !options.layers?.catalog)
    throw invalidSettings("There is nothing to serve. Give openapi, tools or server.")
  const [authenticator, sites] = [authenticatorOf(options), sitesOf(options)]
  const resource = layerResource(options, sites?.team)
  const limits = { bodyBytes: maxBodyBytes, ...options.limits }
  // Only the hosts may need I/O, so without them a resource can be built, and found wrong, at once.
  const { kind } = Effect.runSync(Effect.provide(ProtectedResource, Layer.provide(resource, layerHosts([]))))
  authenticator.check?.(kind)
  const hosts = protectedResource && "servedHosts" in protectedResource ? protectedResource.servedHosts : []
  const web = webOptionsOf(options, anyPath, sites?.team)
  if (sites && !web.signIn) throw invalidSettings(NOWHERE_TO_CONNECT)
  if (!web.signIn || authenticator.knowsNoPerson) refuseApprovers(options as AnyOptions)
  if (!web.signIn && needsPage(options as AnyOptions)) throw invalidSettings(NO_SIGN_IN)
  const runtime = layerRuntime(options as AnyOptions, { units: auth?.units }, layerWebVenue(web))
  if (authenticator.knowsNoPerson && needsPage(options as AnyOptions)) throw invalidSettings(NO_PEOPLE)
  const edge = Effect.gen(function* () {
    const accounts =
      sites &&
      web.signIn &&
      (yield* accountsFor({ ...sites, pages: web.signIn }, authenticator, options.path))
    const authentication = Authentication.layer(accounts?.authenticator ?? authenticator)
    const pages = yield* Effect.provide(approvalRoutes(web, options.path, accounts?.pages), authentication)
    const layer = Edge.layer({
      ...options,
      anyPath,
      server: server && (yield* ownServer(server as ServerFactory<never, unknown>, auth?.units)),
      routes: [...pages, ...(accounts?.routes ?? []), ...(options.routes ?? [])],
      limits,
    })
    return Layer.provide(layer, authentication)
  })
  const trial = hasOwnCode(options)
    ? Layer.empty
    : Layer.provide(
        Layer.effect(KeyTrial, keyTrialOf(options as AnyOptions)),
        layerTransport(options as AnyOptions),
      )
  return Layer.unwrap(edge).pipe(
    Layer.provide([trial, Layer.provide(resource, layerHosts(hosts))]),
    Layer.provideMerge(runtime),
  )
}

/** The HTTP runtime, to mount in a server. With no `path`, it answers at whichever path it is handed. */
export const layerHttp = <Principal, Services = never>(
  options: HandlerOptions<Principal, Services>,
): Layer.Layer<Edge | Runtime, StartError> =>
  Layer.unwrap(checked(() => makeHttpLayer(optionsFor("a deployment", options), options.path === undefined)))

/** A deployment of its own, with its listener and probes. Closing the scope drains it. */
export const serveHttp = <Principal, Services = never>(
  given: ServeOptions<Principal, Services>,
): Effect.Effect<Listening, StartError, Scope.Scope> =>
  Effect.gen(function* () {
    const options = yield* checked(() => optionsFor("a deployment", given))
    const services = yield* Layer.build(yield* checked(() => makeHttpLayer(options, false)))
    return yield* Effect.provideContext(listen(options), services)
  })
