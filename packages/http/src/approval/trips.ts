// A browser's trip to a provider and back. Only the browser that set out can finish it.
import { hash, randomUUID } from "node:crypto"
import { atOnce, cipherOf, Observers, Safe, Sealer } from "@countersign/core"
import {
  type Attempt,
  OAuthError,
  type SignInProvider,
  type SignInRequest,
  type Tokens,
} from "@countersign/oauth"
import * as Effect from "effect/Effect"
import { pagesAt } from "./address.ts"
import { type Arrival, readPendingCookies, writePendingCookie } from "./arrival.ts"
import { notice, type Page, redirect } from "./html.ts"

const ATTEMPT_MS = 900_000

export interface Destination {
  readonly provider: SignInProvider
  /** The page to come back to. Each provider has its own, so that none can be handed another's code. */
  readonly callback: string
  readonly identifies: boolean
}

export interface Trips {
  begin(arrival: Arrival, asking: Pick<SignInRequest, "afresh" | "staysSignedIn" | "scopesIfListed">): Page
  /** For the browser's return. It fails with what to tell the person. */
  finish(arrival: Arrival): Effect.Effect<Tokens, string>
}

export const signInFailed = (status: number, text: string, { page }: Arrival): Page =>
  notice({ status, title: "Sign-in did not finish" }, `${text} Nothing has changed.`, [
    "Try again",
    page.href,
  ])

const orStoreDown = Effect.mapError(() => "The server cannot reach its database.")

export const makeTrips = Effect.fnUntraced(function* ({
  provider,
  callback,
  identifies,
}: Destination): Effect.fn.Return<Trips, never, Safe | Sealer> {
  const [observers, safe] = [yield* Observers, yield* Safe]
  const keys = yield* Effect.orDie((yield* Sealer).keysFor("approval session"))
  const attempts = cipherOf<Attempt>(keys.map(({ key }) => key))
  const redirectUriOf = ({ resource }: Arrival) => `${pagesAt(resource.url)}/${callback}`

  /** The operator is told the cause, and the person only that it failed. */
  const askProvider = <A>(ask: () => Promise<A>, failure: string) =>
    Effect.tryPromise({
      try: ask,
      catch(error) {
        if (error instanceof OAuthError && error.code === "access_denied")
          return `It was declined at ${provider.host}.`
        observers.onDefect(error, "sign-in")
        return failure
      },
    })

  return {
    begin(arrival, asking) {
      const [redirectUri, state] = [redirectUriOf(arrival), `${arrival.id}.${randomUUID()}`]
      const begun = askProvider(
        () => provider.begin({ ...asking, redirectUri, state, identifies }),
        "The sign-in service cannot be reached.",
      )
      return Effect.matchEffect(begun, {
        onFailure: (why) => signInFailed(503, why, arrival),
        onSuccess: ({ url, attempt }) =>
          Effect.succeed(
            redirect(
              url,
              writePendingCookie(
                arrival,
                "attempt",
                atOnce(attempts.encrypt(attempt, redirectUri)),
                ATTEMPT_MS,
              ),
            ),
          ),
      })
    },
    finish: Effect.fnUntraced(function* (arrival) {
      const { query } = arrival
      const redirectUri = redirectUriOf(arrival)
      const attempt = readPendingCookies(arrival, "attempt")
        .map((cookie) => atOnce(attempts.decrypt(cookie, redirectUri)))
        .find((one) => one?.state === query.get("state"))
      if (!attempt || arrival.callback !== callback)
        return yield* Effect.fail("It was not begun in this browser, or that refuses cookies.")
      // A provider that is shown a code twice may end the tokens that it gave for it.
      const finished = `finished ${hash("sha256", attempt.state)}`
      if (yield* orStoreDown(safe.fetch(finished))) return yield* Effect.fail("This link has been used.")
      const tokens = yield* askProvider(
        () => provider.finish(new URL(`${redirectUri}?${query.toString()}`), attempt, identifies),
        "The sign-in service did not confirm who you are.",
      )
      yield* orStoreDown(safe.keep(finished, true, ATTEMPT_MS))
      return tokens
    }),
  }
})
