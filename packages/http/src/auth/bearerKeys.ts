import { callerWithKey, type JsonObject } from "@countersign/core"
import * as Effect from "effect/Effect"
import { LRUCache } from "lru-cache"
import { endpointOf } from "../approval/address.ts"
import { asBearer, type Authenticator, bearerOf, fingerprint, NO_BEARER } from "./Authenticator.ts"

export interface BearerKeyOptions {
  readonly isWellFormed?: ((key: string) => boolean) | undefined
  /** The caller's default arguments, from the request's headers. */
  readonly defaults?: ((header: (name: string) => string | undefined) => JsonObject | undefined) | undefined
}

/** What is made of a key is kept for the caller's next few requests, and no longer. */
const RECENT_KEYS = { max: 1000, ttl: 10_000, ttlAutopurge: true, ttlResolution: 0 }

/** Each request's bearer is that caller's key to the API, which checks it on every call. */
export function bearerKeys({ isWellFormed, defaults }: BearerKeyOptions = {}): Authenticator<undefined> {
  const recent = new LRUCache({
    ...RECENT_KEYS,
    memoMethod: (key: string) => ({ account: fingerprint(key), ...callerWithKey(key) }),
  })
  return {
    alwaysChallenges: true,
    knowsNoPerson: true,
    keyHeaders: asBearer,
    authenticate(request, resource) {
      const key = bearerOf(request)
      if (key === undefined || isWellFormed?.(key) === false) return Effect.fail(NO_BEARER)
      const { account, identity, credential } = recent.memo(key)
      const caller = {
        identity,
        credential,
        keySignIn: () => endpointOf(request, resource),
        defaults: defaults?.((name) => request.header(name.toLowerCase())),
      }
      return Effect.succeed({ caller, account, oauth: false, unchecked: true })
    },
  }
}
