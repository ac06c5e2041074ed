import type { HttpAnswer } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import type { EdgeRequest } from "./EdgeRequest.ts"
import { type EndpointParts, makeEndpoint, ONLY_POST } from "./endpoint.ts"
import { preflightAnswer } from "./origins.ts"
import { type Refusal, refusalAnswer } from "./Refusal.ts"
import { challengeFor, metadataAnswer } from "./resource/metadata.ts"
import { METADATA_PATH, type ProtectedResource, type Resource } from "./resource/ProtectedResource.ts"
import type { Ticket } from "./Traffic.ts"

/** A page or an API beside the endpoint. It gets the `Host` check and the server's limits, and guards the rest itself. */
export interface Route {
  /** It serves this path and those below it. */
  readonly path: string
  /** It also serves any path whose query begins with this parameter. */
  readonly parameter?: string | undefined
  answer(request: EdgeRequest): Effect.Effect<HttpAnswer, Refusal>
}

/** What answers the requests for one path. */
export interface Responder {
  /** Whether `Origin` must be an allowed one, which then gets CORS. */
  readonly guardsOrigin: boolean
  answer(request: EdgeRequest, ticket: Ticket): Effect.Effect<HttpAnswer, Refusal>
}

export interface RouterParts extends EndpointParts {
  readonly resources: ProtectedResource["Service"]
  readonly path: string
  readonly anyPath: boolean
  readonly routes: ReadonlyArray<Route>
}

export const NOT_FOUND: Refusal = { status: 404, message: "Not found." }
const UNSERVED: Refusal = { status: 401, message: "Unauthorized." }
/** Clients send these to an endpoint, and may learn from the 401 where to sign in. */
const ENDPOINT_METHODS = new Set(["POST", "GET", "DELETE"])

/** Gives what answers for a path, if anything of ours does. */
export function makeRouter(parts: RouterParts): (path: string, target?: string) => Responder | undefined {
  const { resources, authenticator, pipeline, path: endpointPath } = parts
  const { published } = resources
  const serve = makeEndpoint(parts)

  function challenged(refusal: Refusal, resource: Resource): Effect.Effect<HttpAnswer, Refusal> {
    const challenge =
      (resource.metadataUrl !== undefined || authenticator.alwaysChallenges) &&
      challengeFor(refusal, resource, published?.scopes)
    return challenge ? Effect.succeed(refusalAnswer(refusal, challenge)) : Effect.fail(refusal)
  }

  const forResource = (
    answer: (
      request: EdgeRequest,
      at: Resource | undefined,
      ticket: Ticket,
    ) => Effect.Effect<HttpAnswer, Refusal>,
  ): Responder => ({
    guardsOrigin: true,
    answer: (request, ticket) =>
      Effect.flatMap(resources.at(request, endpointPath), (resource) =>
        request.method === "OPTIONS"
          ? Effect.succeed(preflightAnswer(request))
          : answer(request, resource, ticket),
      ),
  })

  const endpoint = forResource((request, resource, ticket) => {
    if (!resource) return Effect.fail(UNSERVED)
    if (!ENDPOINT_METHODS.has(request.method)) return Effect.fail(ONLY_POST)
    return Effect.catch(serve(request, resource, ticket), (refusal) => challenged(refusal, resource))
  })

  const toolsetIfAny = pipeline.toolset.pipe(
    Effect.timeout("5 seconds"),
    Effect.orElseSucceed(() => undefined),
  )
  const metadata = forResource(({ method }, resource) =>
    resource && published && (method === "GET" || method === "HEAD")
      ? Effect.map(toolsetIfAny, (toolset) => metadataAnswer(resource, published, toolset))
      : Effect.fail(NOT_FOUND),
  )
  // Behind a proxy that rewrites paths, the resource's path is not the endpoint's.
  const suffixes = ["", endpointPath, resources.url ? new URL(resources.url).pathname : ""]
  const metadataPaths = new Set(published ? suffixes.map((suffix) => METADATA_PATH + suffix) : [])

  const asResponder = (route: Route): Responder => ({
    guardsOrigin: false,
    answer: (request) => route.answer(request),
  })

  return (path, target = path) => {
    const byQuery =
      target !== path &&
      parts.routes.find(({ parameter }) => parameter && target.startsWith(`?${parameter}=`, path.length))
    if (byQuery) return asResponder(byQuery)
    if (path === endpointPath) return endpoint
    if (metadataPaths.has(path)) return metadata
    const route = parts.routes.find((one) => path === one.path || path.startsWith(`${one.path}/`))
    if (route) return asResponder(route)
    return parts.anyPath && path.startsWith("/") && !path.startsWith("/.well-known/") ? endpoint : undefined
  }
}
