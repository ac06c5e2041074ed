import { type JsonObject, keptWith } from "@countersign/core"
import { listOf, OAuthError, textOf, withoutSlash } from "@countersign/oauth"
import type { JWTVerifyGetKey, JWTVerifyResult } from "jose"
import * as errors from "jose/errors"
import { createLocalJWKSet } from "jose/jwks/local"
import { createRemoteJWKSet, customFetch } from "jose/jwks/remote"
import { decodeJwt } from "jose/jwt/decode"
import { jwtVerify } from "jose/jwt/verify"
import { introspect } from "./introspect.ts"
import type { Issuer } from "./Issuer.ts"
import { expiryOf, InvalidToken, type Token } from "./Token.ts"

/** None is symmetric, so a public key can never be taken for a secret. */
const ALGORITHMS = ["RS", "PS", "ES"]
  .flatMap((family) => [256, 384, 512].map((bits) => family + bits))
  .concat("EdDSA", "Ed25519")

/** Made-up key ids make us read the keys again at most this often. */
const KEYS_COOLDOWN_MS = 1000
/** With the ten minutes for which keys are kept, this bounds how long a withdrawn key still works. */
const VERDICT_LIFETIME_MS = 300_000
/** A token that was issued a moment ago on a clock that is ahead of ours. Expiry gets no such slack. */
const SKEW_SECONDS = 30

const keysOf = keptWith((issuer: Issuer): JWTVerifyGetKey => {
  const { jwks } = issuer
  if (typeof jwks === "object") return createLocalJWKSet({ keys: [...jwks.keys] })
  return createRemoteJWKSet(new URL("jwks:discovered"), {
    cooldownDuration: KEYS_COOLDOWN_MS,
    async [customFetch]() {
      const url = jwks ?? textOf((await issuer.oauth.metadata()).jwks_uri)
      const reply = url === undefined ? undefined : await issuer.oauth.send(url)
      if (reply?.status === 200 && Array.isArray(reply.body?.keys)) return Response.json(reply.body)
      throw new OAuthError(`The issuer ${issuer.url} did not give its keys`)
    },
  })
})

/** Few issuers mark access tokens as RFC 9068 asks, so the others are told from ID tokens by their claims. */
function isAccessToken(type: string | undefined, claims: JsonObject): boolean {
  const kind = type?.toLowerCase().replace(/^application\//, "") ?? "jwt"
  if (kind === "at+jwt") return true
  if (kind !== "jwt") return false
  const declared = textOf(claims.token_use ?? claims.typ)?.toLowerCase()
  if (declared) return declared === "access" || declared === "bearer"
  if (["nonce", "at_hash", "c_hash", "events"].some((claim) => claim in claims)) return false
  return "scope" in claims || "scp" in claims || !listOf(claims.aud).includes(textOf(claims.azp) ?? "")
}

function faultOf(error: unknown): Error {
  if (error instanceof OAuthError || error instanceof InvalidToken) return error
  if (error instanceof errors.JWTExpired) return new InvalidToken("has expired")
  if (error instanceof errors.JWTClaimValidationFailed)
    return new InvalidToken(`has no valid ${error.claim} claim`)
  return new InvalidToken("is not validly signed by its issuer")
}

const RULES = { algorithms: ALGORITHMS, requiredClaims: ["exp"], clockTolerance: SKEW_SECONDS }

/** During a rotation, a token that names no key could be from any of several. */
async function checkSignature(token: string, issuer: Issuer): Promise<JWTVerifyResult> {
  try {
    return await jwtVerify(token, keysOf(issuer), RULES)
  } catch (error) {
    if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error
    const attempts = []
    for await (const key of error) attempts.push(() => jwtVerify(token, key, RULES))
    return Promise.any(attempts.map((attempt) => attempt()))
  }
}

export async function verifyJwt(token: string, issuers: ReadonlyArray<Issuer>): Promise<Token> {
  try {
    const { iss } = decodeJwt(token)
    // Gitea's tokens name no issuer, so they say no more than an opaque one.
    if (!iss) return introspect(token, issuers, "names no issuer (iss)")
    const claimed = withoutSlash(iss)
    const issuer = issuers.find(({ url }) => withoutSlash(url) === claimed)
    if (!issuer) throw new InvalidToken("is from an issuer that this server does not trust")
    const { payload, protectedHeader } = await checkSignature(token, issuer)
    const claims = payload as JsonObject
    if (!isAccessToken(protectedHeader.typ, claims)) throw new InvalidToken("is another kind of token")
    return { issuer, claims, until: Math.min(expiryOf(claims), Date.now() + VERDICT_LIFETIME_MS) }
  } catch (error) {
    throw faultOf(error)
  }
}
