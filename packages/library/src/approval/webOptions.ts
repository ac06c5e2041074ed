import { InvalidSettings } from "@countersign/core"
import type { PageSignIn, TeamSignIn, WebOptions } from "@countersign/http"
import { isSecureUrl, signInProvider } from "@countersign/oauth"
import { fetchThrough } from "@countersign/openapi"
import { allRulesOf } from "../apis.ts"
import type { HandlerOptions } from "../http/options.ts"
import { approvalLifetimeOf } from "../runtime/storage.ts"

type Given = Pick<
  HandlerOptions,
  "confirmations" | "protectedResource" | "publicUrl" | "ca" | "proxy" | "rules" | "apis"
>

/** An approver is not at the caller's side, and may not look before the next day. */
const APPROVERS_LIFETIME_MS = 24 * 3_600_000

/** The application at the callers' own issuer. */
function approvalProviderOf({ confirmations, protectedResource, ca, proxy }: Given) {
  const client = confirmations?.approvalClient
  // A client belongs to one issuer, and its secret must not be shown to the others.
  const issuer = protectedResource?.issuers?.[0]
  if (!client || issuer === undefined) return undefined
  if (!isSecureUrl(issuer))
    throw new InvalidSettings({ message: "The approval page needs an issuer on https, or http on loopback." })
  const application = { provider: issuer, clientId: client.id, clientSecret: client.secret }
  return { issuer, provider: signInProvider(application, { fetch: fetchThrough({ ca, proxy }) }) }
}

function signInOf(options: Given, team: TeamSignIn | undefined): PageSignIn | undefined {
  const { confirmations, protectedResource } = options
  const at = team ? { issuer: team.options.provider, provider: team.provider } : approvalProviderOf(options)
  if (!at) return undefined
  const tenantClaim = confirmations?.approvalClient?.tenantClaim
  const approvers = allRulesOf(options).flatMap((rule) => (rule.approvers ? [rule.approvers] : []))
  if (approvers.length > 0 && protectedResource && "servedHosts" in protectedResource && !tenantClaim)
    throw new InvalidSettings({
      message:
        "With a host for each tenant, approvers need --tenant-claim (confirmations.approvalClient.tenantClaim), or one tenant's people could approve another's calls.",
    })
  return { ...at, tenantClaim, approvers, claims: [...approvers, team?.allow ?? {}].flatMap(Object.keys) }
}

function publicUrlOf({ publicUrl, protectedResource }: Given): string | undefined {
  if (publicUrl === undefined) return undefined
  if (protectedResource)
    throw new InvalidSettings({
      message: "A protected resource already has its URL, so leave out --public-url (publicUrl).",
    })
  const url = URL.parse(publicUrl)
  if (url && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname) return url.href
  throw new InvalidSettings({
    message:
      "--public-url (publicUrl) must be the endpoint's http or https URL, with no query, such as https://mcp.example.com/mcp.",
  })
}

/** Where the approval pages are, and how people sign in there. Throws `InvalidSettings`. */
export const webOptionsOf = (options: Given, anyPath: boolean, team?: TeamSignIn): WebOptions => ({
  signIn: signInOf(options, team),
  publicUrl: publicUrlOf(options),
  lifetimeMs: approvalLifetimeOf(options.confirmations),
  approversLifetimeMs: Math.round(options.confirmations?.approvalTimeoutMs ?? APPROVERS_LIFETIME_MS),
  anyPath,
})
