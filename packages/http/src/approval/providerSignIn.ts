// A person proves who they are at the issuer of their assistant's token. That token itself opens nothing here.
import {
  actorOf,
  anonymousCaller,
  type Filed,
  type JsonObject,
  type Safe,
  type Sealer,
} from "@countersign/core"
import { type SignInRequest, subjectOf, textOf, withoutSlash } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import { isTenantOf, tenantOf } from "../oauth/audience.ts"
import { CALLBACK } from "./address.ts"
import type { Arrival } from "./arrival.ts"
import type { Page } from "./html.ts"
import type { Returned } from "./sessions.ts"
import { makeTrips } from "./trips.ts"
import type { PageSignIn } from "./WebOptions.ts"

export interface ProviderSignIn {
  /** Sends the browser to the provider. */
  begin(arrival: Arrival, asking: Pick<SignInRequest, "afresh" | "staysSignedIn">): Page
  /** For the browser's return. It fails with what to tell the person. */
  finish(arrival: Arrival, filed?: Filed): Effect.Effect<Returned, string>
}

export const makeProviderSignIn = Effect.fnUntraced(function* (
  options: PageSignIn,
): Effect.fn.Return<ProviderSignIn, never, Safe | Sealer> {
  const trips = yield* makeTrips({ provider: options.provider, callback: CALLBACK, identifies: true })

  /** Each way in which the ledger may know this person. Where each tenant has a host, that host names the tenant. */
  function ownersOf(claims: JsonObject, { resource }: Arrival, filed: Filed | undefined) {
    const [subject, claimed] = [subjectOf(claims) ?? "", tenantOf(claims, options)]
    const { tenantHost, url } = resource
    if (tenantHost && claimed !== undefined && !isTenantOf(resource, claimed)) return Effect.succeed([])
    const filedHere = filed?.resource === url ? filed?.person?.tenant : undefined
    const tenants = new Set(
      tenantHost ? [claimed, tenantHost, resource.tenantId ?? tenantHost, filedHere] : [claimed],
    )
    const issuer = withoutSlash(options.issuer)
    const people = [issuer, `${issuer}/`].flatMap((spelt) =>
      [...tenants].map((tenant) => ({ issuer: spelt, subject, tenant })),
    )
    return Effect.forEach(people, (person) =>
      Effect.map(actorOf({ ...anonymousCaller, person }), ({ owner }) => owner),
    )
  }

  return {
    // Many providers give a claim only for the scope of its name.
    begin: (arrival, asking) => trips.begin(arrival, { ...asking, scopesIfListed: options.claims }),
    finish: Effect.fnUntraced(function* (arrival, filed) {
      const tokens = yield* trips.finish(arrival)
      const { claims } = tokens
      if (!claims) return yield* Effect.fail("The sign-in service did not confirm who you are.")
      const name = textOf(claims.email ?? claims.preferred_username ?? claims.name ?? claims.sub) ?? ""
      const vouched = { claims, tenant: tenantOf(claims, options), at: Date.now() }
      const owners = yield* ownersOf(claims, arrival, filed)
      return { tokens, signedIn: { name, vouched, by: "issuer" as const, owners } }
    }),
  }
})
