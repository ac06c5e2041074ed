// A person proves who they are with the API key that their assistant calls with. The key is checked and not kept.
import { actorOf } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { html } from "hono/html"
import { LRUCache } from "lru-cache"
import { WebRequest } from "../adapters/fetch.ts"
import { Allowance } from "../Allowance.ts"
import type { Authenticator } from "../auth/Authenticator.ts"
import { type Account, type Page, page, warningBox } from "./html.ts"
import type { Arrival } from "./arrival.ts"
import type { SignedIn } from "./sessions.ts"

/** For each owner whose key is guessed at, on each replica. */
const TRIES = { atOnce: 10, perSecond: 1 / 6 }
const REMEMBERED_OWNERS = 10_000
/** What a client's request would not hold. The rest stays, since a proxy may add what the authenticator needs. */
const BROWSER_HEADERS = ["cookie", "authorization", "origin", "content-type", "content-length"]

export interface Rejected {
  readonly status: 403 | 429 | 503
  readonly why: string
}

/** An unknown key and another caller's get one answer, so that the page cannot be used to test keys. */
const NOT_THE_KEY: Rejected = { status: 403, why: "That is not the key with which this call was made." }
const UNKNOWN_KEY: Rejected = { status: 403, why: "That key is not accepted." }
const TOO_MANY: Rejected = { status: 429, why: "There were too many tries. Wait a minute, and try again." }
const UNCHECKED: Rejected = { status: 503, why: "The key could not be checked. Try again shortly." }

export interface KeyFormOptions {
  readonly rejected?: Rejected | undefined
  readonly account?: Account | undefined
  /** Where to sign in at the issuer instead. */
  readonly issuerLink?: string | undefined
  readonly isInbox?: boolean | undefined
}

export const keyForm = ({ rejected, account, issuerLink, isInbox }: KeyFormOptions): Page =>
  page(
    { status: rejected?.status ?? 200, title: "Sign in", account },
    html`<h1>Sign in to see ${isInbox ? "your approvals" : "this call"}</h1>
      <p>
        ${account && "This call was made with another key than the one you are signed in with."} Enter the API
        key that your assistant uses for this server. It is checked, and not kept.
      </p>
      ${rejected && warningBox(rejected.why)}
      <form method="post">
        <label for="key">API key</label>
        <input id="key" name="key" type="password" autocomplete="current-password" required autofocus />
        <div class="choices"><button class="primary">Sign in</button></div>
      </form>
      ${issuerLink && html`<p><a href="${issuerLink}">Sign in with your account instead</a></p>`}`,
  )

/** The request that a client would send to the endpoint with this header. */
function asClient({ request }: Arrival, endpointPath: string, [name, value]: readonly [string, string]) {
  const { url, headers: sent, signal } = request.web()
  const headers = new Headers(sent)
  for (const header of BROWSER_HEADERS) headers.delete(header)
  headers.set(name, value)
  const web = new Request(new URL(url).origin + endpointPath, { method: "POST", headers, signal })
  return new WebRequest(web, request)
}

export type KeyCheck = (
  arrival: Arrival,
  attempt: { readonly key: string; readonly owner: string | undefined; readonly endpointPath: string },
) => Effect.Effect<SignedIn, Rejected>

/** Runs the server's own authenticator on the key, and asks whether its holder is the call's owner, if there is a call. */
export function makeKeyCheck(authenticator: Authenticator): KeyCheck {
  const allowances = new LRUCache<string, Allowance>({
    max: REMEMBERED_OWNERS,
    memoMethod: () => new Allowance(TRIES.perSecond, TRIES.atOnce),
  })
  return Effect.fnUntraced(function* (arrival, { key: typed, owner, endpointPath }) {
    if (allowances.memo(owner ?? "").spend(1) > 0) return yield* Effect.fail(TOO_MANY)
    const key = typed.trim().replace(/^Bearer +/i, "")
    let rejected = owner === undefined ? UNKNOWN_KEY : NOT_THE_KEY
    const fitsHeader = /^[ -~]+$/.test(key)
    for (const header of (fitsHeader && authenticator.keyHeaders?.(key)) || []) {
      const request = asClient(arrival, endpointPath, header)
      const tried = yield* Effect.result(authenticator.authenticate(request, arrival.resource))
      if (Result.isFailure(tried)) {
        if (tried.failure.status === 503) rejected = UNCHECKED
        continue
      }
      const { caller } = tried.success
      const actor = yield* actorOf(caller)
      if (caller.keySignIn && actor.owner === (owner ?? actor.owner))
        return { name: actor.label ?? actor.name, by: "key" as const, owners: [actor.owner] }
    }
    return yield* Effect.fail(rejected)
  })
}
