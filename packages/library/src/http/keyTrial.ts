import { randomUUID } from "node:crypto"
import {
  anonymousCaller,
  type Caller,
  callerWithKey,
  keptWith,
  PATH_VARIABLE,
  Pipeline,
  refusesCredential,
  type Tool,
  type Toolset,
} from "@countersign/core"
import { type KeyTrial, type Refusal, unavailable } from "@countersign/http"
import { locate, parseBaseUrl, reading, Transport } from "@countersign/openapi"
import * as Effect from "effect/Effect"
import { type AnyOptions, documentOptions } from "../runtime/catalog.ts"
import { isRemote } from "../source.ts"

const MAX_TRIED = 12
const MAX_USED = 2
/** For this long we trust what we found out about the API. */
const KEPT = "5 minutes"
const PATIENCE = "5 seconds"

const NOT_ACCEPTED: Refusal = {
  status: 401,
  message: "The API did not accept this key, and its description is not public.",
}

/** Reads whose URL is all that they need, the shortest first. */
const plainReads = keptWith(({ tools }: Toolset): ReadonlyArray<Tool> => {
  const cost = ({ endpoint }: Tool) =>
    (endpoint?.address ?? "").replace(PATH_VARIABLE, " ".repeat(100)).length
  return tools
    .filter(({ endpoint }) => endpoint?.address)
    .sort((a, b) => cost(a) - cost(b))
    .slice(0, MAX_TRIED)
})

/**
 * A document that needs a credential must not be listed to a made-up key. So a new key is first tried on reads that
 * refuse both a made-up one and none, and then on the document itself, if that is on the API's origin.
 */
export const keyTrialOf = Effect.fnUntraced(function* (
  options: AnyOptions,
): Effect.fn.Return<KeyTrial, never, Pipeline | Transport> {
  const { openapi, documentToken, baseUrl } = options
  if (openapi === undefined || !documentToken || !isRemote(openapi)) return {}
  const [pipeline, transport] = [yield* Pipeline, yield* Transport]
  const url = locate(openapi as string | URL)
  const isAtApi = baseUrl !== undefined && parseBaseUrl(baseUrl).origin === url.origin

  const mayReadDocument = (reader: Caller | undefined): Effect.Effect<boolean> =>
    reading({ ...documentOptions(options, openapi, reader), documentToken: undefined }, (read) =>
      read(url),
    ).pipe(Effect.provideService(Transport, transport), Effect.isSuccess)

  /** Nothing if the API did not answer. */
  const statusOf = Effect.fnUntraced(function* ({ name, endpoint }: Tool, caller: Caller) {
    const names = [...(endpoint?.address ?? "").matchAll(PATH_VARIABLE)].map(([, variable]) => [
      variable,
      "1",
    ])
    const args = endpoint?.argumentsFor(Object.fromEntries(names)) ?? {}
    let last: number | undefined
    const watched: Caller = { ...caller, onApiAnswer: (status) => void (last = status) }
    yield* Effect.ignore(Effect.timeout(pipeline.call({ name, args, caller: watched }), PATIENCE))
    return last
  })

  const [kept, forget] = yield* Effect.cachedInvalidateWithTTL(
    Effect.gen(function* () {
      if (yield* mayReadDocument(undefined)) return undefined
      const [guarded, madeUp] = [new Array<Tool>(), callerWithKey(randomUUID())]
      for (const tool of plainReads(yield* pipeline.toolset)) {
        if (
          refusesCredential(yield* statusOf(tool, anonymousCaller)) &&
          refusesCredential(yield* statusOf(tool, madeUp))
        )
          guarded.push(tool)
        if (guarded.length === MAX_USED) break
      }
      return { guarded, documentTells: isAtApi && !(yield* mayReadDocument(madeUp)) }
    }).pipe(Effect.mapError(({ message }) => unavailable(message))),
    KEPT,
  )
  // An outage looks like an API that refuses nothing, so such a finding is not kept. No client can cut a survey short.
  const survey = Effect.uninterruptible(kept).pipe(
    Effect.tapError(() => forget),
    Effect.tap((tests) =>
      tests && tests.guarded.length === 0 && !tests.documentTells ? forget : Effect.void,
    ),
  )

  const vet = Effect.fnUntraced(function* (caller: Caller) {
    const tests = yield* survey
    if (!tests) return false
    for (const tool of tests.guarded) {
      const status = yield* statusOf(tool, caller)
      if (status !== undefined && (status < 300 || status === 404)) return true
    }
    if (tests.documentTells && (yield* mayReadDocument(caller))) return true
    return yield* Effect.fail(NOT_ACCEPTED)
  })
  return { vet }
})
