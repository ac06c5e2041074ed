import { isObject, type JsonObject } from "@countersign/core"
import { type OpenApiDocument, parseOpenApiDocument } from "../model/Document.ts"
import { parseData, readText } from "./parse.ts"
import { bundle, mayReferOutward } from "./bundle.ts"
import { locate, MAX_DOCUMENT_BYTES, nameOf, type Read, tooLarge } from "./read.ts"

/** A parsed document, a path or a URL. */
export type Source = string | URL | object

export interface DocumentSources {
  readonly openapi: Source
  /** OpenAPI Overlays, applied in order. */
  readonly overlays?: ReadonlyArray<Source> | undefined
  /** Rewrites the document after the overlays, for a profile that knows an API's ways. */
  readonly transform?: ((document: JsonObject) => JsonObject) | undefined
}

const isLocation = (source: Source): source is string | URL =>
  typeof source === "string" || source instanceof URL

/** Reads a document with the files that it refers to, and applies the overlays in order. */
export async function loadDocument(
  { openapi, overlays = [], transform }: DocumentSources,
  readFile: Read,
): Promise<OpenApiDocument> {
  let total = 0
  const read: Read = async (url) => {
    const file = await readFile(url)
    if ((total += file.bytes.length) > MAX_DOCUMENT_BYTES) throw tooLarge(url)
    return file
  }

  async function open(one: Source, unnamed: string) {
    if (!isLocation(one)) return { name: unnamed, value: one as JsonObject }
    const { url, text } = await readText(read, locate(one))
    const name = nameOf(url)
    return { name, url, value: await parseData(text, name), refersOutward: mayReferOutward(text) }
  }

  const { name, url, value, refersOutward } = await open(openapi, "The document")
  let root = value
  if (url && refersOutward && isObject(root)) root = await bundle(root, url, read)
  for (const [index, one] of overlays.entries()) {
    const [{ applyOverlay }, overlay] = await Promise.all([
      import("./overlay.ts"),
      open(one, `Overlay ${index + 1}`),
    ])
    if (isObject(root)) root = applyOverlay(root, overlay.value, overlay.name)
  }
  return parseOpenApiDocument(transform && isObject(root) ? transform(root) : root, { name, url })
}
