import { createHash } from "node:crypto"
import type { ApiRequest, RequestBody } from "../ApiClient.ts"
import { canonicalJson, isObject, type Json, type JsonObject } from "../json.ts"
import { keptWith } from "../memo.ts"
import type { PreparedCall } from "../Tool.ts"

const sha256 = (data: string | Uint8Array): string => createHash("sha256").update(data).digest("hex")

const hash = (value: Json): string => sha256(canonicalJson(value))

/** A model may repeat a call with its keys in another order. Kept, since each digest of a call holds it. */
const digestOfBody = keptWith(({ isJson, shown, bytes }: RequestBody): JsonObject =>
  isJson ? { json: hash(shown) } : { sha256: sha256(bytes) },
)

const sealedForm = ({ method, origin, path, headers, body }: ApiRequest): JsonObject => ({
  method,
  origin,
  path,
  headers,
  body: body && digestOfBody(body),
})

export const digestOfRequest = (request: ApiRequest): string => hash(sealedForm(request))

export const digestOfCall = ({ input, requests }: PreparedCall): string =>
  hash({ input, requests: requests.map(sealedForm) })

/** Two calls have one intent when they differ at most in what a retry would change. */
export function intentOf(binding: string, tool: string, { input, requests }: PreparedCall): string {
  const bare = requests.map(
    ({ headers: { "idempotency-key": _key, "if-match": _version, ...headers }, ...request }) =>
      sealedForm({ ...request, headers }),
  )
  const asked = isObject(input) ? { ...input, idempotency_key: undefined, if_match: undefined } : input
  return hash({ binding, tool, input: asked, requests: bare })
}
