import {
  anonymousCaller,
  type Caller,
  callerWithKey,
  CatalogUnavailable,
  type Exchange,
  InvalidSettings,
  messageOf,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import { makeApiClient } from "../client/apiClient.ts"
import { Transport } from "../client/Transport.ts"
import type { OpenApiDocument } from "../model/Document.ts"
import { BEARER, chosenPlacement } from "../model/security.ts"
import { parseBaseUrl } from "../model/servers.ts"
import { type ToolCatalog, type ToolOptions, toolsOf } from "../tool/toolCatalog.ts"
import { type DocumentAccess, downloader } from "./download.ts"
import { type DocumentSources, loadDocument } from "./load.ts"
import { locate, MAX_DOCUMENT_BYTES, type Read, readLocal } from "./read.ts"

export interface OpenApiOptions extends DocumentSources, ToolOptions {
  /** What the tools send their requests through. */
  readonly transport?: Exchange | undefined
  /** Wraps the reading of each file, to note it or to supply it. */
  readonly readThrough?: ((read: Read) => Read) | undefined
  /** The document is asked for with a credential only after it was refused without one. */
  readonly anonymousFirst?: boolean | undefined
  /** Reads the document and nothing else. */
  readonly documentToken?: string | undefined
  /** Whose credential reads a document on the base URL's origin, when there is no `documentToken`. */
  readonly documentReader?: Caller | undefined
}

export interface OpenedApi extends ToolCatalog {
  readonly document: OpenApiDocument
}

function accessOf({
  openapi,
  baseUrl,
  credentialOrigins = [],
  documentToken,
  documentReader,
  anonymousFirst,
  auth,
}: OpenApiOptions): DocumentAccess {
  const placement = (auth === undefined ? undefined : chosenPlacement(auth)) ?? BEARER
  if (documentToken && (typeof openapi === "string" || openapi instanceof URL)) {
    return { origins: [locate(openapi).origin], caller: callerWithKey(documentToken), placement }
  }
  const origins = [...(baseUrl === undefined ? [] : [parseBaseUrl(baseUrl).origin]), ...credentialOrigins]
  return { origins, caller: documentReader ?? anonymousCaller, placement, anonymousFirst }
}

type Opening<A> = Effect.Effect<A, CatalogUnavailable | InvalidSettings, Transport>

/** Runs `use` with the means to read the document's files, local or remote. */
export const reading = <A>(options: OpenApiOptions, use: (read: Read) => Promise<A>): Opening<A> =>
  Transport.use((transport) =>
    Effect.tryPromise({
      async try(signal) {
        // The fixed headers may hold a secret of the API's, so they go with the document only where they go with calls.
        const access = accessOf(options)
        const atApi =
          options.baseUrl !== undefined && access.origins.includes(parseBaseUrl(options.baseUrl).origin)
        const { headers = {}, query = {} } = atApi ? options : {}
        const host = {
          name: "",

          baseUrl: "",
          origins: access.origins,
          headers,
          query,
          transport: transport.exchange,
        }
        const client = makeApiClient(MAX_DOCUMENT_BYTES)
        const download = downloader(
          (request, deadline) => client.send(request, host, access.caller, deadline),
          access,
          signal,
        )
        const read: Read = (url) => (url.protocol === "file:" ? readLocal(url) : download(url))
        return use(options.readThrough?.(read) ?? read)
      },
      catch: (error) =>
        error instanceof InvalidSettings ? error : new CatalogUnavailable({ message: messageOf(error) }),
    }),
  )

export async function apiFrom(options: OpenApiOptions, read: Read): Promise<OpenedApi> {
  const document = await loadDocument(options, read)
  return { ...toolsOf(document, options, options.transport), document }
}

/** Reads a document and makes its tools. */
export const openApi = (options: OpenApiOptions): Opening<OpenedApi> =>
  reading(options, (read) => apiFrom(options, read))
