import { createReadStream } from "node:fs"
import { readFile, stat } from "node:fs/promises"
import { fileURLToPath, pathToFileURL } from "node:url"
import { messageOf } from "@countersign/core"
import { DocumentError } from "../model/DocumentError.ts"

export const MAX_DOCUMENT_BYTES = 256 * 1024 * 1024

export interface File {
  /** Where it was found, after any redirect. Its references are relative to this. */
  readonly url: URL
  readonly bytes: Uint8Array
}

export type Read = (url: URL) => Promise<File>

export const locate = (source: string | URL): URL =>
  source instanceof URL || /^(https?|file):\/\//i.test(source) ? new URL(source) : pathToFileURL(source)

/** Without the query, which may hold a key. */
export const nameOf = (url: URL): string =>
  url.protocol === "file:" ? fileURLToPath(url) : url.origin + url.pathname

export const tooLarge = (url: URL): DocumentError =>
  new DocumentError(`${nameOf(url)} takes the document over the limit of ${MAX_DOCUMENT_BYTES >> 20} MB.`)

export async function readLocal(url: URL): Promise<File> {
  try {
    const stats = await stat(url)
    if (stats.size > MAX_DOCUMENT_BYTES) throw tooLarge(url)
    if (stats.isFile()) return { url, bytes: await readFile(url) }
    // A pipe has no size to check beforehand.
    return { url, bytes: Buffer.concat(await createReadStream(url, { end: MAX_DOCUMENT_BYTES }).toArray()) }
  } catch (error) {
    if (error instanceof DocumentError) throw error
    throw new DocumentError(`Cannot read ${nameOf(url)}: ${messageOf(error).replace(/, \w+( '.*')?$/, "")}.`)
  }
}
