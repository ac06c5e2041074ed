// Where an approval's page is, as the person's browser must ask for it.
import type { EdgeRequest } from "../EdgeRequest.ts"
import { withoutSlash } from "@countersign/oauth"
import { isHost } from "../origins.ts"
import type { Resource } from "../resource/ProtectedResource.ts"

/** Names the approval in the endpoint's own URL, for an application that hands over no other. */
export const APPROVAL_PARAMETER = "approval"

/** Stands where an approval's id would. */
export const INBOX = "inbox"

/** The page to which a provider sends the browser back. */
export const CALLBACK = "callback"

/** The same for the provider of a further API. A server's only API has the empty name. */
export const callbackOf = (api: string): string => `${CALLBACK}-${api || "api"}`

/** The page of a person's assistants and accounts. */
export const ACCOUNTS = "accounts"

/** In a page's query: sign in as someone else. */
export const AFRESH = "afresh"

export const isApprovalId = (text: string): boolean => /^[\da-f]{32,40}$/.test(text)

/** Below the endpoint, so that whatever routes to it can route to them. */
export const pagesAt = (endpoint = ""): string => `${withoutSlash(endpoint)}/approvals`

export function pageOf(endpoint: string, id: string, isInQuery: boolean): string {
  if (isInQuery) return `${endpoint}?${APPROVAL_PARAMETER}=${id}`
  return id === INBOX ? pagesAt(endpoint) : `${pagesAt(endpoint)}/${id}`
}

/**
 * The endpoint's URL as this request's sender knows it. Any proxy is believed, since the answer goes back only to
 * that sender and grants nothing.
 */
export function endpointOf(request: EdgeRequest, { url }: Resource, path: string = request.path): string {
  if (url) return url
  // The proxy nearest to the client writes first.
  const first = (header: string) => request.header(header)?.split(",", 1)[0]?.trim()
  const forwarded = (name: "proto" | "host") =>
    first(`x-forwarded-${name}`) ??
    new RegExp(`(?:^|;) *${name}="?([^";]+)`, "i").exec(first("forwarded") ?? "")?.[1]
  const [proto, host = ""] = [forwarded("proto"), forwarded("host")]
  const scheme = proto?.toLowerCase() === "https" ? "https" : request.scheme
  return new URL(`${scheme}://${isHost(host) ? host : request.host}${path}`).href
}
