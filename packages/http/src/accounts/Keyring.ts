// People's tokens at one provider, ready for a call: read from the ledger, and renewed when that is due.
import {
  asToolRefused,
  type Credential,
  type Ledger,
  type LedgerUnavailable,
  type Safe,
  type Stored,
  ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Redacted from "effect/Redacted"
import type * as Scope from "effect/Scope"
import { LRUCache } from "lru-cache"
import type { Site } from "./AccountOptions.ts"
import { hasExpired, type Holder, isDue, type Link, type Links, makeLinks } from "./links.ts"
import { makeRenew } from "./renewal.ts"

/** For this long a replica goes by what it has read. So a disconnection takes this long to reach them all. */
export const TRUSTED_MS = 1000
const PATIENCE_MS = 2000
/** For this long after a failure the provider counts as down, and is not waited for. */
const OUTAGE_MS = 60_000
const CAPACITY = 10_000
/** An API may answer 401 to a good token, and must not cause a refresh each time. */
const DOUBT_PAUSE_MS = 30_000

export interface Keyring extends Site {
  readonly links: Links
  /** Nothing if there is none, or it has died. A provider that is slow to renew its token is not waited for. */
  current(holder: Holder): Stored<Link | undefined>
  /** Drops what this replica has read, after a change to it. */
  forget(holder: Holder): void
  credentialOf(holder: Holder, ifMissing: () => ToolRefused): Credential
}

export const makeKeyring = Effect.fnUntraced(function* (
  site: Site,
  isSignIn: boolean,
): Effect.fn.Return<Keyring, never, Ledger | Safe | Scope.Scope> {
  const [links, scope] = [yield* makeLinks(site, isSignIn), yield* Effect.scope]
  const renew = yield* makeRenew(links, site)
  const fork = Effect.runForkWith(yield* Effect.context())
  const read = new LRUCache<string, Link>({ max: CAPACITY, ttl: TRUSTED_MS })
  const renewals = new Map<string, Fiber.Fiber<Link | undefined, LedgerUnavailable>>()

  /** Calls share it. It outlives a caller who leaves, and a shutdown waits for it. */
  function renewal(link: Link, isDoubted: boolean) {
    const running = renewals.get(link.key)
    if (running) return running
    const fiber = Fiber.runIn(fork(renew(link, isDoubted)), scope)
    renewals.set(link.key, fiber)
    fiber.addObserver(() => {
      renewals.delete(link.key)
      read.delete(link.key)
    })
    return fiber
  }

  const find = (holder: Holder, key: string) =>
    Effect.tap(links.find(holder), (link) => Effect.sync(() => read.set(key, link)))

  /** A refresh may end the old token, so even a good one waits a little for it. */
  const currentFor = (holder: Holder, use: "token" | "standing"): Stored<Link | undefined> =>
    Effect.suspend(() => {
      const key = links.keyOf(holder)
      const known = read.get(key)
      return Effect.flatMap(known ? Effect.succeed(known) : find(holder, key), (link) => {
        const running = link && (isDue(link) ? renewal(link, false) : renewals.get(key))
        if (!running) return Effect.succeed(link)
        const { held } = link
        if (use === "token" && hasExpired(held)) return Fiber.join(running)
        if (held.failure !== undefined && Date.now() - held.renewAt < OUTAGE_MS) return Effect.succeed(link)
        // They may have lost their claim while they were away.
        if (held.vouched) return Fiber.join(running)
        return Effect.timeoutOrElse(Fiber.join(running), {
          duration: PATIENCE_MS,
          orElse: () => Effect.succeed(link),
        })
      })
    })

  function secretOf({ held, host }: Link) {
    if (held.failure === undefined || !hasExpired(held))
      return Effect.succeed(Redacted.make(held.accessToken))
    const message = `Nothing was sent, because ${host} did not renew the person's token: ${held.failure}. They are still signed in, so try again shortly.`
    return Effect.fail(new ToolRefused({ code: "no_credential", message }))
  }

  return {
    ...site,
    links,
    current: (holder) => currentFor(holder, "standing"),
    forget: (holder) => void read.delete(links.keyOf(holder)),
    credentialOf(holder, ifMissing) {
      let last: Link | undefined
      return {
        adviceOn401: `The person's sign-in at ${site.provider.host} may have ended. If so, the next call asks them to sign in again.`,
        get: Effect.matchEffect(currentFor(holder, "token"), {
          onFailure: (error) => Effect.fail(asToolRefused(error)),
          onSuccess(link) {
            last = link
            return link ? secretOf(link) : Effect.fail(ifMissing())
          },
        }),
        rejected(secret) {
          if (last?.held.accessToken !== Redacted.value(secret)) return
          if (Date.now() > (last.held.doubtedAt ?? 0) + DOUBT_PAUSE_MS) renewal(last, true)
        },
      }
    },
  }
})
