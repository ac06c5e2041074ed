import { errorAnswer, type HttpAnswer, TRANSPORT_ERROR } from "@countersign/mcp"

/** A request that is turned away. It is no `Error`, because a flood of them must cost little. */
export interface Refusal {
  readonly status: 400 | 401 | 403 | 404 | 405 | 413 | 429 | 503
  /** The caller reads it. */
  readonly message: string
  readonly retryAfterSeconds?: number | undefined
  /** What an OAuth client is told. Absent when signing in again would not help. */
  readonly oauth?:
    | { readonly error: "invalid_token" }
    | { readonly error: "insufficient_scope"; readonly scopes: ReadonlyArray<string> }
    | undefined
  /** For the observers only. */
  readonly cause?: unknown
}

export const unavailable = (message: string, cause?: unknown): Refusal => ({ status: 503, message, cause })

export function refusalAnswer(
  { status, message, retryAfterSeconds = 1 }: Refusal,
  challenge?: string,
): HttpAnswer {
  const headers: Record<string, string> = {}
  if (status === 429 || status === 503) headers["retry-after"] = String(Math.ceil(retryAfterSeconds))
  if (status === 405) headers.allow = "POST"
  if (challenge) headers["www-authenticate"] = challenge
  return { ...errorAnswer(status, { code: TRANSPORT_ERROR, message }, headers), reason: message }
}
