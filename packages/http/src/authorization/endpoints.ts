// The authorization server's HTTP face. Anyone can reach it, so each thing that it does for a stranger is bounded.
import { type JsonObject, clipped, Observers, Safe, type Stored } from "@countersign/core"
import { type HttpAnswer, jsonAnswer } from "@countersign/mcp"
import { jsonObjectOf, textOf } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { Allowance } from "../Allowance.ts"
import { queryOf } from "../approval/form.ts"
import { notice, redirect, STORE_DOWN } from "../approval/html.ts"
import type { EdgeRequest } from "../EdgeRequest.ts"
import { readBody } from "../readBody.ts"
import { type Refusal, unavailable } from "../Refusal.ts"
import { NOT_FOUND, type Route } from "../router.ts"
import { metadataPathOf, OWN_SCOPE } from "./addresses.ts"
import { type Consent, consentPageOf } from "./consentPage.ts"
import { isOnThisComputer } from "./consentQuestion.ts"
import { type Answered, type OwnProvider, ROUTES } from "./provider.ts"
import { MOST_REGISTERED_CHARACTERS, registrationOf, sealClient } from "./registration.ts"

const BODY_BYTES = 16 * 1024
/** Of sign-ins that are begun, each of which is a row for a few minutes, and again of registrations. */
const BEGUN = { perSecond: 10, atOnce: 200 }
/** A token request may be made up, and must leave the database's connections to the calls. */
const TOKEN_REQUESTS_AT_ONCE = 4

/** No cookie counts at these addresses, so an assistant in any web page may use them. */
const OPEN_TO_PAGES = {
  "access-control-allow-origin": "*",
  "access-control-allow-headers": "authorization, content-type, mcp-protocol-version",
}

/** The library describes an OpenID provider, and we give no ID tokens. */
const PUBLISHED =
  /^(issuer|\w+_endpoint|(code_challenge|token_endpoint_auth)_methods_supported|(grant|response)_types_supported|authorization_response_iss_parameter_supported|client_id_metadata_document_supported)$/

const TOO_MANY: Refusal = { status: 429, message: "Too many sign-ins are being begun. Try again shortly." }

const json = (status: number, body: JsonObject, headers: Record<string, string> = {}): HttpAnswer =>
  jsonAnswer(status, body, { ...OPEN_TO_PAGES, ...headers })

/** The library's only failure of its own is the ledger's, after which a client should keep its tokens. */
const passedOn = ({ status, body = {}, challenge }: Answered): HttpAnswer =>
  status >= 500
    ? json(503, { error: "temporarily_unavailable" }, { "retry-after": "5" })
    : json(status, body, challenge ? { "www-authenticate": challenge } : {})

const textIn = (request: EdgeRequest) =>
  Effect.map(readBody(request, BODY_BYTES), (bytes) => new TextDecoder().decode(bytes))

const cannotBegin = (reason: string) =>
  notice(
    { status: 400, title: "This assistant cannot sign in" },
    `Its request was refused: ${reason}. Remove this server from the assistant and add it again, or ask whoever runs the server to look at its log.`,
  )

export interface EndpointParts {
  readonly resource: string
  readonly provider: OwnProvider
  readonly consent: Consent
  /** Told when an assistant may have given up its tokens. */
  readonly onRevocation: () => void
}

