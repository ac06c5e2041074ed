// Where our own authorization server is, given the resource's URL.
import { withoutSlash } from "@countersign/oauth"

/** Our tokens have this one scope, since the API decides what a person may do. */
export const OWN_SCOPE = "mcp"

/** What the resource is directly below. That is the origin for most, where every client looks. */
export const issuerOf = (resource: string): string => withoutSlash(new URL(".", withoutSlash(resource)).href)

/** As RFC 8414 places it. */
export const metadataPathOf = (resource: string): string =>
  `/.well-known/oauth-authorization-server${withoutSlash(new URL(issuerOf(resource)).pathname)}`

/** Below the endpoint, so that whatever routes to it can route to them. */
export const oauthPathAt = (endpointPath: string): string => `${withoutSlash(endpointPath)}/oauth`

/** Behind a proxy that rewrites paths, the resource's path is not the endpoint's. */
export const ownPathsOf = (resource: string, endpointPath: string): Array<string> => [
  metadataPathOf(resource),
  oauthPathAt(endpointPath),
  oauthPathAt(new URL(resource).pathname),
]
