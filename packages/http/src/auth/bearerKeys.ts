import { callerWithKey, type JsonObject } from "@countersign/core"
import * as Effect from "effect/Effect"
import { endpointOf } from "../approval/address.ts"
import { asBearer, type Authenticator, bearerOf, fingerprint, NO_BEARER } from "./Authenticator.ts"

export interface BearerKeyOptions {
  readonly isWellFormed?: ((key: string) => boolean) | undefined
  /** The caller's default arguments, from the request's headers. */
  readonly defaults?: ((header: (name: string) => string | undefined) => JsonObject | undefined) | undefined
}

/** Each request's bearer is that caller's key to the API, which checks it on every call. */
export const bearerKeys = ({ isWellFormed, defaults }: BearerKeyOptions = {}): Authenticator<undefined> => ({
  alwaysChallenges: true,
  knowsNoPerson: true,
  keyHeaders: asBearer,
  authenticate(request, resource) {
    const key = bearerOf(request)
    if (key === undefined || isWellFormed?.(key) === false) return Effect.fail(NO_BEARER)
    const { identity, credential } = callerWithKey(key)
    const caller = {
      identity,
      credential,
      keySignIn: () => endpointOf(request, resource),
      defaults: defaults?.((name) => request.header(name.toLowerCase())),
    }
    return Effect.succeed({ caller, account: fingerprint(key), oauth: false, unchecked: true })
  },
})
