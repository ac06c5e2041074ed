// All assistants share our one application at the provider, which remembers its consent. So we ask for each of
// them, before the provider is, and only the browser that was asked can finish.
import {
  claimsMet,
  clipped,
  isLoopback,
  type Ledger,
  Safe,
  type Sealer,
  type Stored,
  visible,
} from "@countersign/core"
import type { HttpAnswer } from "@countersign/mcp"
import { subjectOf } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import { html } from "hono/html"
import type { Interaction, InteractionResults } from "oidc-provider"
import type { TeamSignIn } from "../accounts/AccountOptions.ts"
import type { Keyring } from "../accounts/Keyring.ts"
import { LINK_DAYS } from "../accounts/links.ts"
import { ACCOUNTS, pageOf, pagesAt } from "../approval/address.ts"
import { type Arrival, readCookie, writeCookie } from "../approval/arrival.ts"
import { isSecret } from "../approval/form.ts"
import { isolated, NOT_TAKEN, notice, page, redirect, warningBox } from "../approval/html.ts"
import { makeProviderSignIn } from "../approval/providerSignIn.ts"
import { makeSessions } from "../approval/sessions.ts"
import { signInFailed } from "../approval/trips.ts"
import type { PageRequest } from "../approval/AccountPages.ts"
import type { PageSignIn } from "../approval/WebOptions.ts"
import type { EdgeRequest } from "../EdgeRequest.ts"
import { accountIdOf, type Assistants, type Client, stored } from "./assistants.ts"
import { CONSENT_SECONDS, type OwnProvider } from "./provider.ts"

const PREFIX = "assistant-"

export const consentPageOf = (resource: string, uid: string): string => pageOf(resource, PREFIX + uid, false)

const OVER = notice(
  { status: 400, title: "This sign-in is over" },
  "It has finished, its time has run out, or it was begun in another browser. Start it again from your assistant.",
)

export interface ConsentParts {
  readonly team: TeamSignIn
  readonly pages: PageSignIn
  readonly keyring: Keyring
  readonly provider: OwnProvider
  readonly assistants: Assistants
}

export interface Consent {
  /** Sends a browser to the consent page at this address, which then opens for no other. */
  lead(request: EdgeRequest, location: string): Stored<HttpAnswer>
  /** Gives nothing for a page that is none of these. */
  readonly answer: (request: PageRequest) => Stored<HttpAnswer> | undefined
}

export const isOnThisComputer = ({ protocol, host }: URL): boolean => protocol === "http:" && isLoopback(host)

function placeOf(redirectUri: string): string {
  const url = new URL(redirectUri)
  if (isOnThisComputer(url)) return "a program on your computer"
  return url.protocol === "https:" ? url.host : `the app that opens ${url.protocol} links`
}

function question(team: TeamSignIn, { clientId, name }: Client, redirectUri: string, csrf: string) {
  const { provider, options, resource } = team
  const [shown, publisher] = [isolated(visible(name)), URL.parse(clientId)?.host]
  const isElsewhere = !isOnThisComputer(new URL(redirectUri))
  return page(
    { title: "Connect an assistant", leadsAway: true },
    html`<h1>Let <span class="target">${shown}</span> work as you?</h1>
      <p>
        It could do at ${provider.host} what you can, through this server, for up to ${LINK_DAYS} days. Allow
        it only if you have just asked your assistant to connect.
      </p>
      ${isElsewhere && warningBox(html`Your access goes to <b>${placeOf(redirectUri)}</b>`)}
      <dl>
        <dt>Its name</dt>
        <dd>${publisher ? `Published by ${publisher}` : "Its own choice, which nobody has checked"}</dd>
        <dt>Access goes to</dt>
        <dd>${placeOf(redirectUri)}: <code>${isolated(visible(redirectUri))}</code></dd>
        ${
          options.scopes?.length
            ? html`<dt>Scopes</dt>
                <dd>${options.scopes.join(", ")}</dd>`
            : ""
        }
      </dl>
      <form method="post" class="choices">
        <input type="hidden" name="csrf" value="${csrf}" />
        <button name="decision" value="decline">Decline</button>
        <button name="decision" value="approve" class="primary">Allow and sign in</button>
      </form>
      <p class="quiet">You can disconnect it at ${pageOf(resource, ACCOUNTS, false)}.</p>`,
  )
}

