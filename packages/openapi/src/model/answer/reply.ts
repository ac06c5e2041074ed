import {
  type ApiRequest,
  type ApiResponse,
  type Body,
  type CredentialPlacement,
  type JsonObject,
  jsonReply,
  type Reply,
  requestIdOf,
  stateAfter,
  valueOf,
} from "@countersign/core"
import { decodeBody } from "./decode.ts"
import { factsOf } from "./facts.ts"

export const REDACTED = "[redacted]"

export type Redact = (body: Body) => Body

function howSent({ in: place, name, as, orBasic }: CredentialPlacement): string {
  const forms = {
    bearer: " as a Bearer token",
    basic: " as Basic user:password",
    prefixed: ", after Bearer unless it has a prefix of its own",
    raw: "",
  }
  const where = place === "query" ? `the query parameter ${name}` : `the ${place} ${name}`
  return `The credential was sent in ${where}${forms[as]}${orBasic && as !== "basic" ? " (a user:password goes as Basic)" : ""}. The auth setting changes that.`
}

function hintFor(request: ApiRequest, status: number, hasCredential: boolean): string {
  if (status >= 300 && status < 400) return " The redirect was not followed."
  if (status !== 401) return ""
  if (!hasCredential) return " No credential was sent, because none is set."
  if (request.foreign)
    return " No credential was sent, because this operation is on an origin that the operator has not listed."
  return request.credential
    ? ` ${howSent(request.credential)}`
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

/** An answer of the API as the model gets it. It holds nothing of the request. */
export function replyOf(
  request: ApiRequest,
  response: ApiResponse,
  hasCredential: boolean,
  redact?: Redact,
): Reply {
  const { status, incomplete } = response
  const { body: decoded, undecodable } = decodeBody(response, request.path.split("?", 1).join())
  // Half of a file is a damaged file.
  const whole: Body = incomplete && decoded.kind === "binary" ? { kind: "empty" } : decoded
  const body = redact ? redact(whole) : whole
  const facts = factsOf(response, undecodable)
  const isRead = request.kind === "read"
  if (!(status === 304 || (isRead ? status < 300 : stateAfter(status) === "succeeded"))) {
    const error = {
      error: `The API answered ${status}.${hintFor(request, status, hasCredential)}`,
      status,
      request_id: requestIdOf(response),
      body: valueOf({ body }) ?? undefined,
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
