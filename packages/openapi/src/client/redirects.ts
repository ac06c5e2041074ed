import type { ApiRequest, ApiResponse } from "@countersign/core"
import * as Effect from "effect/Effect"

const MAX_REDIRECTS = 5
const REDIRECTS = new Set([301, 302, 303, 307, 308])

export interface Exchanged {
  /** The last request, which got the response. */
  readonly request: ApiRequest
  readonly response: ApiResponse
}

export const urlOf = ({ origin, path }: ApiRequest): URL => new URL(origin + path)

export const movedTo = (request: ApiRequest, url: URL): ApiRequest => ({
  ...request,
  origin: url.origin,
  path: url.pathname + url.search,
})

/** Sends a request. If it is a GET or HEAD that reads, follows each redirect for which `next` gives a request. */
export function following<E>(
  send: (request: ApiRequest) => Effect.Effect<ApiResponse, E>,
  request: ApiRequest,
  next: (request: ApiRequest, url: URL) => ApiRequest | undefined,
  hops = 0,
): Effect.Effect<Exchanged, E> {
  return Effect.flatMap(send(request), (response) => {
    const { location } = response.headers
    const follows =
      location &&
      REDIRECTS.has(response.status) &&
      hops < MAX_REDIRECTS &&
      request.kind === "read" &&
      /^(GET|HEAD)$/.test(request.method)
    const url = follows ? URL.parse(location, urlOf(request).href) : null
    const moved = url && next(request, url)
    return moved ? following(send, moved, next, hops + 1) : Effect.succeed({ request, response })
  })
}
