// What a provider says now of a link: newer tokens, the person's claims, or that it is over.
import { claimsLacked, type JsonObject } from "@countersign/core"
import { OAuthError, type Tokens } from "@countersign/oauth"
import type { Site } from "./AccountOptions.ts"
import { hasExpired, hasStaleClaims, type Held, heldOf, isAllowed, type Link, nextCheck } from "./links.ts"

type Next = Omit<Held, "version">

/** What to hold from now on, or else why the link ends. It rejects if the provider could not say. */
export type Word = Next | string

const ENDED = "the provider has ended it"

/** A refresh may bring no ID token, or one without the claims that matter, so the provider is then asked. */
async function claimsFor({ provider, allow = {} }: Site, { accessToken, claims }: Tokens) {
  if (claims && claimsLacked([allow], claims).length === 0) return claims
  const said = await provider.personOf(accessToken).catch(() => undefined)
  if (said) return { ...claims, ...said }
  return isAllowed({ allow }, claims) ? claims : undefined
}

async function tokensNow(site: Site, { held, api }: Link): Promise<Word> {
  const { provider } = site
  const { accessToken, refreshToken, validUntil, vouched } = held
  const vouchedBy = (claims: JsonObject | undefined) =>
    vouched && claims && claims.sub === vouched.claims.sub ? { claims, at: Date.now() } : vouched

  if (refreshToken) {
    const tokens = await provider.oauth.refresh(refreshToken)
    const claims = vouched && (await claimsFor(site, tokens))
    return heldOf({ ...tokens, refreshToken: tokens.refreshToken ?? refreshToken }, vouchedBy(claims))
  }
  // A token that no API gets does not end a sign-in by expiring.
  if (hasExpired(held))
    return api === undefined
      ? { accessToken, validUntil, vouched, renewAt: nextCheck() }
      : "its token expired"
  // `userinfo` may refuse a good token that is meant for the API, so only "who am I" can end a link.
  const claims = await (provider.asksWhoAmI
    ? provider.personOf(accessToken)
    : vouched && claimsFor(site, { accessToken }))
  return { accessToken, validUntil, vouched: vouchedBy(claims), renewAt: nextCheck(validUntil) }
}

export async function askProvider(site: Site, link: Link): Promise<Word> {
  const next = await tokensNow(site, link).catch((error: unknown) => {
    const isOver =
      error instanceof OAuthError &&
      (link.held.refreshToken ? error.code === "invalid_grant" : error.status === 401)
    if (isOver) return ENDED
    throw error
  })
  if (typeof next === "string" || !site.allow) return next
  if (!isAllowed(site, next.vouched?.claims)) return "they no longer have a claim that is allowed"
  return hasStaleClaims(next) ? "the provider does not repeat their claims" : next
}
