import { type ApiResponse, type Json, type JsonObject, memberOf } from "@countersign/core"
import { askedWaitOf, isRateLimited } from "./rateLimit.ts"

/** A signed link to a download may be this long. */
const MAX_FACT = 8000

const FACTS = new Map([
  ["etag", "etag"],
  ["location", "location"],
  ["operation-location", "operation_location"],
  ["x-total-count", "total_count"],
  ["x-total", "total_count"],
  ["content-range", "content_range"],
  ["warning", "warning"],
  ["retry-after", "retry_after"],
  ["deprecation", "deprecation"],
  ["sunset", "sunset"],
])
const ACCEPTED = { status: 202, message: "The API accepted the call, and may not have finished it yet." }
const SCRUBBED =
  "The answer held the text of a credential. That was replaced, so it is not the API's own data."
const PAGING_HEADER = /cursor|next-?(page|token|link)|continuation/

/** Declared or not, these tell a model nothing, or hold a session. */
const UNTOLD =
  /^(content-(type|length|encoding)|transfer-encoding|connection|date|server|vary|link|set-cookie|authorization|access-control-.*)$/

/** The target of `rel="next"` in an RFC 8288 `Link` header. */
export function nextLinkOf({ headers }: ApiResponse): string | undefined {
  for (const [, target, parameters = ""] of headers.link?.matchAll(/<([^<>]*)>([^<]*)/g) ?? []) {
    const [, quoted, bare] = /;\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))/i.exec(parameters) ?? []
    if ((quoted ?? bare)?.toLowerCase().split(/\s+/).includes("next")) return target
  }
  return undefined
}

/** What the model needs beside the body, if anything. */
export function factsOf(
  response: ApiResponse,
  declaredHeaders: ReadonlyArray<string>,
  undecodable: string | undefined,
): JsonObject | undefined {
  let facts: Record<string, Json> | undefined = response.status === 202 ? { ...ACCEPTED } : undefined
  for (const header in response.headers) {
    const name = FACTS.get(header) ?? (PAGING_HEADER.test(header) ? header : undefined)
    const value = response.headers[header]
    if (name && value)
      (facts ??= {})[name] =
        name === "total_count" && /^\d{1,15}$/.test(value) ? Number(value) : value.slice(0, MAX_FACT)
  }
  const own: Array<[string, string]> = []
  for (const name of declaredHeaders) {
    const value = memberOf(response.headers, name)
    if (typeof value === "string" && !FACTS.has(name) && !PAGING_HEADER.test(name) && !UNTOLD.test(name))
      own.push([name, value.slice(0, MAX_FACT)])
  }
  if (own.length > 0) (facts ??= {}).headers = Object.fromEntries(own)
  const wait = isRateLimited(response) && !response.headers["retry-after"] ? askedWaitOf(response) : undefined
  if (wait !== undefined) (facts ??= {}).retry_after = String(Math.ceil(wait / 1000))
  const next = nextLinkOf(response)
  if (next) (facts ??= {}).next_page = next.slice(0, MAX_FACT)
  if (response.incomplete) (facts ??= {}).incomplete = response.incomplete
  if (response.scrubbed) (facts ??= {}).redacted = SCRUBBED
  if (undecodable) (facts ??= {}).undecodable = undecodable
  return facts
}
