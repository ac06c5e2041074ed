// Puts together a server that keeps people's own tokens: who its callers are, and its further routes and pages.
import { type Ledger, type Safe, type Sealer } from "@countersign/core"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { ACCOUNTS } from "../approval/address.ts"
import { NOT_HERE } from "../approval/html.ts"
import { canSignIn } from "../approval/web.ts"
import type { AccountPages } from "../approval/AccountPages.ts"
import type { Authenticator } from "../auth/Authenticator.ts"
import type { Route } from "../router.ts"
import type { AccountOptions } from "./AccountOptions.ts"
import { accountsPage } from "./accountsPage.ts"
import { makeConnectPage } from "./connectPage.ts"
import { withFurtherApis } from "./furtherApis.ts"
import { makeKeyring } from "./Keyring.ts"

export interface Accounts {
  readonly authenticator: Authenticator
  readonly routes: ReadonlyArray<Route>
  readonly pages: AccountPages
}

/** `given` knows the callers of a server at which no team signs in. `path` is the endpoint's. */
export const makeAccounts = Effect.fnUntraced(function* (
  options: AccountOptions,
  given: Authenticator,
  path: string,
): Effect.fn.Return<Accounts, never, Ledger | Safe | Sealer | Scope.Scope> {
  const services = yield* Effect.context<Ledger>()
  const { team } = options
  const own = team && (yield* makeKeyring(team, true))
  const server =
    own &&
    (yield* Effect.flatMap(
      Effect.promise(() => import("../authorization/server.ts")),
      ({ makeAuthorizationServer }) => makeAuthorizationServer({ ...options, team, keyring: own, path }),
    ))
  const further = yield* Effect.forEach(options.further, (site) => makeKeyring(site, false))
  const morePages = [
    ...(yield* Effect.forEach(further, makeConnectPage)),
    ...(server ? [server.consentPage] : []),
  ]
  const keyrings = own ? [own, ...further] : further
  const authenticator = server?.authenticator ?? given

  return {
    authenticator:
      further.length > 0
        ? withFurtherApis(authenticator, further, (caller) => canSignIn(options.pages, caller))
        : authenticator,
    routes: server?.routes ?? [],
    pages: {
      answer: (request) =>
        request.arrival.id === ACCOUNTS
          ? Effect.provideContext(accountsPage(request, keyrings, server?.assistants), services)
          : (morePages.map((answer) => answer(request)).find(Boolean) ?? NOT_HERE),
      admit: server?.admit ?? (() => Effect.undefined),
    },
  }
})
