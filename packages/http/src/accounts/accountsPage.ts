// Where a person sees what works in their name, and disconnects it.
import { type Ledger, type LedgerUnavailable, Observers, plainTime, visible } from "@countersign/core"
import type { HttpAnswer } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import { html } from "hono/html"
import { AFRESH, INBOX } from "../approval/address.ts"
import { localLink } from "../approval/arrival.ts"
import { isSecret } from "../approval/form.ts"
import { csrfField, isolated, NOT_TAKEN, notice, page, redirect } from "../approval/html.ts"
import type { PageRequest } from "../approval/AccountPages.ts"
import type { Assistants } from "../authorization/assistants.ts"
import type { Keyring } from "./Keyring.ts"
import { endLink, type Link } from "./links.ts"

interface Row {
  /** What the form sends to disconnect it. */
  readonly id: string
  readonly name: string
  readonly about: string
}

const section = (heading: string, rows: ReadonlyArray<Row>, csrf: string) =>
  html`<h2>${heading}</h2>
    ${rows.length === 0 && html`<p class="quiet">None is connected.</p>`}
    <ul class="held">
      ${rows.map(
        ({ id, name, about }) =>
          html`<li>
            <div>
              <b>${isolated(visible(name))}</b>
              <p class="quiet">${about}</p>
            </div>
            <form method="post">
              ${csrfField(csrf)}
              <button name="disconnect" value="${id}" aria-label="Disconnect ${visible(name)}">
                Disconnect
              </button>
            </form>
          </li>`,
      )}
    </ul>`

const rowOf = ({ id, api, host, since, isSignIn }: Link): Row => ({
  id,
  name: api ? `${api} at ${host}` : host,
  about: `Since ${plainTime(since)}.${isSignIn ? " Disconnecting it signs you and all your assistants out." : ""}`,
})

/** The tokens are forgotten first, so that a provider which is away cannot keep them here. */
const disconnect = Effect.fnUntraced(function* (keyring: Keyring, link: Link) {
  const observers = yield* Observers
  yield* endLink(link)
  keyring.forget(link)
  const token = link.held.refreshToken ?? link.held.accessToken
  if (token)
    yield* Effect.promise(() =>
      keyring.provider.oauth.revoke(token).catch((error) => observers.onDefect(error, "token revocation")),
    )
}, Effect.uninterruptible)

export const accountsPage = Effect.fnUntraced(function* (
  { arrival, session, form, signIn }: PageRequest,
  keyrings: ReadonlyArray<Keyring>,
  assistants: Assistants | undefined,
): Effect.fn.Return<HttpAnswer, LedgerUnavailable, Ledger> {
  if (session?.by !== "issuer" || arrival.callback || arrival.query.has(AFRESH)) return yield* signIn()
  const held: Array<{ keyring: Keyring; link: Link }> = []
  for (const keyring of keyrings)
    for (const owner of new Set(session.owners)) {
      const link = yield* keyring.links.find({ resource: arrival.resource.url ?? "", owner })
      if (link) held.push({ keyring, link })
    }
  const ownSignIn = held.find(({ link }) => link.isSignIn)?.link
  const connected = ownSignIn && assistants ? yield* assistants.of(ownSignIn) : []

  if (form) {
    if (!isSecret(form.get("csrf"), session.csrf)) return yield* NOT_TAKEN
    const id = form.get("disconnect")
    const [account, assistant] = [
      held.find(({ link }) => link.id === id),
      connected.find((one) => one.id === id),
    ]
    if (assistant && assistants) yield* assistants.end(assistant.id)
    if (account) yield* disconnect(account.keyring, account.link)
    if (!account?.link.isSignIn) return redirect(localLink(arrival.page))
    return yield* notice(
      { title: "You are disconnected" },
      `This server has forgotten your tokens for ${account.link.host}, and your assistants are signed out.`,
    )
  }

  const assistantRows = connected.map(({ id, name, returnsTo, since }) => ({
    id,
    name,
    about: `At ${returnsTo}, since ${plainTime(since)}.`,
  }))
  return yield* page(
    { title: "Assistants and accounts", account: session, inbox: arrival.linkTo(INBOX) },
    html`<h1>Assistants and accounts</h1>
      ${assistants && section("Assistants that work as you", assistantRows, session.csrf)}
      ${section(
        "Accounts that they use",
        held.map(({ link }) => rowOf(link)),
        session.csrf,
      )}`,
  )
})