export const makeEndpoints = Effect.fnUntraced(function* ({
  resource,
  provider,
  consent,
  onRevocation,
}: EndpointParts): Effect.fn.Return<Route["answer"], never, Safe> {
  const [safe, observers] = [yield* Safe, yield* Observers]
  const signIns = new Allowance(BEGUN.perSecond, BEGUN.atOnce)
  const registrations = new Allowance(BEGUN.perSecond, BEGUN.atOnce)
  const tokenRequests = Semaphore.makeUnsafe(TOKEN_REQUESTS_AT_ONCE)
  const ask = (asked: Parameters<OwnProvider["ask"]>[0]) =>
    Effect.uninterruptible(Effect.promise(() => provider.ask(asked)))
  const orUnavailable = <A>(work: Stored<A>) =>
    Effect.mapError(work, (error) => unavailable("The ledger is unavailable. Try again shortly.", error))

  const described = yield* ask({ method: "GET", url: "/.well-known/oauth-authorization-server" })
  const metadata = json(200, {
    ...Object.fromEntries(Object.entries(described.body ?? {}).filter(([name]) => PUBLISHED.test(name))),
    response_modes_supported: ["query"],
    scopes_supported: [OWN_SCOPE],
  })

  const authorize = Effect.fnUntraced(function* (request: EdgeRequest) {
    if (signIns.spend(1) > 0) return yield* Effect.fail(TOO_MANY)
    const query = queryOf(request)
    query.set("scope", OWN_SCOPE)
    for (const unused of ["response_mode", "nonce", "prompt"]) query.delete(unused)
    const { status, location, body } = yield* ask({
      method: "GET",
      url: `${ROUTES.authorization}?${query.toString()}`,
    })
    const [next, clientId] = [URL.parse(location ?? ""), query.get("client_id") ?? ""]
    if (next?.href.startsWith(consentPageOf(resource, "")) && !next.search && !next.hash)
      return yield* orUnavailable(consent.lead(request, next.href, clientId))
    if (status >= 500) return yield* STORE_DOWN

    const reason =
      next?.searchParams.get("error_description") ?? textOf(body?.error_description) ?? "it is malformed"
    const redirectUri = JSON.stringify(clipped(query.get("redirect_uri") ?? "", 200))
    observers.onNotice(`A sign-in that was to return to ${redirectUri} was refused: ${reason}.`)
    // Anyone can register an address, so an error must not send a browser to another site unasked.
    return next && isOnThisComputer(next) ? redirect(next.href) : yield* cannotBegin(reason)
  })

  const register = Effect.fnUntraced(function* (request: EdgeRequest) {
    if (registrations.spend(1) > 0) return yield* Effect.fail(TOO_MANY)
    const asked = jsonObjectOf(yield* textIn(request))
    const taken = asked && registrationOf(asked)
    if (!taken) {
      const error_description = `send a JSON object whose name and redirect addresses take at most ${MOST_REGISTERED_CHARACTERS} characters`
      return json(400, { error: "invalid_client_metadata", error_description })
    }
    const headers = { "content-type": "application/json" }
    const answered = yield* ask({
      method: "POST",
      url: ROUTES.registration,
      headers,
      body: JSON.stringify(taken),
    })
    if (answered.status !== 201) return passedOn(answered)
    return json(201, yield* orUnavailable(sealClient(safe, answered.body ?? {})))
  })

  const aboutTokens = Effect.fnUntraced(function* (request: EdgeRequest, url: string) {
    const form = new URLSearchParams(yield* textIn(request))
    form.delete("scope")
    const headers = {
      "content-type": request.header("content-type"),
      authorization: request.header("authorization"),
    }
    const answered = yield* tokenRequests.withPermit(
      ask({ method: "POST", url, headers, body: form.toString() }),
    )
    if (url === ROUTES.revocation && answered.status === 200) onRevocation()
    return passedOn(answered)
  })

  return (request) => {
    const { method, path } = request
    const route = path.slice(path.lastIndexOf("/"))
    if (method === "OPTIONS") return Effect.succeed({ status: 204, headers: OPEN_TO_PAGES })
    if (method === "GET" && path === metadataPathOf(resource)) return Effect.succeed(metadata)
    if (!path.endsWith(`/oauth${route}`)) return Effect.fail(NOT_FOUND)
    if (method === "GET" && route === ROUTES.authorization) return authorize(request)
    if (method === "POST" && route === ROUTES.registration) return register(request)
    const isAboutTokens = route === ROUTES.token || route === ROUTES.revocation
    return method === "POST" && isAboutTokens ? aboutTokens(request, route) : Effect.fail(NOT_FOUND)
  }
})
