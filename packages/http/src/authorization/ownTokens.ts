// Who a token of ours stands for. It holds only while its grant does, and the link that the grant was made on.
import { type Caller, identityOf, type Stored, ToolRefused } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { LRUCache } from "lru-cache"
import type { TeamSignIn } from "../accounts/AccountOptions.ts"
import { type Keyring, TRUSTED_MS } from "../accounts/Keyring.ts"
import { hasStaleClaims, type Link } from "../accounts/links.ts"
import { type Admitted, type Authenticator, bearerOf, fingerprint, NO_BEARER } from "../auth/Authenticator.ts"
import { type Refusal, unavailable } from "../Refusal.ts"
import { stored } from "./assistants.ts"
import type { OwnProvider } from "./provider.ts"

const CAPACITY = 10_000
const OPAQUE = /^[\w-]{43}$/
/** Tokens that we have not seen may be made up, and must leave the database's connections to the others. */
const STRANGERS_AT_ONCE = 2

const NOT_VALID: Refusal = {
  status: 401,
  message: "The access token is unknown, has expired or was revoked. Sign in again.",
  oauth: { error: "invalid_token" },
}

const NOT_CONFIRMED = unavailable(
  "The sign-in provider has not confirmed that you may still use this server.",
)

const signedOut = () =>
  new ToolRefused({
    code: "not_connected",
    message:
      "Nothing was sent, because the person's sign-in has ended. They must sign in to this server again.",
  })

interface Verdict {
  readonly admitted: Admitted
  readonly link: Link
  /** When to ask the ledger again. */
  until: number
}

export interface OwnTokens extends Authenticator {
  /** Makes this replica ask the ledger again about every token. */
  readonly doubtAll: () => void
}

export interface OwnTokenParts {
  readonly team: TeamSignIn
  readonly issuer: string
  readonly keyring: Keyring
  readonly provider: OwnProvider
  readonly linkOf: (accountId: string) => Stored<Link | undefined>
}

export function ownTokens({ team, issuer, keyring, provider, linkOf }: OwnTokenParts): OwnTokens {
  const { resource, api, services } = team
  const { AccessToken, Grant } = provider.models
  const verdicts = new LRUCache<string, Verdict>({ max: CAPACITY })
  const strangers = Semaphore.makeUnsafe(STRANGERS_AT_ONCE)

  function admittedAs(link: Link, clientId: string | undefined): Admitted {
    const { subject, name, owner } = link
    const own = { credential: keyring.credentialOf({ resource, owner }, signedOut) }
    const caller: Caller = {
      label: name,
      identity: identityOf(subject, [issuer, subject, clientId, undefined, resource]),
      person: { issuer, subject },
      principal: { issuer, subject, name },
      resource,
      ...(api === "" && own),
      atApis: { ...services, ...(api && { [api]: own }) },
    }
    // Anyone can register more clients, so the limits are the person's.
    return { caller, account: owner, oauth: true }
  }

  const verify = Effect.fnUntraced(function* (key: string, bearer: string) {
    const token = yield* stored(() => AccessToken.find(bearer))
    const grant = token?.isValid && (yield* stored(() => Grant.find(token.grantId)))
    const link = grant && (yield* linkOf(token.accountId))
    if (!link) return void verdicts.delete(key)
    const admitted = verdicts.get(key)?.admitted ?? admittedAs(link, token.clientId)
    const verdict = { admitted, link, until: Math.min(Date.now() + TRUSTED_MS, (token.exp ?? 0) * 1000) }
    verdicts.set(key, verdict)
    return verdict
  })

  function verdictOn(bearer: string): Stored<Verdict | undefined> {
    const key = fingerprint(bearer)
    const known = verdicts.get(key)
    if (known) return Date.now() < known.until ? Effect.succeed(known) : verify(key, bearer)
    return OPAQUE.test(bearer) ? strangers.withPermit(verify(key, bearer)) : Effect.undefined
  }

  /** The provider's token is renewed here, since only a 401 makes an assistant ask for a new sign-in. */
  const holderOf = Effect.fnUntraced(
    function* (bearer: string) {
      const verdict = yield* verdictOn(bearer)
      const link = verdict && (yield* keyring.current(verdict.link))
      if (!link) return yield* Effect.fail(NOT_VALID)
      return hasStaleClaims(link.held) ? yield* Effect.fail(NOT_CONFIRMED) : verdict.admitted
    },
    Effect.mapError((error) =>
      "status" in error ? error : unavailable("The token could not be checked. Try again shortly.", error),
    ),
  )

  return {
    doubtAll: () => verdicts.forEach((verdict) => (verdict.until = 0)),
    authenticate(request) {
      const bearer = bearerOf(request)
      return bearer === undefined ? Effect.fail(NO_BEARER) : holderOf(bearer)
    },
  }
}
