// An API at which a person has no link yet answers with a page on which they connect their account.
import { type Account, actorOf, type Caller, keptWith, ToolRefused } from "@countersign/core"
import * as Effect from "effect/Effect"
import { pageOf } from "../approval/address.ts"
import type { Authenticator } from "../auth/Authenticator.ts"
import type { Keyring } from "./Keyring.ts"

/** A page's name says whose it is. That grants nothing: the visitor must still sign in as that person. */
const OWNER_DIGITS = 16

export const connectPageOf = (api: string, owner: string): string =>
  `connect-${api || "api"}-${owner.slice(0, OWNER_DIGITS)}`

const NO_PERSON: Account = {
  credential: {
    get: Effect.suspend(
      () =>
        new ToolRefused({
          code: "not_connected",
          message:
            "Nothing was sent. This API is called with a person's own account, and this caller is no person who can sign in here.",
        }),
    ),
  },
}

function accountAt(keyring: Keyring, resource: string, owner: string): Account {
  const { api = "", provider } = keyring
  const notConnected = () => {
    const url = pageOf(resource, connectPageOf(api, owner), false)
    return new ToolRefused({
      code: "not_connected",
      message: `Nothing was sent, because the person has not connected their account at ${provider.host}. Ask them to open ${url} and connect it. Then make the call again.`,
      details: { connect_url: url },
    })
  }
  return { credential: keyring.credentialOf({ resource, owner }, notConnected) }
}

/** The same callers, each with their own account at these APIs. */
export function withFurtherApis(
  authenticator: Authenticator,
  keyrings: ReadonlyArray<Keyring>,
  canSignIn: (caller: Caller) => boolean,
): Authenticator {
  const extended = Effect.fnUntraced(function* (caller: Caller) {
    const [{ resource }, { owner }] = [caller, yield* actorOf(caller)]
    const { "": only, ...named } = Object.fromEntries(
      keyrings.map((keyring) => [
        keyring.api ?? "",
        resource && canSignIn(caller) ? accountAt(keyring, resource, owner) : NO_PERSON,
      ]),
    )
    return { ...caller, ...only, atApis: { ...caller.atApis, ...named } }
  })
  // An authenticator gives the same caller for the same token, so this is done once for each.
  const extendedOnce = keptWith((caller: Caller) => Effect.runSync(Effect.cached(extended(caller))))

  return {
    ...authenticator,
    authenticate: (request, resource) =>
      Effect.flatMap(authenticator.authenticate(request, resource), (admitted) =>
        Effect.map(extendedOnce(admitted.caller), (caller) => ({ ...admitted, caller })),
      ),
  }
}
