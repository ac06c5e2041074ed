import type { Caller, Pipeline, Share } from "@countersign/core"
import { type Exchange, type HttpAnswer, messageCount, parseBody } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import { type Admitted, type Authenticator, lackingScopes } from "./auth/Authenticator.ts"
import { mayLeaveRow } from "./auth/mayLeaveRow.ts"
import { type KeyTrial, makeStandings } from "./auth/Standing.ts"
import type { EdgeRequest } from "./EdgeRequest.ts"
import { readBody } from "./readBody.ts"
import { type Refusal, unavailable } from "./Refusal.ts"
import type { Resource } from "./resource/ProtectedResource.ts"
import type { Ticket } from "./Traffic.ts"

export interface EndpointParts {
  readonly authenticator: Authenticator
  readonly exchange: Exchange
  readonly pipeline: Pipeline["Service"]
  readonly bodyBytes: number
  readonly trial: KeyTrial | undefined
}

/** About how many characters of an answer, such as a long list of tools, take a millisecond to make. */
const PRINTED_PER_MS = 64 * 1024

/** Even hundreds of bodies of this size are parsed in a few milliseconds. */
const PARSED_UNCOUNTED = 2048

export const ONLY_POST: Refusal = { status: 405, message: "Method not allowed." }

/** Authenticates, reads, counts and checks scopes, in that order. Only then does anything run. */
export function makeEndpoint({
  authenticator,
  exchange,
  pipeline,
  bodyBytes,
  trial,
}: EndpointParts): (
  request: EdgeRequest,
  resource: Resource,
  ticket: Ticket,
) => Effect.Effect<HttpAnswer, Refusal> {
  const standings = makeStandings()
  const authorize = (carrier: EdgeRequest, body: unknown, caller: Caller) =>
    Effect.flatMap(exchange.callsIn(body), (calls) =>
      Effect.forEach(calls, ({ name, args }) => pipeline.authorize({ name, args, caller, carrier }), {
        discard: true,
      }),
    )

  function answer(request: EdgeRequest, body: unknown, { caller, oauth }: Admitted, share: Share) {
    if (!caller.scopes) return exchange.answer(request, body, caller, share)
    return Effect.matchEffect(authorize(request, body, caller), {
      onSuccess: () => exchange.answer(request, body, caller, share),
      onFailure: (error) =>
        Effect.fail(
          error._tag === "InsufficientScope"
            ? lackingScopes(error.scopes, oauth)
            : unavailable(error.message),
        ),
    })
  }

  const bodyOf = (request: EdgeRequest, ticket: Ticket): Effect.Effect<unknown, Refusal> =>
    Effect.flatMap(readBody(request, bodyBytes, ticket.addBytes), (bytes) => {
      const refusal = ticket.addSize(bytes.length)
      if (refusal) return Effect.fail(refusal)
      const parsed = bytes.length > PARSED_UNCOUNTED ? ticket.share().run(parseBody(bytes)) : parseBody(bytes)
      return Effect.matchEffect(parsed, {
        onFailure: ({ message }) =>
          Effect.fail<Refusal>({ status: 413, message: `The request body ${message}.` }),
        onSuccess({ body, heapBytes }) {
          const tooMuch = ticket.addMessages(messageCount(body)) ?? (heapBytes && ticket.addMemory(heapBytes))
          return tooMuch ? Effect.fail(tooMuch) : Effect.succeed(body)
        },
      })
    })

  /** While the tools are unknown, every message counts. */
  const writesIn = (body: unknown): Effect.Effect<number> =>
    exchange
      .callsIn(body)
      .pipe(
        Effect.flatMap(
          Effect.filter((call) => Effect.flatMap(pipeline.toolset, (toolset) => mayLeaveRow(toolset, call))),
        ),
        Effect.match({ onSuccess: (writes) => writes.length, onFailure: () => messageCount(body) }),
      )

  const answerOnTrial = Effect.fnUntraced(function* (
    request: EdgeRequest,
    admitted: Admitted,
    ticket: Ticket,
  ) {
    const body = yield* bodyOf(request, ticket)
    if (trial?.vet && (yield* trial.vet(admitted.caller))) standings.accept(admitted.account)
    const refusal = ticket.addWrites(yield* writesIn(body))
    if (refusal) return yield* Effect.fail(refusal)
    const answered = yield* answer(request, body, admitted, ticket.share())
    if (typeof answered.body === "string") ticket.addBusyTime(answered.body.length / PRINTED_PER_MS)
    return answered
  })

  return (request, resource, ticket) =>
    Effect.flatMapEager(authenticator.authenticate(request, resource), (given) => {
      const { account, caller, oauth, unchecked } = given
      const standing = trial && unchecked ? () => standings.of(account) : undefined
      const refusal = ticket.assign(account, standing) ?? (request.method === "POST" ? undefined : ONLY_POST)
      if (refusal) return Effect.fail(refusal)
      request.ticket = ticket
      const admitted = standing ? { account, oauth, caller: standings.watching(account, caller) } : given
      if (standing && standing() !== "accepted") return answerOnTrial(request, admitted, ticket)
      return Effect.flatMap(bodyOf(request, ticket), (body) =>
        answer(request, body, admitted, ticket.share()),
      )
    })
}
