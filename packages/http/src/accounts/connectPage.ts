// Where a person connects their account at a further API.
import type { Safe, Sealer, Stored } from "@countersign/core"
import type { HttpAnswer } from "@countersign/mcp"
import { subjectOf } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import { html } from "hono/html"
import { ACCOUNTS, AFRESH, callbackOf } from "../approval/address.ts"
import { localLink } from "../approval/arrival.ts"
import { isSecret } from "../approval/form.ts"
import { csrfField, NOT_TAKEN, notice, page, redirect } from "../approval/html.ts"
import { makeTrips, signInFailed } from "../approval/trips.ts"
import type { PageRequest } from "../approval/AccountPages.ts"
import { connectPageOf } from "./furtherApis.ts"
import type { Keyring } from "./Keyring.ts"
import { heldOf, LINK_DAYS } from "./links.ts"

/** Gives nothing for a page that is not this API's. */
export type ConnectPage = (request: PageRequest) => Stored<HttpAnswer> | undefined

export const makeConnectPage = Effect.fnUntraced(function* (
  keyring: Keyring,
): Effect.fn.Return<ConnectPage, never, Safe | Sealer> {
  const { api = "", provider, options, links } = keyring
  const callback = callbackOf(api)
  const trips = yield* makeTrips({ provider, callback, identifies: false })

  const answer = Effect.fnUntraced(function* ({ arrival, session, form, signIn }: PageRequest) {
    const { id, resource, query, linkTo } = arrival
    const isBack = arrival.callback === callback
    if (isBack && session?.by !== "issuer") return redirect(localLink(arrival.page))
    if (session?.by !== "issuer" || query.has(AFRESH) || (arrival.callback && !isBack)) return yield* signIn()
    const frame = { account: session, accounts: linkTo(ACCOUNTS) }
    const owner = session.owners.find((one) => connectPageOf(api, one) === id)
    if (owner === undefined)
      return yield* notice(
        { ...frame, status: 403, title: "This link is for someone else" },
        "Only the person whose assistant was given it can connect their account here.",
        ["Sign in with another account", localLink(arrival.page, AFRESH)],
      )

    const holder = { resource: resource.url ?? "", owner }
    const person = { name: session.name, subject: subjectOf(session.vouched?.claims ?? {}) ?? "" }
    if (isBack)
      return yield* Effect.matchEffect(trips.finish(arrival), {
        onFailure: (why) => signInFailed(403, why, arrival),
        onSuccess: (tokens) =>
          Effect.as(links.keep(holder, person, heldOf(tokens)), redirect(localLink(arrival.page))),
      })
    if (form)
      return yield* isSecret(form.get("csrf"), session.csrf)
        ? trips.begin(arrival, { staysSignedIn: true })
        : NOT_TAKEN
    if (yield* links.find(holder))
      return yield* notice(
        { ...frame, title: `Your account at ${provider.host} is connected` },
        "Tell your assistant to go on. You can close this page.",
      )
    return yield* page(
      { ...frame, title: `Connect ${provider.host}`, leadsAway: true },
      html`<h1>Connect your account at ${provider.host}</h1>
        <p>Your assistants can then work there as you, for ${LINK_DAYS} days or until you disconnect it.</p>
        ${options.scopes?.length ? html`<p class="quiet">It asks for: ${options.scopes.join(", ")}.</p>` : ""}
        <form method="post" class="choices">
          ${csrfField(session.csrf)}
          <button class="primary">Connect</button>
        </form>`,
    )
  })

  const isOurs = (id: string) => id.replace(/[\da-f]+$/, "") === connectPageOf(api, "")
  return (request) => (isOurs(request.arrival.id) ? answer(request) : undefined)
})
