import { type Credential, messageOf, ToolRefused } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { Kept } from "./Kept.ts"
import { expiryOf, type Token } from "./Token.ts"

/** What to ask the issuer for: the API, by whichever of these names it knows it. */
export interface ExchangeTarget {
  readonly resource?: string | undefined
  readonly audience?: string | undefined
  readonly scope?: string | undefined
}

interface Exchanged {
  readonly secret: Redacted.Redacted
  readonly until: number
}

const DEFAULT_LIFETIME_SECONDS = 300
/** A token must still be good when it gets to the API. */
const MARGIN_MS = 10_000

async function exchange(
  subject: string,
  { issuer, claims }: Token,
  target: ExchangeTarget,
): Promise<Exchanged> {
  const wanted = { ...target, scopes: target.scope ? [target.scope] : [] }
  const { accessToken: secret, expiresInSeconds } = await issuer.oauth.exchange(subject, wanted)
  if (secret === subject)
    throw new Error("the issuer gave back the caller's own token, which is never passed on")
  const lifetime = (expiresInSeconds || DEFAULT_LIFETIME_SECONDS) * 1000
  const until = Date.now() + lifetime - Math.min(MARGIN_MS, lifetime / 10)
  return { secret: Redacted.make(secret), until: Math.min(until, expiryOf(claims)) }
}

/**
 * RFC 8693. What is kept belongs to one token of the caller's, named by `key`, so that a token with fewer scopes never
 * gets what one with more was given.
 */
export function tokenExchange(
  target: ExchangeTarget,
): (key: string, subject: string, token: Token) => Credential {
  const kept = new Kept<Exchanged>()
  return (key, subject, token) => ({
    get: Effect.suspend(() => {
      const known = kept.get(key)
      if (known) return Effect.succeed(known.secret)
      return Effect.tryPromise({
        try: async () => (await kept.load(key, () => exchange(subject, token, target))).secret,
        catch: (error) =>
          new ToolRefused({
            code: "token_exchange_failed",
            message: `Nothing was sent, because the caller's token could not be exchanged for one to the API: ${messageOf(error)}.`,
          }),
      })
    }),
    rejected(secret) {
      if (kept.get(key)?.secret === secret) kept.forget(key)
    },
  })
}
