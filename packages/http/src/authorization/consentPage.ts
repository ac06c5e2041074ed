// All assistants share our one application at the provider, which remembers its consent. So we ask for each of
// them, before the provider is, and only the browser that was asked can finish.
import { clipped, type Ledger, Safe, type Sealer, type Stored } from "@countersign/core"
import type { HttpAnswer } from "@countersign/mcp"
import { subjectOf } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Interaction, InteractionResults } from "oidc-provider"
import type { AccountOptions, TeamSignIn } from "../accounts/AccountOptions.ts"
import type { Admit } from "../accounts/admission.ts"
import type { Keyring } from "../accounts/Keyring.ts"
import { heldAt } from "../accounts/links.ts"
import type { PageRequest } from "../approval/AccountPages.ts"
import { pageOf, pagesAt } from "../approval/address.ts"
import { type Arrival, readPendingCookies, writePendingCookie } from "../approval/arrival.ts"
import { isSecret } from "../approval/form.ts"
import { NOT_TAKEN, notice, redirect } from "../approval/html.ts"
import { makeProviderSignIn } from "../approval/providerSignIn.ts"
import { makeSessions } from "../approval/sessions.ts"
import { signInFailed } from "../approval/trips.ts"
import type { EdgeRequest } from "../EdgeRequest.ts"
import { accountIdOf, type Assistants, stored } from "./assistants.ts"
import { type Asking, consentQuestion, isOnThisComputer, placeOf } from "./consentQuestion.ts"
import { CONSENT_SECONDS, type OwnProvider } from "./provider.ts"

const PREFIX = "assistant-"

export const consentPageOf = (resource: string, uid: string): string => pageOf(resource, PREFIX + uid, false)

const OVER = notice(
  { status: 400, title: "This sign-in is over" },
  "It has finished, its time has run out, or it was begun in another browser. Start it again from your assistant.",
)

const DECLINED = notice({ title: "Declined" }, "The assistant got no access. You can close this page.")

export interface ConsentParts extends Pick<AccountOptions, "pages" | "further"> {
  readonly team: TeamSignIn
  readonly keyring: Keyring
  readonly admit: Admit
  readonly provider: OwnProvider
  readonly assistants: Assistants
}

export interface Consent {
  /** Sends a browser to the consent page at this address, which then opens for no other. */
  lead(request: EdgeRequest, location: string, clientId: string): Stored<HttpAnswer>
  /** Gives nothing for a page that is none of these. */
  readonly answer: (request: PageRequest) => Stored<HttpAnswer> | undefined
}

export const makeConsent = Effect.fnUntraced(function* (
  parts: ConsentParts,
): Effect.fn.Return<Consent, never, Ledger | Safe | Sealer> {
  const { team, pages, keyring, admit, provider, assistants } = parts
  const [safe, sessions, signIn] = [yield* Safe, yield* makeSessions, yield* makeProviderSignIn(pages)]
  const { resource } = team
  const { Client, Interaction } = provider.models

  /** The cookie that this browser was given for this sign-in. It holds the client's name. */
  const cookieOf = Effect.fnUntraced(function* (arrival: Arrival) {
    for (const cookie of readPendingCookies(arrival, "consent")) {
      const name = yield* safe.unlock<string>(cookie, arrival.id)
      if (name !== undefined) return { cookie, name }
    }
    return undefined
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

  const finish = Effect.fnUntraced(function* (arrival: Arrival, interaction: Interaction, asking: Asking) {
    const returned = yield* Effect.result(signIn.finish(arrival))
    if (Result.isFailure(returned)) return yield* signInFailed(403, returned.failure, arrival)
    const refusal = yield* admit(returned.success)
    if (refusal) return yield* signInFailed(403, refusal, arrival)

    const { signedIn, tokens } = returned.success
    const link = yield* keyring.links.keep(
      { resource, owner: signedIn.owners[0] ?? "" },
      { name: signedIn.name, subject: subjectOf(tokens.claims ?? {}) ?? "" },
      heldAt(team, tokens),
    )
    keyring.forget(link)
    const { clientId, name, redirectUri } = asking
    const resources = [interaction.params.resource].flat().map(String)
    const grantId = yield* assistants.add(
      link,
      { clientId, name, returnsTo: placeOf(redirectUri) },
      resources,
    )
    const result = { login: { accountId: accountIdOf(link) }, consent: { grantId } }
    return yield* conclude(interaction, result, yield* sessions.begin(arrival, signedIn))
  })

  const answer = Effect.fnUntraced(function* ({ arrival, form }: PageRequest) {
    const given = yield* cookieOf(arrival)
    const interaction = given && (yield* stored(() => Interaction.find(arrival.id.slice(PREFIX.length))))
    if (!interaction) return yield* OVER
    const { client_id, redirect_uri } = interaction.params
    const asking = { clientId: String(client_id), name: given.name, redirectUri: String(redirect_uri) }
    // A trip to the provider is begun only by a yes, so a return from one shows that there was a yes.
    if (arrival.callback) return yield* finish(arrival, interaction, asking)
    if (!form) return yield* consentQuestion(parts, asking, given.cookie)
    if (!isSecret(form.get("csrf"), given.cookie)) return yield* NOT_TAKEN
    if (form.get("decision") === "approve") return yield* signIn.begin(arrival, { staysSignedIn: true })
    const told = yield* conclude(interaction, {
      error: "access_denied",
      error_description: "the person declined",
    })
    // Anyone can register an address, and a no must not take a person there.
    return isOnThisComputer(new URL(asking.redirectUri)) ? told : yield* DECLINED
  })

  return {
    answer: (request) => (request.arrival.id.startsWith(PREFIX) ? answer(request) : undefined),
    lead: Effect.fnUntraced(function* (request, location, clientId) {
      const id = location.slice(location.lastIndexOf("/") + 1)
      const name = clipped(
        (yield* stored(() => Client.find(clientId)))?.clientName ?? "An unnamed program",
        60,
      )
      const cookiePath = new URL(pagesAt(resource)).pathname
      const visit = { request, resource: { url: resource }, page: new URL(location), cookiePath }
      return redirect(
        location,
        writePendingCookie(visit, "consent", yield* safe.lock(name, id), CONSENT_SECONDS * 1000),
      )
    }),
  }
})
