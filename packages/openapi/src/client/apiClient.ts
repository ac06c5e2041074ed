import {
  ApiClient,
  type ApiRequest,
  type ApiResponse,
  type Caller,
  type Deadline,
  NoAnswer,
  timeLeft,
  ToolRefused,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import { formsOf, place, withQuery } from "./credential.ts"
import { TIMED_OUT } from "./failures.ts"
import { exchangeBy } from "./fetchTransport.ts"
import { withRetries } from "./retry.ts"
import { scrub, scrubText } from "./scrub.ts"
import { Transport } from "./Transport.ts"

export const MAX_ANSWER_BYTES = 64 * 1024 * 1024
const SECRET_NAME = /key|token|secret|auth|password|cookie|signature/i

export interface ClientOptions {
  /** Sent with every request to the API's own origins. A model can neither see nor set them. */
  readonly headers?: Readonly<Record<string, string>> | undefined
  readonly query?: Readonly<Record<string, string>> | undefined
  readonly maxAnswerBytes?: number | undefined
}

export function makeApiClient(transport: Transport["Service"], options: ClientOptions): ApiClient["Service"] {
  const fixedHeaders = Object.entries(options.headers ?? {}).map(
    ([name, value]) => [name.toLowerCase(), value] as const,
  )
  const fixedQuery = Object.entries(options.query ?? {})
  const fixedSecrets = [...fixedHeaders, ...fixedQuery]
    .filter(([name]) => SECRET_NAME.test(name))
    .flatMap(([, value]) => formsOf(value))
  const maxBytes = options.maxAnswerBytes ?? MAX_ANSWER_BYTES

  function send(
    request: ApiRequest,
    caller: Caller,
    deadline: Deadline,
    secret?: Redacted.Redacted,
  ): Effect.Effect<ApiResponse, NoAnswer | ToolRefused> {
    const { method, origin, credential, foreign = false } = request
    if (timeLeft(deadline) === 0)
      return Effect.fail(
        new NoAnswer({ message: `${TIMED_OUT} before the request was sent.`, mayHaveArrived: false }),
      )
    const value = secret && Redacted.value(secret)
    if (value && /\p{Cc}/u.test(value)) {
      return Effect.fail(
        new ToolRefused({
          code: "bad_credential",
          message: "The credential holds a line break or a control character, so nothing was sent.",
        }),
      )
    }
    const headers: Record<string, string> = { "user-agent": "countersign", ...request.headers }
    let { path } = request
    if (!foreign) {
      for (const [name, fixed] of fixedHeaders) headers[name] = fixed
      for (const [name, fixed] of fixedQuery) path = withQuery(path, name, fixed)
    }
    if (value && credential) path = place(value, credential, headers, path)
    const secrets = value ? [...formsOf(value), ...fixedSecrets] : fixedSecrets
    // A key that goes alone as Basic has a form that `formsOf` cannot know of.
    if (value && headers.authorization?.startsWith("Basic "))
      secrets.push(headers.authorization.slice("Basic ".length))

    const exchange = caller.fetch && !foreign ? exchangeBy(caller.fetch) : transport.exchange
    const once = exchange({
      method,
      origin,
      path,
      headers,
      body: request.body?.bytes,
      foreign,
      isWrite: request.kind !== "read",
      deadline,
      maxBytes,
    })
    return Effect.mapBoth(request.kind === "read" ? withRetries(once, deadline) : once, {
      onFailure: ({ message, mayHaveArrived }) =>
        new NoAnswer({ message: scrubText(message, secrets), mayHaveArrived }),
      onSuccess(response) {
        if (response.status === 401 && secret) caller.credential?.rejected?.(secret)
        if (!foreign) caller.onApiAnswer?.(response.status, secret !== undefined)
        return scrub(response, secrets)
      },
    })
  }

  return {
    send: (request, caller, deadline) =>
      caller.credential && request.credential && !request.foreign
        ? Effect.flatMap(caller.credential.get, (secret) => send(request, caller, deadline, secret))
        : Effect.suspend(() => send(request, caller, deadline)),
  }
}

/** Adds the caller's credential to a request, and takes it out of the answer. Only reads are retried. */
export const layerApiClient = (options: ClientOptions = {}): Layer.Layer<ApiClient, never, Transport> =>
  Layer.effect(
    ApiClient,
    Transport.useSync((transport) => makeApiClient(transport, options)),
  )
