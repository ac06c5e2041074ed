// A refresh token may work only once, and a second use may end the whole grant. So one replica at a time may use it.
import { randomUUID } from "node:crypto"
import { Ledger, messageOf, Observers, type Stored } from "@countersign/core"
import { OAuthError, type SignInProvider } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Result from "effect/Result"
import * as Schedule from "effect/Schedule"
import { type Held, heldOf, isDue, type Link, type Links } from "./links.ts"

/** Longer than a provider may take, so that only a crash lets a lock lapse. */
const LOCK_MS = 60_000
const POLL = "40 millis"
/** After a failure, the provider is left alone for this long. */
const PAUSE_MS = 5000
/** New tokens exist nowhere else, so a ledger that is briefly away is tried again. */
const KEEP_TRYING = { times: 8, schedule: Schedule.spaced("1 second") }

/** Gives the link as it is afterwards, and nothing if it is dead. `isDoubted` says that the API refused its token. */
export type Renew = (link: Link, isDoubted: boolean) => Stored<Link | undefined>

const isDeadGrant = (error: unknown) => error instanceof OAuthError && error.code === "invalid_grant"

/** What to hold from now on, and nothing if the provider has ended the grant. */
async function nextOf(provider: SignInProvider, held: Held, isDoubted: boolean) {
  const { accessToken, refreshToken } = held
  if (refreshToken) {
    const tokens = await provider.oauth.refresh(refreshToken)
    return heldOf({ ...tokens, refreshToken: tokens.refreshToken ?? refreshToken })
  }
  return isDoubted && !(await provider.hasRevoked(accessToken)) ? held : undefined
}

export const makeRenew = Effect.fnUntraced(function* (
  links: Links,
  provider: SignInProvider,
): Effect.fn.Return<Renew, never, Ledger> {
  const [{ records, now }, observers] = [yield* Ledger, yield* Observers]

  const askProvider = Effect.fnUntraced(function* ({ held, name }: Link, isDoubted: boolean) {
    const doubtedAt = isDoubted ? Date.now() : held.doubtedAt
    const asked = yield* Effect.result(
      Effect.tryPromise({ try: () => nextOf(provider, held, isDoubted), catch: (error) => error }),
    )
    if (Result.isFailure(asked) && !isDeadGrant(asked.failure)) {
      observers.onDefect(asked.failure, "token refresh")
      const renewAt = held.refreshToken ? Date.now() + PAUSE_MS : held.renewAt
      return { ...held, doubtedAt, renewAt, failure: messageOf(asked.failure) }
    }
    const next = Result.getOrUndefined(asked)
    if (!next) observers.onNotice(`The sign-in of ${name} at ${provider.host} has ended, so it was dropped.`)
    return next && { ...next, doubtedAt }
  })

  const renew = Effect.fnUntraced(function* (link: Link, isDoubted: boolean) {
    // Another replica may have done it while we waited for the lock.
    const current = yield* links.find(link)
    const isStillDoubted = isDoubted && current?.held.version === link.held.version
    if (!current || !(isStillDoubted || isDue(current))) return current
    const next = yield* askProvider(current, isStillDoubted)
    yield* Effect.retry(links.replace(current, next), KEEP_TRYING)
    return yield* links.find(link)
  })

  return Effect.fnUntraced(function* (link, isDoubted) {
    for (;;) {
      const lock = { id: `renewal of ${link.key}`, content: randomUUID(), expiresAt: (yield* now) + LOCK_MS }
      const unlock = Effect.ignore(records.swap({ ...lock, expiresAt: 0 }, lock.content))
      // An interruption would lose the new tokens.
      const done = yield* Effect.uninterruptible(
        Effect.flatMap(records.swap(lock, undefined), (isOurs) =>
          isOurs ? Effect.asSome(Effect.ensuring(renew(link, isDoubted), unlock)) : Effect.succeedNone,
        ),
      )
      if (Option.isSome(done)) return done.value
      yield* Effect.sleep(POLL)
    }
  })
})
