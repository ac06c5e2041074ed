import { identityOf, type Person } from "@countersign/core"
import * as Effect from "effect/Effect"
import { endpointOf } from "../approval/address.ts"
import type { EdgeRequest } from "../EdgeRequest.ts"
import type { Resource } from "../resource/ProtectedResource.ts"
import { type Admitted, asBearer, type Authenticator, bearerOf, fingerprint } from "./Authenticator.ts"
import { askApplication, type Connection, connected } from "./Connection.ts"

/** Who a request is from, and how their calls reach the API. */
export interface Authenticated<Principal = unknown> extends Connection {
  /** The same for this caller on every request and replica, and for nobody else. Only its hash is kept. */
  readonly binding: string
  /** For audit events. It must hold no secret. */
  readonly name?: string | undefined
  /** What an OAuth token grants. Leave it out when the API decides. */
  readonly scopes?: Iterable<string> | undefined
  readonly principal?: Principal
  /** Who may approve this caller's calls on the page, by signing in as this subject. */
  readonly person?: Person | undefined
}

/** What `authenticate` answers to turn a request away. */
export interface Refused {
  readonly refuse: 401 | 403 | 429 | 503
  readonly message?: string | undefined
  readonly retryAfterSeconds?: number | undefined
}

type Answer<Principal> = Authenticated<Principal> | Refused | undefined | null | false

/** The request has its URL, headers and signal, and no body. Answering nothing is a 401. */
export type Authenticate<Principal = unknown> = (
  request: Request,
) => Answer<Principal> | Promise<Answer<Principal>>

function admitted<Principal>(
  found: Authenticated<Principal>,
  request: EdgeRequest,
  resource: Resource,
): Admitted<Principal> {
  const { binding, name, scopes, principal, person } = found
  if (!binding) throw new TypeError("authenticate answered no binding, so callers cannot be told apart.")
  const account = fingerprint(JSON.stringify([binding, resource.url]))
  const caller = {
    ...connected(found),
    identity: identityOf(name ?? `caller:${account.slice(0, 12)}`, ["application", binding, resource.url]),
    scopes: scopes && new Set(scopes),
    resource: resource.url,
    principal,
    person,
    keySignIn: person || !bearerOf(request) ? undefined : () => endpointOf(request, resource),
  }
  return { caller, account, oauth: true }
}

/** An application's own function of the request. */
export const byFunction = <Principal = undefined>(
  authenticate: Authenticate<Principal>,
  options: Pick<Authenticator, "alwaysChallenges"> = {},
): Authenticator<Principal> => ({
  ...options,
  keyHeaders: asBearer,
  authenticate: (request, resource) =>
    Effect.flatMap(
      askApplication(() => authenticate(request.web())),
      (answer) => {
        const found: Authenticated<Principal> | Refused = answer || { refuse: 401 }
        if (!("refuse" in found)) return Effect.succeed(admitted(found, request, resource))
        const { refuse: status, message = "The request was refused.", retryAfterSeconds } = found
        return Effect.fail({ status, message, retryAfterSeconds })
      },
    ),
})
