// A refresh token may work only once, and a second use may end the whole grant. So one replica at a time may use it.
import { randomUUID } from "node:crypto"
import { Ledger, messageOf, Observers, type Stored } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schedule from "effect/Schedule"
import { endSessionsOf } from "../approval/sessions.ts"
import type { Site } from "./AccountOptions.ts"
import { askProvider } from "./askProvider.ts"
import { isDue, type Link, type Links } from "./links.ts"

/** Longer than a provider may take, so that only a crash lets a lock lapse. */
const LOCK_MS = 60_000
/** A new sign-in may be what ended the old token. Its tokens get this long to be stored, before the link is dropped. */
const SIGN_IN_MS = 1500
const POLL = "40 millis"
/** After a failure, the provider is left alone for this long. */
const PAUSE_MS = 5000
/** New tokens exist nowhere else, so a ledger that is briefly away is tried again. */
const KEEP_TRYING = { times: 8, schedule: Schedule.spaced("1 second") }

/** Gives the link as it is afterwards, and nothing if it is dead. `isDoubted` says that the API refused its token. */
export type Renew = (link: Link, isDoubted: boolean) => Stored<Link | undefined>

export const makeRenew = Effect.fnUntraced(function* (
  links: Links,
  site: Site,
): Effect.fn.Return<Renew, never, Ledger> {
  const [{ records, now }, observers] = [yield* Ledger, yield* Observers]
  const services = yield* Effect.context<Ledger>()

  const wordOn = (link: Link) =>
    Effect.promise(() =>
      askProvider(site, link).catch((error: unknown) => {
        const failure = messageOf(error)
        observers.onNotice(`${link.host} did not renew the token of ${link.name}: ${failure}.`)
        return { ...link.held, renewAt: Date.now() + PAUSE_MS, failure }
      }),
    )

  const drop = Effect.fnUntraced(function* (link: Link, why: string) {
    yield* Effect.sleep(SIGN_IN_MS)
    yield* links.replace(link, undefined)
    if (yield* links.find(link)) return
    observers.onNotice(`The sign-in of ${link.name} at ${link.host} was dropped, since ${why}.`)
    if (link.isSignIn) yield* Effect.provideContext(endSessionsOf(link.owner), services)
  })

  const renew = Effect.fnUntraced(function* (link: Link, isDoubted: boolean) {
    // Another replica may have done it while we waited for the lock.
    const current = yield* links.find(link)
    const isStillDoubted = isDoubted && current?.held.version === link.held.version
    if (!current || !(isStillDoubted || isDue(current))) return current
    const word = yield* wordOn(current)
    const doubtedAt = isStillDoubted ? Date.now() : current.held.doubtedAt
    yield* typeof word === "string"
      ? drop(current, word)
      : Effect.retry(links.replace(current, { ...word, doubtedAt }), KEEP_TRYING)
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
