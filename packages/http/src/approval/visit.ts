import type { Decided, Desk, LedgerUnavailable } from "@countersign/core"
import type { HttpAnswer } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import { fingerprint } from "../auth/Authenticator.ts"
import type { EdgeRequest } from "../EdgeRequest.ts"
import { readBody } from "../readBody.ts"
import { approvalPage, CLOSED, decidedPage, notice, REASON_LENGTH } from "./pages.ts"

const FORM_BYTES = 16 * 1024

/** Someone who has been found to be the person of this approval. */
export interface Visitor {
  readonly id: string
  readonly name: string
  /** Where our page is, and so where a form must come from. */
  readonly origin: string
  /** What only a page shown to this visitor holds. */
  readonly csrf: string
}

export const NOT_TAKEN = notice(
  403,
  "Your answer was not taken",
  "It did not come from the approval page in this browser, so nothing has changed. Open the page again.",
)

export const STORE_DOWN = notice(
  503,
  "Approvals are unavailable",
  "The server cannot reach its database. Load this page again in a moment.",
)

/** Compares digests, so that the time taken says nothing of the secret. */
export const isSecret = (given: string | null, secret: string): boolean =>
  given !== null && fingerprint(given) === fingerprint(secret)

export const queryOf = ({ target, path }: EdgeRequest): URLSearchParams =>
  new URLSearchParams(target.slice(path.length))

const decisionIn = Effect.fnUntraced(function* (request: EdgeRequest, { name: by, origin, csrf }: Visitor) {
  if (request.header("origin") !== origin) return undefined
  const body = yield* Effect.orElseSucceed(readBody(request, FORM_BYTES), () => undefined)
  const form = new URLSearchParams(new TextDecoder().decode(body))
  if (!isSecret(form.get("csrf"), csrf)) return undefined
  const reason = form.get("reason")?.replace(/\s+/g, " ").trim().slice(0, REASON_LENGTH) || undefined
  const choices = new Map<string | null, Decided>([
    ["approve", { kind: "approved", by }],
    ["decline", { kind: "declined", by, reason }],
  ])
  return choices.get(form.get("decision"))
})

/** The page itself, however its visitor came to be known. Only a POST changes anything. */
export const visit = Effect.fnUntraced(function* (
  desk: Desk["Service"],
  request: EdgeRequest,
  visitor: Visitor,
): Effect.fn.Return<HttpAnswer, LedgerUnavailable> {
  let standing = yield* desk.read(visitor.id)
  if (request.method === "POST" && standing.filed) {
    const decided = yield* decisionIn(request, visitor)
    if (!decided) return yield* NOT_TAKEN
    yield* desk.decide(standing.filed, decided)
    standing = yield* desk.read(visitor.id)
  }
  const { decision, filed } = standing
  if (decision.kind === "approved" || decision.kind === "declined") return yield* decidedPage(decision)
  return yield* decision.kind === "pending" && filed
    ? approvalPage(filed, decision.msLeft, visitor.csrf)
    : CLOSED
})
