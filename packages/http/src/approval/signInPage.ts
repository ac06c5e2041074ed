import { randomUUID } from "node:crypto"
import { cipherOf, type Filed, type JsonObject, Desk, Observers, Sealer } from "@countersign/core"
import type { HttpAnswer } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import { parse, serialize } from "hono/utils/cookie"
import type { EdgeRequest } from "../EdgeRequest.ts"
import { tenantOf } from "../oauth/audience.ts"
import type { Resource } from "../resource/ProtectedResource.ts"
import { type Attempt, makeOpenId, reasonOf } from "./OpenId.ts"
import { CLOSED, notice, type Page } from "./pages.ts"
import { pagesAt, type SignInOptions } from "./SignInOptions.ts"
import { NOT_TAKEN, queryOf, STORE_DOWN, visit } from "./visit.ts"

const COOKIE = "countersign_approval"
const CALLBACK = "callback"
const ID = /^[\da-f]{32,40}$/

/** The cookie of one approval, before and after sign-in. Any replica can open it. */
interface Session {
  readonly attempt?: Attempt
  readonly visitor?: { readonly name: string; readonly csrf: string }
}

const redirect = (location: string, headers?: HttpAnswer["headers"]): HttpAnswer => ({
  status: 303,
  headers: { location, "referrer-policy": "no-referrer", ...headers },
})

const failed = (status: number, text: string, url: string) =>
  notice(status, "Sign-in did not finish", `${text} Nothing has changed.`, ["Try again", url])

const wrongPerson = (url: string) =>
  notice(
    403,
    "This approval is for someone else",
    "Only the person whose assistant made the call can see it, signed in to the same account and organization.",
    ["Sign in with another account", `${url}?afresh`],
  )

export type SignInPage = (request: EdgeRequest, resource: Resource) => Page

/** The page behind OpenID Connect. It reads no `Authorization` header, so a caller's token opens nothing. */
export const makeSignInPage = Effect.fnUntraced(function* (
  options: SignInOptions,
): Effect.fn.Return<SignInPage, never, Desk | Sealer> {
  const [desk, observers] = [yield* Desk, yield* Observers]
  const keys = yield* Effect.orDie((yield* Sealer).keysFor("approval session"))
  const sessions = cipherOf<Session>(keys.map(({ key }) => key))
  const openId = makeOpenId(options)

  const askIssuer = <A>(ask: () => Promise<A>) =>
    Effect.promise(() =>
      ask().catch((error) => {
        observers.onDefect(new Error(reasonOf(error)), "approval sign-in")
        return undefined
      }),
    )

  function cookieFor(url: string, session: Session, msLeft: number) {
    const { pathname: path, protocol } = new URL(url)
    const scope = { path, secure: protocol === "https:", maxAge: Math.ceil(msLeft / 1000) }
    const value = sessions.encrypt(session, url)
    return { "set-cookie": serialize(COOKIE, value, { ...scope, httpOnly: true, sameSite: "Lax" }) }
  }

  /** The issuer is the caller's, or the call would not have been filed, and the ID token's, or it would not verify. */
  function isCaller(claims: JsonObject, { person }: Filed, { tenantHost }: Resource): boolean {
    const tenant = tenantOf(claims, options.client)
    const sameTenant = tenantHost
      ? (tenant?.toLowerCase() ?? tenantHost) === tenantHost
      : tenant === person?.tenant
    return person !== undefined && claims.sub === person.subject && sameTenant
  }

  const answer = Effect.fnUntraced(function* (request: EdgeRequest, resource: Resource) {
    const [pages, query] = [pagesAt(resource.url), queryOf(request)]
    const last = request.path.slice(request.path.lastIndexOf("/") + 1)
    const id = last === CALLBACK ? query.get("state")?.split(".")[0] : last
    if (!id || !ID.test(id)) return yield* CLOSED
    const [url, callback] = [`${pages}/${id}`, `${pages}/${CALLBACK}`]
    // An issuer knows one address of ours, and the browser sends a cookie only to its own approval.
    if (last === CALLBACK) return redirect(`${url}?${query.toString()}`)

    const cookie = parse(request.header("cookie") ?? "", COOKIE)[COOKIE]
    const { attempt, visitor } = sessions.decrypt(cookie ?? "", url) ?? {}
    if (visitor) return yield* visit(desk, request, { ...visitor, id, origin: new URL(url).origin })

    const { decision, filed } = yield* desk.read(id)
    if (decision.kind !== "pending" || !filed || filed.resource !== resource.url) return yield* CLOSED
    if (request.method === "POST") return yield* NOT_TAKEN
    if (!query.has("state")) {
      const begun = yield* askIssuer(() => openId.begin(id, callback, query.has("afresh")))
      if (!begun) return yield* failed(503, "The sign-in service cannot be reached.", url)
      return redirect(begun.url, cookieFor(url, { attempt: begun.attempt }, decision.msLeft))
    }
    if (attempt?.state !== query.get("state"))
      return yield* failed(403, "It was not begun in this tab, or the browser refuses cookies.", url)
    const claims = yield* askIssuer(() => openId.finish(new URL(`${callback}?${query.toString()}`), attempt))
    if (!claims) return yield* failed(403, "The sign-in service did not confirm who you are.", url)
    if (!isCaller(claims, filed, resource)) return yield* wrongPerson(url)
    const known = { name: filed.entry.caller, csrf: randomUUID() }
    return redirect(url, cookieFor(url, { visitor: known }, decision.msLeft))
  })

  return (request, resource) => Effect.catch(answer(request, resource), () => STORE_DOWN)
})
