import type { JsonObject } from "@countersign/core"
import { OAuthError, textOf, withoutSlash } from "@countersign/oauth"
import type { Issuer } from "./Issuer.ts"
import { expiryOf, InvalidToken, type Token } from "./Token.ts"

/** How long a revoked token may still work. */
const VERDICT_LIFETIME_MS = 30_000

/** The issuers that have accepted our client. */
const knowUs = new WeakSet<Issuer>()

/** RFC 7662. An opaque token does not say whose it is, and showing it to another issuer would give it away. */
export async function introspect(
  token: string,
  issuers: ReadonlyArray<Issuer>,
  why = "is not a JWT",
): Promise<Token> {
  const issuer = issuers.find(({ introspects = issuers.length === 1 }) => introspects)
  if (!issuer?.client || !(await issuer.oauth.metadata()).introspection_endpoint)
    throw new InvalidToken(`${why}, and this server is not set up to introspect it`)

  const claims = await issuer.oauth.introspect(token).catch((error: unknown): JsonObject => {
    // A 401 should mean our client, but Gitea also answers so for a token that it cannot read.
    if (error instanceof OAuthError && error.status === 401 && knowUs.has(issuer)) return { active: false }
    throw error
  })
  knowUs.add(issuer)
  if (claims.active !== true) throw new InvalidToken("is unknown, expired or revoked")
  if (withoutSlash(textOf(claims.iss) ?? issuer.url) !== withoutSlash(issuer.url))
    throw new InvalidToken("is from an issuer that this server does not trust")
  if (
    [claims.token_type, claims.token_use, claims.typ].some((kind) =>
      /^(refresh|id)/i.test(textOf(kind) ?? ""),
    )
  )
    throw new InvalidToken("is another kind of token")
  return { issuer, claims, until: Math.min(expiryOf(claims), Date.now() + VERDICT_LIFETIME_MS) }
}
