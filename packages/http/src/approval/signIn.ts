import { Approvals, type Ledger, makeDesk, type Sealer } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { withoutSlash } from "../oauth/Issuer.ts"
import { ProtectedResource } from "../resource/ProtectedResource.ts"
import { NOT_FOUND, type Route } from "../router.ts"
import { pagesAt, type SignInOptions } from "./SignInOptions.ts"

/** Approvals for the people of one issuer. */
export const layerSignInApprovals = (
  { issuer }: SignInOptions,
  lifetimeMs: number,
): Layer.Layer<never, never, Ledger | Sealer> =>
  Layer.effect(
    Approvals,
    Effect.map(makeDesk, (desk): Approvals => ({
      ...desk,
      lifetimeMs,
      reaches: ({ person, resource }) =>
        resource !== undefined &&
        person !== undefined &&
        withoutSlash(person.issuer) === withoutSlash(issuer),
      urlOf: (id, { resource }) => Effect.succeed(`${pagesAt(resource)}/${id}`),
    })),
  )

/** Their pages, for the edge whose endpoint is at `path`. */
export const signInRoutes = Effect.fnUntraced(function* (
  options: SignInOptions,
  path = "/mcp",
): Effect.fn.Return<ReadonlyArray<Route>, never, Ledger | Sealer | ProtectedResource> {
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
