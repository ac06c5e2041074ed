import {
  accountAt,
  type ApiRequest,
  type CallContext,
  inSlices,
  JsonTooLarge,
  type NoAnswer,
  type Reply,
  type Steps,
  ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { type Exchanged, following, movedTo } from "../client/redirects.ts"
import { decodeBody, type Decoded } from "../model/answer/decode.ts"
import { maskedAnswer, showsHeader } from "../model/answer/masks.ts"
import { type Expectations, replyOf } from "../model/answer/reply.ts"
import { hintsFor } from "../model/answer/secrets.ts"
import type { Operation } from "../model/Operation.ts"
import { declaredResponses } from "../model/responses.ts"
import { unmetSecurityOf } from "../model/security.ts"
import type { Api } from "./Api.ts"

interface Received extends Exchanged {
  readonly decoded: Decoded
}

export interface Sender {
  /** The same request at another URL, if that is on one of the API's own origins. */
  readonly redirect: (request: ApiRequest, url: URL) => ApiRequest | undefined
  readonly exchange: (context: CallContext, request: ApiRequest) => Effect.Effect<Received, ToolRefused>
  readonly reply: (context: CallContext, received: Received) => Reply
  readonly call: (context: CallContext, request: ApiRequest) => Effect.Effect<Reply, ToolRefused>
}

const asRefusal = (error: NoAnswer | ToolRefused): ToolRefused =>
  error._tag === "NoAnswer" ? new ToolRefused({ code: "no_answer", message: error.message }) : error

function* received({ request, response }: Exchanged): Steps<Received> {
  try {
    return { request, response, decoded: yield* decodeBody(response, request) }
  } catch (error) {
    if (!(error instanceof JsonTooLarge)) throw error
    const incomplete = `The answer ${error.message}, which is over the limit. Ask for less of it.`
    return { request, response: { ...response, incomplete }, decoded: { body: { kind: "empty" } } }
  }
}

/** A redirect elsewhere is reported and not followed, since it could aim us at a host that only we can reach. */
export function senderFor(api: Api, operation: Operation): Sender {
  const { document, filled, isProfiled, problemFields } = api
  const upstream = api.upstream()
  const expected: Expectations = {
    declared: declaredResponses(document, operation),
    unmetSecurity: isProfiled
      ? undefined
      : unmetSecurityOf(document, operation.security, api.placementOf(operation), filled),
    isProfiled,
    problemFields,
  }
  const hints = hintsFor(document, operation)
  function* masked(context: CallContext, exchanged: Exchanged): Steps<Received> {
    const answer = yield* received(exchanged)
    const decoded = yield* maskedAnswer(answer, context, hints)
    return decoded === answer.decoded ? answer : { ...answer, decoded }
  }
  const redirect: Sender["redirect"] = (request, url) =>
    url.origin === request.origin || upstream.origins.includes(url.origin) ? movedTo(request, url) : undefined
  const exchange: Sender["exchange"] = (context, request) =>
    Effect.matchEffect(
      following((next) => context.send(next, upstream), request, redirect),
      {
        onFailure: (error) => Effect.fail(asRefusal(error)),
        onSuccess: (exchanged) => inSlices(() => masked(context, exchanged)),
      },
    )
  const reply: Sender["reply"] = (context, answer) => {
    const { credential, fetch } = accountAt(context.caller, upstream.name)
    const hasCredential = (credential ?? fetch) !== undefined
    const shows = (header: string) => showsHeader(answer, context, header)
    const known =
      answer.response.status === 401 ? { ...expected, adviceOn401: credential?.adviceOn401 } : expected
    return replyOf(answer.request, answer.response, answer.decoded, hasCredential, known, shows)
  }
  return {
    redirect,
    exchange,
    reply,
    call: (context, request) =>
      Effect.map(exchange(context, request), (exchanged) => reply(context, exchanged)),
  }
}
