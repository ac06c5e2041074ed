import type { Caller } from "@countersign/core"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import { LRUCache } from "lru-cache"
import type { Refusal } from "../Refusal.ts"

/** What the API last made of a key that only it can judge. */
export type KeyStanding = "accepted" | "untried" | "rejected"

export interface KeyTrial {
  /** Runs before anything is shown to a key that is not accepted. It succeeds with `true` if it saw the API accept it. */
  readonly vet?: ((caller: Caller) => Effect.Effect<boolean, Refusal>) | undefined
}

/** Present when every tool calls the API, so that each real key is sure to be accepted in time. */
export const KeyTrial: Context.Reference<KeyTrial | undefined> = Context.Reference<KeyTrial | undefined>(
  "countersign/KeyTrial",
  { defaultValue: () => undefined },
)

const REMEMBERED_KEYS = 20_000

/** Keys are named by their accounts. */
export interface Standings {
  of(account: string): KeyStanding
  accept(account: string): void
  /** The same caller, whose standing now follows the API's answers. */
  watching(account: string, caller: Caller): Caller
}

export function makeStandings(): Standings {
  // Two tables, so that made-up keys cannot push accepted ones out.
  const accepted = new LRUCache<string, true>({ max: REMEMBERED_KEYS })
  const rejected = new LRUCache<string, true>({ max: REMEMBERED_KEYS })
  /** An API that is sent no key has no way to refuse one, so there any success counts. */
  let takesKeys = false

  function accept(account: string): void {
    if (accepted.has(account)) return
    rejected.delete(account)
    accepted.set(account, true)
  }

  function note(account: string, status: number, wasSent: boolean): void {
    if (wasSent && !takesKeys) {
      takesKeys = true
      accepted.clear()
    }
    if (wasSent !== takesKeys) return
    if (status < 300 || status === 304) accept(account)
    else if (status === 401) {
      accepted.delete(account)
      rejected.set(account, true)
    }
  }

  return {
    of: (account) => (accepted.get(account) ? "accepted" : rejected.has(account) ? "rejected" : "untried"),
    accept(account) {
      takesKeys = true
      accept(account)
    },
    watching: (account, caller) => ({
      onApiAnswer: (status, wasSent) => note(account, status, wasSent),
      ...caller,
    }),
  }
}
