import { callerWithKey } from "@countersign/core"
import * as Effect from "effect/Effect"
import { endpointOf } from "../approval/address.ts"
import type { Refusal } from "../Refusal.ts"
import type { Resource } from "../resource/ProtectedResource.ts"
import { asBearer, type Authenticator, bearerOf, fingerprint } from "./Authenticator.ts"
import { askApplication, type Connection, connected } from "./Connection.ts"

export interface KeyHolder<Principal> extends Connection {
  readonly principal: Principal
  /** None unless given, which closes every tool that declares a permission. */
  readonly scopes?: Iterable<string> | undefined
}

export interface ApiKeyOptions<Principal> {
  /** The header that holds the key. By default it is the bearer. */
  readonly header?: string | undefined
  /** Nothing for a key that is unknown, or that is not for this `tenantHost`. */
  readonly lookup: (
    key: string,
    context: Pick<Resource, "tenantHost"> & { readonly signal: AbortSignal },
  ) => KeyHolder<Principal> | undefined | Promise<KeyHolder<Principal> | undefined>
}

const UNKNOWN_KEY: Refusal = { status: 401, message: "The API key is missing or unknown." }

/** API keys that the application looks up itself. */
export const apiKeys = <Principal>({
  header,
  lookup,
}: ApiKeyOptions<Principal>): Authenticator<Principal> => ({
  knowsNoPerson: true,
  keyHeaders: header === undefined ? asBearer : (key) => [[header, key]],
  authenticate: Effect.fnUntraced(function* (request, resource) {
    const { url, tenantHost } = resource
    const key = header === undefined ? bearerOf(request) : request.header(header.toLowerCase())
    if (!key) return yield* Effect.fail(UNKNOWN_KEY)
    const holder = yield* askApplication(() => lookup(key, { tenantHost, signal: request.web().signal }))
    if (!holder) return yield* Effect.fail(UNKNOWN_KEY)
    const caller = {
      ...connected(holder),
      // A key that is good on two hosts is two callers, so a confirmation cannot move between them.
      identity: callerWithKey(tenantHost ? `${key} ${encodeURIComponent(tenantHost)}` : key).identity,
      scopes: new Set(holder.scopes),
      resource: url,
      keySignIn: () => endpointOf(request, resource),
      principal: holder.principal,
    }
    return { caller, account: fingerprint(key), oauth: false }
  }),
})