export const makeConsent = Effect.fnUntraced(function* ({
  team,
  pages,
  keyring,
  provider,
  assistants,
}: ConsentParts): Effect.fn.Return<Consent, never, Ledger | Safe | Sealer> {
  const [safe, sessions, signIn] = [yield* Safe, yield* makeSessions, yield* makeProviderSignIn(pages)]
  const { resource, allow } = team
  const { Client, Interaction } = provider.models

  const clientOf = Effect.fnUntraced(function* ({ params }: Interaction) {
    const clientId = String(params.client_id)
    const found = yield* Effect.orElseSucceed(
      Effect.tryPromise(() => Client.find(clientId)),
      () => undefined,
    )
    const name = clipped(found?.clientName ?? "An unnamed program", 60)
    return { clientId, name, returnsTo: placeOf(String(params.redirect_uri)) }
  })

  const conclude = Effect.fnUntraced(function* (
    interaction: Interaction,
    result: InteractionResults,
    cookie?: string,
  ) {
    interaction.result = result
    yield* stored(() => interaction.persist())
    const { location } = yield* Effect.promise(() => provider.resume(interaction.uid))
    return location ? redirect(location, cookie) : yield* OVER
  })

  const finish = Effect.fnUntraced(function* (arrival: Arrival, interaction: Interaction) {
    const returned = yield* Effect.result(signIn.finish(arrival))
    if (Result.isFailure(returned)) return yield* signInFailed(403, returned.failure, arrival)
    const { signedIn, tokens } = returned.success
    const {
      name,
      owners: [owner = ""],
    } = signedIn
    const claims = tokens.claims ?? {}
    if (allow && claimsMet(allow, claims).length === 0)
      return yield* notice(
        { status: 403, title: "This server is not open to you" },
        `You signed in as ${visible(name)}, who is not among the people that it allows. Ask whoever runs it.`,
      )
    const person = { name, subject: subjectOf(claims) ?? "", claims: allow && claims }
    const link = yield* keyring.links.keep({ resource, owner }, person, tokens)
    keyring.forget(link)
    const resources = [interaction.params.resource].flat().map(String)
    const grantId = yield* assistants.add(link, yield* clientOf(interaction), resources)
    const result = { login: { accountId: accountIdOf(link) }, consent: { grantId } }
    return yield* conclude(interaction, result, yield* sessions.begin(arrival, signedIn))
  })

  const answer = Effect.fnUntraced(function* ({ arrival, form }: PageRequest) {
    const { id } = arrival
    const cookie = readCookie(arrival, id) ?? ""
    const isItsBrowser = (yield* safe.unlock(cookie, id)) === true
    const interaction = isItsBrowser && (yield* stored(() => Interaction.find(id.slice(PREFIX.length))))
    if (!interaction) return yield* OVER
    // A trip to the provider is begun only by a yes, so a return from one shows that there was a yes.
    if (arrival.callback) return yield* finish(arrival, interaction)
    if (!form)
      return yield* question(
        team,
        yield* clientOf(interaction),
        String(interaction.params.redirect_uri),
        cookie,
      )
    if (!isSecret(form.get("csrf"), cookie)) return yield* NOT_TAKEN
    return yield* form.get("decision") === "approve"
      ? signIn.begin(arrival, { staysSignedIn: true })
      : conclude(interaction, { error: "access_denied", error_description: "the person declined" })
  })

  return {
    answer: (request) => (request.arrival.id.startsWith(PREFIX) ? answer(request) : undefined),
    lead(request, location) {
      const [consent, id] = [new URL(location), location.slice(location.lastIndexOf("/") + 1)]
      const visit = {
        request,
        resource: { url: resource },
        page: consent,
        cookiePath: new URL(pagesAt(resource)).pathname,
      }
      return Effect.map(safe.lock(true, id), (value) =>
        redirect(location, writeCookie(visit, id, value, CONSENT_SECONDS * 1000)),
      )
    },
  }
})
