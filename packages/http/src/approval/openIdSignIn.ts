// A person proves who they are at the issuer of their assistant's token. That token itself opens nothing here.
import { randomUUID } from "node:crypto"
import {
  actorOf,
  anonymousCaller,
  cipherOf,
  type Filed,
  type JsonObject,
  Observers,
  Sealer,
} from "@countersign/core"
import { type Attempt, oauthClient, subjectOf, textOf, withoutSlash } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import { isTenantOf, tenantOf } from "../oauth/audience.ts"
import { pagesAt } from "./address.ts"
import { queryOf } from "./form.ts"
import { notice, type Page, redirect } from "./html.ts"
import { type Arrival, readCookie, type SignedIn, writeCookie } from "./sessions.ts"
import type { SignInOptions } from "./SignInOptions.ts"

export const CALLBACK = "callback"
const ATTEMPT_MS = 900_000

export interface OpenIdSignIn {
  /** Sends the browser to the issuer. `afresh` makes it ask who this is, though it has a session. */
  begin(arrival: Arrival, afresh: boolean): Page
  /** For the browser's return. It fails with what to tell the person. */
  finish(arrival: Arrival, filed: Filed | undefined): Effect.Effect<SignedIn, string>
}

export const signInFailed = (status: number, text: string, { page }: Arrival): Page =>
  notice({ status, title: "Sign-in did not finish" }, `${text} Nothing has changed.`, [
    "Try again",
    page.href,
  ])

const callbackOf = ({ resource }: Arrival) => `${pagesAt(resource.url)}/${CALLBACK}`

export const makeOpenIdSignIn = Effect.fnUntraced(function* (
  options: SignInOptions,
): Effect.fn.Return<OpenIdSignIn, never, Sealer> {
  const observers = yield* Observers
  const keys = yield* Effect.orDie((yield* Sealer).keysFor("approval session"))
  const attempts = cipherOf<Attempt>(keys.map(({ key }) => key))
  const { id: clientId, secret: clientSecret } = options.client
  const oauth = oauthClient({ issuer: options.issuer, clientId, clientSecret, fetch: options.fetch })

  const askIssuer = <A>(ask: () => Promise<A>) =>
    Effect.promise(() =>
      ask().catch((error) => {
        observers.onDefect(error, "approval sign-in")
        return undefined
      }),
    )

  /** Each way in which the ledger may know this person. Where each tenant has a host, that host names the tenant. */
  function ownersOf(claims: JsonObject, { resource }: Arrival, filed: Filed | undefined) {
    const [subject, claimed] = [subjectOf(claims) ?? "", tenantOf(claims, options.client)]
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
    begin: Effect.fnUntraced(function* (arrival, afresh) {
      const callback = callbackOf(arrival)
      const begun = yield* askIssuer(() =>
        oauth.beginSignIn({
          redirectUri: callback,
          state: `${arrival.id}.${randomUUID()}`,
          identifies: true,
          // Many issuers give a claim only for the scope of its name.
          scopesIfListed: options.approvers.flatMap((approvers) => Object.keys(approvers)),
          afresh,
        }),
      )
      if (!begun) return yield* signInFailed(503, "The sign-in service cannot be reached.", arrival)
      // Each attempt has a cookie of its own, so that two tabs do not spoil each other's.
      const { url, attempt } = begun
      return redirect(
        url,
        writeCookie(arrival, attempt.state, attempts.encrypt(attempt, callback), ATTEMPT_MS),
      )
    }),
    finish: Effect.fnUntraced(function* (arrival, filed) {
      const [callback, query] = [callbackOf(arrival), queryOf(arrival.request)]
      const attempt = attempts.decrypt(readCookie(arrival, query.get("state") ?? "") ?? "", callback)
      if (!attempt) return yield* Effect.fail("It was not begun in this browser, or that refuses cookies.")
      const returned = new URL(`${callback}?${query.toString()}`)
      const { claims } = (yield* askIssuer(() => oauth.finishSignIn(returned, attempt))) ?? {}
      if (!claims) return yield* Effect.fail("The sign-in service did not confirm who you are.")
      const name = textOf(claims.email ?? claims.preferred_username ?? claims.name ?? claims.sub) ?? ""
      const vouched = { claims, tenant: tenantOf(claims, options.client), at: Date.now() }
      return { name, vouched, by: "issuer" as const, owners: yield* ownersOf(claims, arrival, filed) }
    }),
  }
})
