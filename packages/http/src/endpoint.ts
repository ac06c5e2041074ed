import type { Caller, Pipeline } from "@countersign/core"
import { type Exchange, type HttpAnswer, messageCount, parseBody } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import { type Admitted, type Authenticator, lackingScopes } from "./auth/Authenticator.ts"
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
}

export const ONLY_POST: Refusal = { status: 405, message: "Method not allowed." }

/** Authenticates, reads, counts and checks scopes, in that order. Only then does anything run. */
export function makeEndpoint({
  authenticator,
  exchange,
  pipeline,
  bodyBytes,
}: EndpointParts): (
  request: EdgeRequest,
  resource: Resource,
  ticket: Ticket,
) => Effect.Effect<HttpAnswer, Refusal> {
  const authorize = (carrier: EdgeRequest, body: unknown, caller: Caller) =>
    Effect.flatMap(exchange.callsIn(body), (calls) =>
      Effect.forEach(calls, ({ name, args }) => pipeline.authorize({ name, args, caller, carrier }), {
        discard: true,
      }),
    )

  function answer(request: EdgeRequest, body: unknown, { caller, oauth }: Admitted, ticket: Ticket) {
    const others = messageCount(body) - 1
    const refusal = others > 0 ? ticket.addCalls(others) : undefined
    if (refusal) return Effect.fail(refusal)
    if (!caller.scopes) return exchange.answer(request, body, caller)
    return Effect.matchEffect(authorize(request, body, caller), {
      onSuccess: () => exchange.answer(request, body, caller),
      onFailure: (error) =>
        Effect.fail(
          error._tag === "InsufficientScope"
            ? lackingScopes(error.scopes, oauth)
            : unavailable(error.message),
        ),
    })
  }

  return (request, resource, ticket) =>
    Effect.flatMap(authenticator.authenticate(request, resource), (admitted) => {
      const refusal = ticket.assign(admitted.account) ?? (request.method === "POST" ? undefined : ONLY_POST)
      if (refusal) return Effect.fail(refusal)
      return Effect.flatMap(readBody(request, bodyBytes, ticket.addBytes), (bytes) =>
        answer(request, parseBody(bytes), admitted, ticket),
      )
    })
}
