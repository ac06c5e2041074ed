import {
  type ApiClient,
  type ApiRequest,
  type Caller,
  type CredentialPlacement,
  type Deadline,
  refusesCredential,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { following, movedTo, urlOf } from "../client/redirects.ts"
import { DocumentError } from "../model/DocumentError.ts"
import { nameOf, type Read } from "./read.ts"

const TIMEOUT_MS = 50_000
const ACCEPT = "application/json, application/yaml;q=0.9, */*;q=0.5"

export interface DocumentAccess {
  /** The only origins that get the credential, the fixed headers and the client certificate. */
  readonly origins: ReadonlyArray<string>
  readonly caller: Caller
  readonly placement: CredentialPlacement
  readonly anonymousFirst?: boolean | undefined
}

/** Why a document was refused, as far as the credential goes. `foreign` is of the last request for it. */
function hintFor(url: URL, foreign: boolean | undefined, { caller, origins }: DocumentAccess): string {
  if (foreign && origins.includes(url.origin))
    return "It redirects to another origin, which gets no credential."
  if (!caller.credential)
    return "It was asked without a credential. Set COUNTERSIGN_DOCUMENT_TOKEN to one that may read it."
  return foreign
    ? "It was asked without a credential. The API's goes only to the origin of --base-url: give that, or set COUNTERSIGN_DOCUMENT_TOKEN."
    : "Check the credential."
}

const refusal = (url: URL, status: number, hint: string) =>
  new DocumentError(
    `${nameOf(url)} answered ${status}.${refusesCredential(status) ? ` ${hint}` : ""}`,
    status >= 500 || status === 429,
  )

/** Reads documents over HTTP, by the same client and rules as calls. */
export function downloader(
  send: (request: ApiRequest, deadline: Deadline) => ReturnType<ApiClient["Service"]["send"]>,
  access: DocumentAccess,
  signal: AbortSignal,
): Read {
  const { origins, caller, placement, anonymousFirst } = access
  const at = (request: ApiRequest, url: URL): ApiRequest => ({
    ...movedTo(request, url),
    foreign: !origins.includes(url.origin),
  })
  const neverDowngrading = (request: ApiRequest, url: URL) =>
    url.protocol === "https:" || url.protocol === urlOf(request).protocol ? at(request, url) : undefined

  const download = Effect.fnUntraced(function* (url: URL) {
    const deadline = performance.now() + TIMEOUT_MS
    const get = (credential: CredentialPlacement | undefined) =>
      following(
        (request) => send(request, deadline),
        at(
          { method: "GET", origin: "", path: "", headers: { accept: ACCEPT }, kind: "read", credential },
          url,
        ),
        neverDowngrading,
      )
    const open = anonymousFirst && caller.credential ? yield* get(undefined) : undefined
    const first = open && !refusesCredential(open.response.status) ? open : yield* get(placement)
    // Until the document is read, only the server can say that it wants Basic.
    const wantsBasic =
      first.response.status === 401 && /\bbasic\b/i.test(first.response.headers["www-authenticate"] ?? "")
    const { request, response } = wantsBasic ? yield* get({ ...placement, orBasic: true }) : first
    if (response.status >= 300)
      return yield* Effect.fail(refusal(url, response.status, hintFor(url, request.foreign, access)))
    if (response.incomplete)
      return yield* Effect.fail(new DocumentError(`Cannot read ${nameOf(url)}. ${response.incomplete}`, true))
    return { url: urlOf(request), bytes: response.body }
  })

  return (url) =>
    Effect.runPromise(
      Effect.mapError(download(url), (error) =>
        error instanceof DocumentError
          ? error
          : new DocumentError(`Cannot read ${nameOf(url)}. ${error.message}`, true),
      ),
      { signal },
    )
}
