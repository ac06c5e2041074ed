import { type Caller, type Desk, type Sealer, CurrentVenue } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { withoutSlash } from "../oauth/Issuer.ts"
import { ProtectedResource } from "../resource/ProtectedResource.ts"
import { NOT_FOUND, type Route } from "../router.ts"
import { pagesAt, type SignInOptions } from "./SignInOptions.ts"

/** The page for the people of one issuer. */
export function layerWebVenue(signIn: SignInOptions | undefined, lifetimeMs: number): Layer.Layer<never> {
  const hasPage = ({ person, resource }: Caller) =>
    signIn !== undefined &&
    resource !== undefined &&
    person !== undefined &&
    withoutSlash(person.issuer) === withoutSlash(signIn.issuer)
  return Layer.succeed(CurrentVenue, {
    lifetimeMs,
    hasPage,
    takes: (_, caller) => hasPage(caller),
    invite: (id, _, { resource }) => Effect.succeed(`${pagesAt(resource)}/${id}`),
    remedy: () =>
      "The page needs a person who signs in at the first issuer, and COUNTERSIGN_APPROVAL_CLIENT_ID (confirmations.approvalClient).",
  })
}

/** Their pages, for the edge whose endpoint is at `path`. */
export const signInRoutes = Effect.fnUntraced(function* (
  options: SignInOptions,
  path = "/mcp",
): Effect.fn.Return<ReadonlyArray<Route>, never, Desk | Sealer | ProtectedResource> {
  const resources = yield* ProtectedResource
  const { makeSignInPage } = yield* Effect.promise(() => import("./signInPage.ts"))
  const page = yield* makeSignInPage(options)
  const answer: Route["answer"] = (request) =>
    Effect.flatMap(resources.at(request, path), (resource) =>
      resource ? page(request, resource) : Effect.fail(NOT_FOUND),
    )
  // Behind a proxy that rewrites paths, or in an application's router, the resource's path is not the endpoint's.
  const endpoints = resources.url ? [path, new URL(resources.url).pathname] : [path]
  return endpoints.map((endpoint) => ({ path: pagesAt(endpoint), answer }))
})
