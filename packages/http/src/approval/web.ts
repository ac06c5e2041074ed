// The approval pages of an HTTP server: who they take, and their routes. The pages load at the first visit.
import {
  type Caller,
  CurrentVenue,
  type Desk,
  type Ledger,
  type Level,
  type Safe,
  type Sealer,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Authentication } from "../auth/Authenticator.ts"
import { withoutSlash } from "@countersign/oauth"
import { ProtectedResource } from "../resource/ProtectedResource.ts"
import { NOT_FOUND, type Route } from "../router.ts"
import { APPROVAL_PARAMETER, pageOf, pagesAt } from "./address.ts"
import type { AccountPages } from "./AccountPages.ts"
import type { PageSignIn, WebOptions } from "./WebOptions.ts"

type PageServices = Desk | Ledger | Safe | Sealer | Authentication

function remedyFor({ signIn }: WebOptions, level: Level, { person, keySignIn }: Caller): string {
  if (keySignIn)
    return `An API key signs its holder in for level ask only. For level ${level}, call with an OAuth token (--issuer), or lower this call's level to ask.`
  if (!person)
    return "This caller is no person and has no API key, so nobody can sign in for it. Call with a person's token, or have authenticate answer a person."
  if (!signIn)
    return "For people to sign in on the page, set COUNTERSIGN_APPROVAL_CLIENT_ID (in the library, confirmations.approvalClient and protectedResource)."
  return `Only people of the first issuer, ${signIn.issuer}, can sign in on the page. Put this caller's first in --issuer (protectedResource.issuers).`
}

export const canSignIn = ({ issuer }: PageSignIn, { person, resource }: Caller): boolean =>
  resource !== undefined && person !== undefined && withoutSlash(person.issuer) === withoutSlash(issuer)

/** People sign in at their issuer, or for level `ask` with the API key that made the call. */
export function layerWebVenue(options: WebOptions): Layer.Layer<never> {
  const { signIn, publicUrl, anyPath, lifetimeMs, approversLifetimeMs } = options
  const isOfIssuer = (caller: Caller) => signIn !== undefined && canSignIn(signIn, caller)
  return Layer.succeed(CurrentVenue, {
    lifetimeMs,
    approversLifetimeMs,
    hasPage: (caller) => isOfIssuer(caller) || caller.keySignIn !== undefined,
    takes: (level, caller) => isOfIssuer(caller) || (level === "ask" && caller.keySignIn !== undefined),
    invite: (id, _, { keySignIn, resource = "" }) =>
      Effect.succeed(keySignIn ? pageOf(publicUrl ?? keySignIn(), id, anyPath) : pageOf(resource, id, false)),
    remedy: (level, caller) => remedyFor(options, level, caller),
  })
}

/** For the edge whose endpoint is at `path`. */
export const approvalRoutes = Effect.fnUntraced(function* (
  options: WebOptions,
  path = "/mcp",
  accountPages?: AccountPages,
): Effect.fn.Return<ReadonlyArray<Route>, never, PageServices | ProtectedResource> {
  const [resources, services] = [yield* ProtectedResource, yield* Effect.context<PageServices>()]
  const pages = yield* Effect.promise(() => import("./webPages.ts")).pipe(
    Effect.flatMap(({ makeWebPages }) => makeWebPages(options, accountPages)),
    Effect.provideContext(services),
    Effect.cached,
  )
  const answer: Route["answer"] = Effect.fnUntraced(function* (request) {
    const resource = yield* resources.at(request, path)
    if (!resource) return yield* Effect.fail(NOT_FOUND)
    // A first visitor who leaves must not spoil the loading for the others.
    return yield* (yield* Effect.uninterruptible(pages))(request, resource)
  })
  // Behind a proxy that rewrites paths, or in an application's router, the resource's path is not the endpoint's.
  const endpoints = resources.url ? [path, new URL(resources.url).pathname] : [path]
  const parameter = options.anyPath ? APPROVAL_PARAMETER : undefined
  return endpoints.map((endpoint) => ({ path: pagesAt(endpoint), parameter, answer }))
})
