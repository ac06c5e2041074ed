// Who of those that sign in at a team's provider is let in, and what each sign-in does to a link that they have.
import { claimsLacked, type Ledger, Observers, type Stored, visible } from "@countersign/core"
import { scopesToStaySignedIn } from "@countersign/oauth"
import * as Effect from "effect/Effect"
import type { Returned } from "../approval/sessions.ts"
import type { TeamSignIn } from "./AccountOptions.ts"
import type { Keyring } from "./Keyring.ts"
import { endLink, heldAt, isAllowed } from "./links.ts"

/** Gives what to tell someone who is not let in. */
export type Admit = (returned: Returned) => Stored<string | undefined>

export const makeAdmit = Effect.fnUntraced(function* (
  team: TeamSignIn,
  keyring: Keyring,
): Effect.fn.Return<Admit, never, Ledger> {
  const [observers, services] = [yield* Observers, yield* Effect.context<Ledger>()]
  const { resource, allow, provider } = team
  // Elsewhere a page's sign-in does not ask to stay signed in, so its tokens are worse than those that we hold.
  const givesLastingTokens = Effect.promise(() =>
    provider.oauth.metadata().then(
      (metadata) => scopesToStaySignedIn(metadata).length === 0,
      () => false,
    ),
  )

  return Effect.fnUntraced(function* ({ signedIn: { name, owners }, tokens }) {
    const link = yield* keyring.links.find({ resource, owner: owners[0] ?? "" })
    const isLetIn = isAllowed(team, tokens.claims)
    // Gitea can be set to end a person's refresh token whenever it gives them another.
    if (link && isLetIn && tokens.refreshToken && (yield* givesLastingTokens))
      yield* keyring.links.keep(
        { resource, owner: link.owner },
        { name, subject: link.subject },
        heldAt(team, tokens),
      )
    if (link && !isLetIn) yield* Effect.provideContext(endLink(link), services)
    if (link) keyring.forget(link)
    if (isLetIn) return undefined

    const lacked = claimsLacked([allow ?? {}], tokens.claims ?? {})
    const hint = lacked.length > 0 ? ` ${provider.host} gave no claim ${lacked.join(" or ")} at all.` : ""
    observers.onNotice(`${name} has none of the claims that are allowed to sign in.${hint}`)
    return `This server is not open to ${visible(name)}. Ask whoever runs it.`
  })
})
