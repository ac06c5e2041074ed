import * as Effect from "effect/Effect"
import { fingerprint } from "../auth/Authenticator.ts"
import type { EdgeRequest } from "../EdgeRequest.ts"
import { readBody } from "../readBody.ts"

const FORM_BYTES = 16 * 1024

/** Compares digests, so that the time taken says nothing of the secret. */
export const isSecret = (given: string | null, secret: string): boolean =>
  given !== null && fingerprint(given) === fingerprint(secret)

export const queryOf = ({ target, path }: EdgeRequest): URLSearchParams =>
  new URLSearchParams(target.slice(path.length))

/** What a POST holds, which is nothing unless a page at this URL's host sent it. Any other request has no form. */
export function formOf(request: EdgeRequest, page: URL): Effect.Effect<URLSearchParams | undefined> {
  if (request.method !== "POST") return Effect.undefined
  // A proxy may end TLS without telling us.
  const isOurs = [page.origin, `https://${page.host}`].includes(request.header("origin") ?? "")
  if (!isOurs) return Effect.succeed(new URLSearchParams())
  return Effect.match(readBody(request, FORM_BYTES), {
    onFailure: () => new URLSearchParams(),
    onSuccess: (body) => new URLSearchParams(new TextDecoder().decode(body)),
  })
}
