import {
  type ApiRequest,
  type ApiResponse,
  type CredentialPlacement,
  type JsonObject,
  jsonReply,
  memberOf,
  type Reply,
  requestIdOf,
  stateAfter,
  valueOf,
} from "@countersign/core"
import type { Decoded } from "./decode.ts"
import { factsOf } from "./facts.ts"
import { isRateLimited } from "./rateLimit.ts"

/** What is known of an operation before it answers. */
export interface Expectations {
  readonly adviceOn401?: string | undefined
  /** The headers of each declared response, by its status or its range. */
  readonly declared: ReadonlyMap<string, ReadonlyArray<string>>
  /** What the operation asks of a caller that we do not send. */
  readonly unmetSecurity: string | undefined
  /** Set when a profile has chosen how the credential is sent. */
  readonly isProfiled?: boolean | undefined
  /** The fields of an error's body that are also put at the top of the result. */
  readonly problemFields?: ReadonlyArray<string> | undefined
}

function howSent({ in: place, name, as, prefix = "Bearer", orBasic }: CredentialPlacement): string {
  const forms = {
    bearer: " as a Bearer token",
    basic: " as Basic user:password",
    prefixed: `, after ${prefix} unless it has a prefix of its own`,
    raw: "",
  }
  const where = place === "query" ? `the query parameter ${name}` : `the ${place} ${name}`
  return `The credential was sent in ${where}${forms[as]}${orBasic && as !== "basic" ? " (a user:password goes as Basic)" : ""}.`
}

function hintFor(
  request: ApiRequest,
  response: ApiResponse,
  hasCredential: boolean,
  { unmetSecurity: unmet, isProfiled, adviceOn401 }: Expectations,
): string {
  const { status } = response
  if (status >= 300 && status < 400) return " The redirect was not followed."
  if (status === 415)
    return " If it wants a media type that its document does not give, name that in content_type, with unchecked: true."
  if (isRateLimited(response)) return " That is its rate limit: wait before the next call."
  if (status !== 401 && !(status === 403 && unmet)) return ""
  if (unmet && !request.credential) return ` ${unmet}`
  if (!hasCredential) return " No credential was sent, because none is set."
  if (request.foreign)
    return " No credential was sent, because this operation is on an origin that the operator has not listed."
  if (adviceOn401 && request.credential) return ` ${adviceOn401}`
  const remedy = isProfiled ? "" : " The auth setting changes that."
  return request.credential
    ? ` ${howSent(request.credential)}${remedy}${unmet ? ` ${unmet}` : ""}`
    : " No credential was sent, because the document asks for none here."
}

function emptyFacts({ method }: ApiRequest, { status, headers }: ApiResponse): JsonObject {
  const described = method === "HEAD" && {
    content_type: headers["content-type"],
    content_length: headers["content-length"],
    last_modified: headers["last-modified"],
  }
  return {
    status,
    message: status === 304 ? "Not modified." : "The call succeeded. The answer has no body.",
    ...described,
  }
}

/** An answer of the API as the model gets it, from a body that is masked already. It holds nothing of the request. */
export function replyOf(
  request: ApiRequest,
  response: ApiResponse,
  { body, undecodable }: Decoded,
  hasCredential: boolean,
  expected: Expectations,
  showsHeader: (name: string) => boolean,
): Reply {
  const { declared, problemFields = [] } = expected
  const { status, incomplete } = response
  const asDeclared = declared.get(String(status)) ?? declared.get(`${Math.floor(status / 100)}xx`)
  // Documents often say 200 where the API says 201.
  const headers =
    asDeclared ?? declared.get("default") ?? (status < 300 ? declared.get("200") : undefined) ?? []
  const facts = factsOf(response, headers.filter(showsHeader), undecodable)
  const isRead = request.kind === "read"
  if (isRead && asDeclared && status > 300 && status < 400 && facts?.location)
    return {
      body: { kind: "empty" },
      status,
      facts: { status, message: "The answer is at location, which was not fetched.", ...facts },
    }
  if (!(status === 304 || (isRead ? status < 300 : stateAfter(status) === "succeeded"))) {
    const problem = valueOf({ body })
    const lifted = problemFields.map((name) => [name, memberOf(problem, name)] as const)
    const error = {
      error: `The API answered ${status}.${hintFor(request, response, hasCredential, expected)}`,
      status,
      request_id: requestIdOf(response),
      ...Object.fromEntries(lifted.filter(([, value]) => value !== undefined)),
      body: problem ?? undefined,
    }
    return { ...jsonReply(error), status, facts, isError: true }
  }
  if (!incomplete)
    return {
      body,
      status,
      facts: body.kind === "empty" ? { ...emptyFacts(request, response), ...facts } : facts,
    }
  // A write that happened is no failure, however little of its answer came.
  if (!isRead)
    return {
      body,
      status,
      facts: {
        status,
        ...facts,
        message: "The write succeeded, but its answer did not arrive whole. Do not repeat it.",
      },
    }
  return {
    body,
    status,
    facts,
    isError: body.kind !== "json" && response.headers["content-type"]?.includes("event-stream") !== true,
  }
}
