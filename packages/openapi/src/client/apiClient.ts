import {
  accountAt,
  ApiClient,
  type ApiRequest,
  type ApiResponse,
  beginInSlices,
  type Caller,
  type Credential,
  type Deadline,
  keptWith,
  looksRandom,
  NoAnswer,
  timeLeft,
  ToolRefused,
  type Upstream,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import { formsOf, place, withQuery } from "./credential.ts"
import { TIMED_OUT } from "./failures.ts"
import { exchangeBy } from "./fetchTransport.ts"
import { withRetries } from "./retry.ts"
import { scrub, scrubText, sought } from "./scrub.ts"

export const MAX_ANSWER_BYTES = 64 * 1024 * 1024
const SECRET_NAME = /key|token|secret|auth|password|cookie|signature/i

/** An upstream's fixed values, as each request needs them. */
const fixedValuesOf = keptWith(({ headers, query, secrets: given = [] }: Upstream) => {
  const fixed = {
    headers: Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value] as const),
    query: Object.entries(query),
  }
  const secrets = [...fixed.headers, ...fixed.query]
    .filter(([name, value]) => SECRET_NAME.test(name) || formsOf(value).some(looksRandom))
    .flatMap(([, value]) => formsOf(value))
  return { ...fixed, secrets: [...secrets, ...given.flatMap(formsOf)].map(sought) }
})

/** A caller's secret, as each request needs it. */
const secretValueOf = keptWith((secret: Redacted.Redacted) => {
  const value = Redacted.value(secret)
  return { value, isSendable: !/\p{Cc}/u.test(value), secrets: formsOf(value).map(sought) }
})

const isForeign = ({ origin, foreign }: ApiRequest, { origins }: Upstream): boolean =>
  foreign === true || !origins.includes(origin)

const credentialFor = (request: ApiRequest, upstream: Upstream, caller: Caller): Credential | undefined =>
  request.credential && !isForeign(request, upstream)
    ? accountAt(caller, upstream.name).credential
    : undefined

const tooSlow = () =>
  new ToolRefused({
    code: "timeout",
    message: `${TIMED_OUT} while the credential was being fetched, so nothing was sent.`,
  })

/** A command or an issuer may be slow to give it, and that counts against the call's one deadline. */
const secretBy = (deadline: Deadline, { get }: Credential) =>
  Exit.isExit(get) ? get : Effect.timeoutOrElse(get, { duration: timeLeft(deadline), orElse: tooSlow })

export function makeApiClient(maxBytes = MAX_ANSWER_BYTES): ApiClient["Service"] {
  function send(
    request: ApiRequest,
    upstream: Upstream,
    caller: Caller,
    deadline: Deadline,
    secret?: Redacted.Redacted,
  ): Effect.Effect<ApiResponse, NoAnswer | ToolRefused> {
    const { headers: fixedHeaders, query: fixedQuery, secrets: fixedSecrets } = fixedValuesOf(upstream)
    const { method, origin, credential } = request
    const foreign = isForeign(request, upstream)
    if (timeLeft(deadline) === 0)
      return Effect.fail(
        new NoAnswer({ message: `${TIMED_OUT} before the request was sent.`, mayHaveArrived: false }),
      )
    const own = secret && secretValueOf(secret)
    const value = own?.value
    if (own?.isSendable === false) {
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
    const secrets = value ? own.secrets.concat(fixedSecrets) : fixedSecrets
    // A key that goes alone as Basic has a form that `formsOf` cannot know of.
    if (value && headers.authorization?.startsWith("Basic "))
      secrets.push(sought(headers.authorization.slice("Basic ".length)))

    const account = accountAt(caller, upstream.name)
    const exchange = account.fetch && !foreign ? exchangeBy(account.fetch) : upstream.transport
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
    return Effect.matchEffect(request.kind === "read" ? withRetries(once, deadline) : once, {
      onFailure: ({ message, mayHaveArrived }) =>
        Effect.fail(new NoAnswer({ message: scrubText(message, secrets), mayHaveArrived })),
      onSuccess(response) {
        if (response.status === 401 && secret) account.credential?.rejected?.(secret)
        if (!foreign) caller.onApiAnswer?.(response.status, secret !== undefined)
        return beginInSlices(scrub(response, secrets))
      },
    })
  }

  return {
    getReady(request, upstream, caller, deadline) {
      const credential = credentialFor(request, upstream, caller)
      return credential ? Effect.asVoid(secretBy(deadline, credential)) : Effect.void
    },
    send(request, upstream, caller, deadline) {
      const credential = credentialFor(request, upstream, caller)
      return credential
        ? Effect.flatMap(secretBy(deadline, credential), (secret) =>
            send(request, upstream, caller, deadline, secret),
          )
        : Effect.suspend(() => send(request, upstream, caller, deadline))
    },
  }
}

/** Adds the caller's credential to a request, and takes it out of the answer. Only reads are retried. */
export const layerApiClient = (maxAnswerBytes?: number): Layer.Layer<ApiClient> =>
  Layer.sync(ApiClient, () => makeApiClient(maxAnswerBytes))
