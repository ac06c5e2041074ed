import type { SignInSite } from "@countersign/library"
import { OAuthError } from "@countersign/oauth"
import { describeSite } from "../settings/signInOptions.ts"
import { type Finding, ok, problem } from "./Finding.ts"

/** How providers, and GitHub, refuse an application's id or secret. */
const WRONG_CLIENT = new Set(["invalid_client", "incorrect_client_credentials"])

export async function checkSignIn(site: SignInSite): Promise<Finding> {
  const { host, oauth } = site.provider
  const metadata = await oauth.metadata()
  if (!metadata.authorization_endpoint) return problem(`${host} names no page on which to sign in.`)
  if (site.needsIdTokens && !metadata.jwks_uri)
    return problem(
      `${host} gives no ID tokens. Give --sign-in-who-am-i, a URL that answers a token with its person.`,
    )
  // A provider looks at the application before it looks at the token.
  const refusal = await oauth.refresh("countersign-doctor").catch((error: unknown) => error)
  if (!(refusal instanceof OAuthError) || refusal.code === "invalid_grant") return ok(describeSite(site))
  if (WRONG_CLIENT.has(refusal.code ?? "") || refusal.status === 401)
    return problem(`${host} refuses the application's id or secret: ${refusal.message}.`)
  return refusal.code
    ? ok(describeSite(site))
    : problem(`${host} did not answer for its tokens: ${refusal.message}.`)
}
