import { createHash, hash } from "node:crypto"
import { type ApiRequest, type RequestBody, splitQuery } from "../ApiRequest.ts"
import type { Toolset } from "../Catalog.ts"
import { canonicalJson, isList, isObject, type Json, type JsonObject } from "../json.ts"
import { keptWith } from "../memo.ts"
import { printInPieces } from "../printInSteps.ts"
import type { Step } from "../Tool.ts"
import { atOnce, keptSteps, type Steps } from "../turns.ts"
import { type Actor, type Home, homeOf, type Plan, planOf } from "./Plan.ts"

const digestOf = (value: Json): string => hash("sha256", canonicalJson(value))

/** Pairs in the order of their names. Those of one name keep their order, which may matter. */
function sortedPairs(text: string, separator = "&"): string {
  const nameOf = (pair: string) => pair.split("=", 1).join()
  const byName = (a: string, b: string) => Number(nameOf(a) > nameOf(b)) - Number(nameOf(a) < nameOf(b))
  return text.split(separator).sort(byName).join(separator)
}

function* digesting(value: Json): Steps<string> {
  const digest = createHash("sha256")
  yield* printInPieces(value, canonicalJson, (piece) => digest.update(piece))
  return digest.digest("hex")
}

/** A model may repeat a call with its keys in another order. Kept, since each digest of a step holds it. */
const digestingBody = keptSteps(function* (body: RequestBody): Steps<JsonObject> {
  return body.isJson ? { json: yield* digesting(body.shown) } : { sha256: hash("sha256", body.bytes) }
})

const digestOfBody = (body: RequestBody): JsonObject => atOnce(digestingBody(body))

const exactForm = ({ method, origin, path, headers, body }: ApiRequest): JsonObject => ({
  method,
  origin,
  path,
  headers,
  body: body && digestOfBody(body),
})

export const digestOfRequest = (request: ApiRequest): string => digestOf(exactForm(request))

const digestingStep = keptSteps(({ tool, input, request, upstream, steps }: Step) =>
  digesting({
    tool: tool.name,
    upstream: upstream?.baseUrl,
    input,
    request: request && exactForm(request),
    steps: steps?.map(digestOfStep),
  }),
)

/** Of exactly what a step and the steps within it will send. */
export const digestOfStep = (step: Step): string => atOnce(digestingStep(step))

const withoutRetryHeaders = ({
  headers: { "idempotency-key": _key, "if-match": _version, ...headers },
  ...request
}: ApiRequest): ApiRequest => ({ ...request, headers })

const withoutRetryFields = (input: Json | undefined): Json | undefined =>
  isObject(input) ? { ...input, idempotency_key: undefined, if_match: undefined } : input

function canonicalBody(body: RequestBody, type: string): Json {
  const { shown } = body
  if (type.includes("x-www-form-urlencoded")) return sortedPairs(Buffer.from(body.bytes).toString())
  // A part is shown with its text, or with the hash of its bytes.
  if (type.startsWith("multipart/") && isList(shown)) return shown.map(digestOf).sort()
  return digestOfBody(body)
}

/** What a request does, whatever the order of its fields and whichever answer it asks for. */
function canonicalForm(request: ApiRequest): JsonObject {
  const { method, origin, path, headers, body } = withoutRetryHeaders(request)
  const [route, query] = splitQuery(path)
  const { accept: _accept, "content-type": type = "", cookie = "", ...others } = headers
  return {
    method,
    url: `${origin}${route}?${sortedPairs(query)}`,
    headers: { ...others, type: type.split(";", 1).join(), cookie: sortedPairs(cookie, "; ") },
    body: body && canonicalBody(body, type),
  }
}

const intentsOf = keptWith<Step, Map<string, string>>(() => new Map())

function* digestingIntent(step: Step, { owner, baseUrl }: Home): Steps<string> {
  const { tool, input, request } = step
  const does = () =>
    request ? canonicalForm(request) : { tool: tool.name, input: withoutRetryFields(input) }
  const [intents, home] = [intentsOf(step), `${owner} ${baseUrl}`]
  const intent = intents.get(home) ?? (yield* digesting({ owner, baseUrl, ...does() }))
  intents.set(home, intent)
  return intent
}

/** Two steps have one intent when they do the same for the same person, whichever tool or plan carries them. */
export const intentOf = (step: Step, home: Home): string => atOnce(digestingIntent(step, home))

/** The intent that format 1 stored for this call, whose entries must still block and warn. */
export const intentInFormat1 = (step: Step, { binding }: Actor): Steps<string> =>
  digesting({
    binding,
    tool: step.tool.name,
    input: withoutRetryFields(step.input),
    requests: planOf(step).flatMap(({ request }) =>
      request ? [exactForm(withoutRetryHeaders(request))] : [],
    ),
  })

/** Works a plan's digests out with pauses, so that each is then at hand. A step's holds those of the steps within it. */
export function* digestAhead(plan: Plan, actor: Actor, toolset: Toolset): Steps<void> {
  for (const step of plan.toReversed()) {
    if (step.request?.body) yield* digestingBody(step.request.body)
    yield* digestingStep(step)
    yield* digestingIntent(step, homeOf(step, actor, toolset))
    yield
  }
}
