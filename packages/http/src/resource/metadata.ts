import { keptWith, type Toolset } from "@countersign/core"
import { type HttpAnswer, jsonAnswer } from "@countersign/mcp"
import type { Refusal } from "../Refusal.ts"
import type { Publication, Resource } from "./ProtectedResource.ts"

/** RFC 6749's scope characters. A permission comes from a document, and must not break out of a header. */
const SCOPE = /^[\x21\x23-\x5b\x5d-\x7e]+$/

const advertised = (scopes: Iterable<string>): Array<string> =>
  [...new Set(scopes)].filter((scope) => SCOPE.test(scope) && scope !== "offline_access")

const scopesOf = keptWith(({ tools }: Toolset) =>
  advertised(tools.flatMap((tool) => tool.permissions.flat(2))),
)

export function metadataAnswer(
  resource: Resource,
  published: Publication,
  toolset: Toolset | undefined,
): HttpAnswer {
  const scopes = advertised([
    ...(published.scopes ?? []),
    ...(toolset && !published.isComplete ? scopesOf(toolset) : []),
  ])
  return jsonAnswer(200, {
    resource: resource.url,
    authorization_servers: published.issuers,
    scopes_supported: scopes.length > 0 ? scopes : undefined,
    bearer_methods_supported: ["header"],
  })
}

/** The `WWW-Authenticate` value for a refusal, if it gets one. */
export function challengeFor(
  { status, oauth }: Refusal,
  { metadataUrl }: Resource,
  firstScopes: ReadonlyArray<string> = [],
): string | undefined {
  if (status !== 401 && !oauth) return undefined
  const scope = advertised(oauth?.error === "insufficient_scope" ? oauth.scopes : firstScopes).join(" ")
  const parameters = Object.entries({ error: oauth?.error, scope, resource_metadata: metadataUrl })
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}="${value}"`)
  return `Bearer ${parameters.join(", ")}`.trimEnd()
}
