import { hash } from "node:crypto"
import { type ApiRequest, type RequestBody, splitQuery } from "../ApiRequest.ts"
import { canonicalJson, isList, isObject, type Json, type JsonObject } from "../json.ts"
import { keptWith } from "../memo.ts"
import { printInSteps } from "../printInSteps.ts"
import type { Step } from "../Tool.ts"
import { atOnce, type Steps } from "../turns.ts"
import { type Actor, type Home, type Plan, planOf } from "./Plan.ts"

const digestOf = (value: Json): string => hash("sha256", canonicalJson(value))

/** Pairs in the order of their names. Those of one name keep their order, which may matter. */
function sortedPairs(text: string, separator = "&"): string {
  const nameOf = (pair: string) => pair.split("=", 1).join()
  const byName = (a: string, b: string) => Number(nameOf(a) > nameOf(b)) - Number(nameOf(a) < nameOf(b))
  return text.split(separator).sort(byName).join(separator)
}

const bodyDigests = new WeakMap<RequestBody, JsonObject>()

/** A model may repeat a call with its keys in another order. Kept, since each digest of a step holds it. */
function* digestingBody(body: RequestBody): Steps<JsonObject> {
  const digest =
    bodyDigests.get(body) ??
    (body.isJson
      ? { json: hash("sha256", yield* printInSteps(body.shown, canonicalJson)) }
      : { sha256: hash("sha256", body.bytes) })
  bodyDigests.set(body, digest)
  return digest
}

const digestOfBody = (body: RequestBody): JsonObject => atOnce(digestingBody(body))

/** Does the long part of a plan's digests, so that each of them is then quick. */
export function* digestAhead(plan: Plan): Steps<void> {
  for (const { request } of plan) {
    if (request?.body) yield* digestingBody(request.body)
    yield
  }
}

const exactForm = ({ method, origin, path, headers, body }: ApiRequest): JsonObject => ({
  method,
  origin,
  path,
  headers,
  body: body && digestOfBody(body),
})

export const digestOfRequest = (request: ApiRequest): string => digestOf(exactForm(request))

/** Of exactly what a step and the steps within it will send. */
export const digestOfStep: (step: Step) => string = keptWith(({ tool, input, request, upstream, steps }) =>
  digestOf({
    tool: tool.name,
    upstream: upstream?.baseUrl,
    input,
    request: request && exactForm(request),
    steps: steps?.map(digestOfStep),
  }),
)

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

/** Two steps have one intent when they do the same for the same person, whichever tool or plan carries them. */
export function intentOf({ tool, input, request }: Step, { owner, baseUrl }: Home): string {
  const does = request ? canonicalForm(request) : { tool: tool.name, input: withoutRetryFields(input) }
  return digestOf({ owner, baseUrl, ...does })
}

/** The intent that format 1 stored for this call, whose entries must still block and warn. */
export const intentInFormat1 = (step: Step, { binding }: Actor): string =>
  digestOf({
    binding,
    tool: step.tool.name,
    input: withoutRetryFields(step.input),
    requests: planOf(step).flatMap(({ request }) =>
      request ? [exactForm(withoutRetryHeaders(request))] : [],
    ),
  })
