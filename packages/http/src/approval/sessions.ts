// A sign-in is kept in the ledger, so every replica knows it, and signing out ends it for good.
import { hash, randomBytes } from "node:crypto"
import { type JsonObject, Ledger, type LedgerUnavailable, Safe, type Stored } from "@countersign/core"
import type { Tokens } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import { type Arrival, readCookie, writeCookie } from "./arrival.ts"

const SESSION_MS = 12 * 3_600_000

/** What the issuer said of a person, and when. */
export interface Vouched {
  readonly claims: JsonObject
  readonly tenant: string | undefined
  readonly at: number
}

export interface SignedIn {
  readonly vouched?: Vouched | undefined
  readonly name: string
  readonly by: "key" | "issuer"
  /** Whose approvals and ledger entries they may see. */
  readonly owners: ReadonlyArray<string>
}

/** Someone whom a provider has just sent back. */
export interface Returned {
  readonly signedIn: SignedIn
  readonly tokens: Tokens
}

export interface Session extends SignedIn {
  /** What only a page shown in this session holds. */
  readonly csrf: string
}

/** `begin` and `end` give the cookie to set. */
export interface Sessions {
  find(arrival: Arrival): Stored<Session | undefined>
  begin(arrival: Arrival, signedIn: SignedIn): Stored<string>
  end(arrival: Arrival): Stored<string>
}

const newSecret = () => randomBytes(32).toString("base64url")

const recordOf = ({ resource }: Arrival, secret: string) =>
  `session ${hash("sha256", JSON.stringify([resource.url, secret]))}`

const trayOf = (owner = "") => `sessions of ${owner}`

const MOST_ENDED = 10_000

/** Signs a person out of every browser. */
export const endSessionsOf = Effect.fnUntraced(function* (
  owner: string,
): Effect.fn.Return<void, LedgerUnavailable, Ledger> {
  const { records } = yield* Ledger
  for (const { id } of yield* records.list(trayOf(owner), MOST_ENDED)) yield* records.remove(id)
})

export const makeSessions: Effect.Effect<Sessions, never, Ledger | Safe> = Effect.gen(function* () {
  const [{ records }, safe] = [yield* Ledger, yield* Safe]
  const recordIn = (arrival: Arrival) => {
    const secret = readCookie(arrival, "session")
    return secret && recordOf(arrival, secret)
  }
  const forget = (arrival: Arrival) => {
    const record = recordIn(arrival)
    return record ? records.remove(record) : Effect.void
  }
  return {
    find(arrival) {
      const record = recordIn(arrival)
      return record ? safe.fetch<Session>(record) : Effect.undefined
    },
    begin: Effect.fnUntraced(function* (arrival, signedIn) {
      const secret = newSecret()
      // A page that is open in another tab must still work after the same person signs in again.
      const before = recordIn(arrival)
      const { csrf = newSecret() } = (before ? yield* safe.fetch<Session>(before) : undefined) ?? {}
      yield* forget(arrival)
      yield* safe.keep<Session>(
        recordOf(arrival, secret),
        { ...signedIn, csrf },
        SESSION_MS,
        trayOf(signedIn.owners[0]),
      )
      return writeCookie(arrival, "session", secret, SESSION_MS)
    }),
    end: (arrival) => Effect.as(forget(arrival), writeCookie(arrival, "session", "", 0)),
  }
})
