import * as Effect from "effect/Effect"
import * as HttpApiSchema from "effect/http-api/HttpApiSchema"
import { HttpServerRequest } from "effect/http/HttpServerRequest"
import { Problem } from "../Problem.ts"
import type { Resource } from "../storage/Resource.ts"

interface Versioned {
  readonly version: number
}

const etagOf = ({ version }: Versioned) => `"${version}"`

export const tagged = <Body extends Versioned>(
  body: Body,
): HttpApiSchema.withHeaders<Body, { etag: string }> =>
  HttpApiSchema.withHeaders({ body, headers: { etag: etagOf(body) } })

export const findTagged = Effect.fnUntraced(function* <Item extends Versioned>(
  resource: Resource<Item>,
  id: string,
) {
  return tagged(yield* resource.find(id))
})

/** Finds what is about to be changed, and holds it to the request's `If-Match`. */
export const findUnchanged = Effect.fnUntraced(function* <Item extends Versioned>(
  resource: Resource<Item>,
  id: string,
) {
  const item = yield* resource.find(id)
  const expected = (yield* HttpServerRequest).headers["if-match"] ?? "*"
  if (expected === "*" || expected.split(",").some((etag) => etag.trim() === etagOf(item))) return item
  const detail = `If-Match does not name the current ETag of ${id}, which is ${etagOf(item)} with its quotes. Read it again.`
  return yield* new Problem({ status: 412, code: "version.mismatch", detail })
})
