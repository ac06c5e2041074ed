// A refresh token may work only once, and a second use may end the whole grant. So one replica at a time may use it.
import { randomUUID } from "node:crypto"
import { type JsonObject, Ledger, messageOf, Observers, type Stored } from "@countersign/core"
import { OAuthError, type SignInProvider, subjectOf } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schedule from "effect/Schedule"
import { hasExpired, heldOf, isDue, type Link, type Links, nextCheck } from "./links.ts"

/** Longer than a provider may take, so that only a crash lets a lock lapse. */
const LOCK_MS = 60_000
const SIGN_IN_MS = 300
const POLL = "40 millis"
/** After a failure, the provider is left alone for this long. */
const PAUSE_MS = 5000
/** New tokens exist nowhere else, so a ledger that is briefly away is tried again. */
const KEEP_TRYING = { times: 8, schedule: Schedule.spaced("1 second") }

/** Gives the link as it is afterwards, and nothing if it is dead. `isDoubted` says that the API refused its token. */
export type Renew = (link: Link, isDoubted: boolean) => Stored<Link | undefined>

const isDeadGrant = (error: unknown) => error instanceof OAuthError && error.code === "invalid_grant"

const isRefusedToken = (error: unknown) => error instanceof OAuthError && error.status === 401

/** What to hold from now on, and nothing if the provider has ended the grant. */
async function nextOf(provider: SignInProvider, { held, subject, api }: Link) {
  const { accessToken, refreshToken, validUntil } = held
  const newest = (said: JsonObject | undefined) =>
    held.claims && said && subjectOf(said) === subject ? said : held.claims
  try {
    if (refreshToken) {
      const tokens = await provider.oauth.refresh(refreshToken)
      const said =
        held.claims && (tokens.claims ?? (await provider.personOf(tokens.accessToken).catch(() => undefined)))
      return {
        ...heldOf({ ...tokens, refreshToken: tokens.refreshToken ?? refreshToken }),
        claims: newest(said),
      }
    }
    // A token that no API gets does not end a sign-in by expiring.
    if (hasExpired(held)) return api === undefined ? { ...held, renewAt: nextCheck() } : undefined
    const claims = newest(await provider.personOf(accessToken))
    return { accessToken, validUntil, claims, renewAt: nextCheck(validUntil) }
  } catch (error) {
    if ((refreshToken ? isDeadGrant : isRefusedToken)(error)) return undefined
    throw error
  }
}

export const makeRenew = Effect.fnUntraced(function* (
  links: Links,
  provider: SignInProvider,
): Effect.fn.Return<Renew, never, Ledger> {
  const [{ records, now }, observers] = [yield* Ledger, yield* Observers]

  const askProvider = (link: Link) =>
    Effect.promise(() =>
      nextOf(provider, link).catch((error: unknown) => {
        const failure = messageOf(error)
        observers.onNotice(`${provider.host} did not renew the token of ${link.name}: ${failure}.`)
        return { ...link.held, renewAt: Date.now() + PAUSE_MS, failure }
      }),
    )

  const renew = Effect.fnUntraced(function* (link: Link, isDoubted: boolean) {
    // Another replica may have done it while we waited for the lock.
    const current = yield* links.find(link)
    const isStillDoubted = isDoubted && current?.held.version === link.held.version
    if (!current || !(isStillDoubted || isDue(current))) return current
    const next = yield* askProvider(current)
    // A new sign-in may be what ended the old token, and it is about to be stored.
    if (!next) yield* Effect.sleep(SIGN_IN_MS)
    const doubtedAt = isStillDoubted ? Date.now() : current.held.doubtedAt
    yield* Effect.retry(links.replace(current, next && { ...next, doubtedAt }), KEEP_TRYING)
    const renewed = yield* links.find(link)
    if (!renewed)
      observers.onNotice(`The sign-in of ${link.name} at ${link.host} has ended, so it was dropped.`)
    return renewed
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
