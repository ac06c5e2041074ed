import { promisify } from "node:util"
import { brotliDecompress, constants, gunzip, inflate, inflateRaw } from "node:zlib"
import { type ApiResponse, isObject } from "@countersign/core"
import { brokeOff } from "./failures.ts"

const CODINGS = new Map([
  ["gzip", gunzip],
  ["x-gzip", gunzip],
  ["deflate", inflate],
  ["deflate-raw", inflateRaw],
  ["br", brotliDecompress],
])

/** Undoes the content codings. Gives nothing past the limit, which a small answer can pass a thousand times over. */
export async function decompress(response: ApiResponse, maxBytes: number): Promise<ApiResponse | undefined> {
  const codings = (response.headers["content-encoding"] ?? "").toLowerCase().split(/\s*,\s*/, 4)
  let { body } = response
  try {
    for (const coding of codings.reverse()) {
      // Some servers leave out the zlib header, whose low four bits are 8.
      const isRaw = coding === "deflate" && (body[0] ?? 0) % 16 !== 8
      const undo = CODINGS.get(isRaw ? "deflate-raw" : coding)
      const partial = response.incomplete && {
        finishFlush: coding === "br" ? constants.BROTLI_OPERATION_FLUSH : constants.Z_SYNC_FLUSH,
      }
      if (undo)
        body = await promisify(undo)(body, { maxOutputLength: maxBytes, chunkSize: 256 * 1024, ...partial })
    }
    return { ...response, body }
  } catch (error) {
    if (isObject(error) && error.code === "ERR_BUFFER_TOO_LARGE") return undefined
    return { ...response, body: new Uint8Array(), incomplete: brokeOff(error) }
  }
}
