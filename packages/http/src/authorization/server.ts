// We are the assistants' authorization server. A token of ours stands for a person's link, and never leaves for the API.
import { type Ledger, Observers, type Safe, type Sealer } from "@countersign/core"
import { withoutSlash } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import type { AccountOptions, TeamSignIn } from "../accounts/AccountOptions.ts"
import { type Admit, makeAdmit } from "../accounts/admission.ts"
import type { Keyring } from "../accounts/Keyring.ts"
import { isAllowed } from "../accounts/links.ts"
import type { Authenticator } from "../auth/Authenticator.ts"
import type { Route } from "../router.ts"
import { ownPathsOf } from "./addresses.ts"
import { accountIdOf, type Assistants, makeAssistants, ownerIn } from "./assistants.ts"
import { clientDocuments } from "./clientDocuments.ts"
import { type Consent, consentPageOf, makeConsent } from "./consentPage.ts"
import { makeEndpoints } from "./endpoints.ts"
import { ownTokens } from "./ownTokens.ts"
import { makeOwnProvider } from "./provider.ts"
import { makeStorage } from "./storage.ts"

const SUPPORTED_NODE = 22

export interface ServerParts extends AccountOptions {
  readonly team: TeamSignIn
  readonly keyring: Keyring
  /** The endpoint's. */
  readonly path: string
}

export interface AuthorizationServer {
  readonly authenticator: Authenticator
  readonly routes: ReadonlyArray<Route>
  readonly consentPage: Consent["answer"]
  readonly assistants: Assistants
  readonly admit: Admit
}

export const makeAuthorizationServer = Effect.fnUntraced(function* ({
  team,
  pages,
  keyring,
  path,
  further,
  fetchAt,
}: ServerParts): Effect.fn.Return<AuthorizationServer, never, Ledger | Safe | Sealer> {
  const observers = yield* Observers
  const { resource } = team
  if (Number.parseInt(process.versions.node) < SUPPORTED_NODE)
    observers.onNotice(
      `Sign-in is built on oidc-provider, which supports Node ${SUPPORTED_NODE} and later, and this is Node ${process.versions.node}. It runs, but use Node 24 in production, as the image does.`,
    )

  /** The person must still be allowed, since the operator may have changed who is. */
  const linkOf = (accountId: string) =>
    Effect.map(keyring.links.find({ resource, owner: ownerIn(accountId) }), (link) =>
      link && accountIdOf(link) === accountId && isAllowed(team, link.held.vouched?.claims)
        ? link
        : undefined,
    )

  const provider = makeOwnProvider({
    resource,
    storage: yield* makeStorage(resource),
    fetch: clientDocuments(fetchAt, observers.onNotice),
    takesDocuments: !team.offline,
    isSignedIn: async (accountId) => (await Effect.runPromise(linkOf(accountId))) !== undefined,
    consentPageOf: (uid) => consentPageOf(resource, uid),
    onDefect: (error) => observers.onDefect(error, "authorization server"),
  })
  const authenticator = ownTokens({ team, issuer: withoutSlash(pages.issuer), keyring, provider, linkOf })
  const assistants = yield* makeAssistants(provider, authenticator.doubtAll)
  const admit = yield* makeAdmit(team, keyring)
  const consent = yield* makeConsent({ team, pages, further, keyring, admit, provider, assistants })
  const answer = yield* makeEndpoints({ resource, provider, consent, onRevocation: authenticator.doubtAll })
  return {
    authenticator,
    assistants,
    admit,
    consentPage: consent.answer,
    routes: ownPathsOf(resource, path).map((own) => ({ path: own, answer })),
  }
})
