import { createHash } from "node:crypto"
import canonicalize from "canonicalize"
import type { ApiRequest } from "../ApiClient.ts"
import { isObject, type Json, type JsonObject, printJson } from "../json.ts"
import type { PreparedCall } from "../Tool.ts"

const sha256 = (data: string | Uint8Array): string => createHash("sha256").update(data).digest("hex")

/** RFC 8785, with exact numbers as their digits so that every process gets the same digest. */
const hash = (value: Json): string => sha256(printJson(JSON.parse(canonicalize(value) ?? "null")))

const sealedForm = ({ method, origin, path, headers, body }: ApiRequest): JsonObject => ({
  method,
  origin,
  path,
  headers,
  // A model may repeat a call with its keys in another order.
  body: body && (body.isJson ? { json: body.shown } : { sha256: sha256(body.bytes) }),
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
