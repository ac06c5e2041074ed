import type { Transform } from "node:stream"
import { constants, createBrotliDecompress, createGunzip, createInflate, createInflateRaw } from "node:zlib"
import type { Chunks } from "../model/bytes.ts"
import type { Arrived } from "./admission.ts"
import { brokeOff } from "./failures.ts"

const CODINGS = new Map([
  ["gzip", createGunzip],
  ["x-gzip", createGunzip],
  ["deflate", createInflate],
  ["deflate-raw", createInflateRaw],
  ["br", createBrotliDecompress],
])

/** What comes out of the stream, or nothing if that is over the limit. */
async function through(stream: Transform, chunks: Chunks, maxBytes: number): Promise<Chunks | undefined> {
  for (const chunk of chunks) stream.write(chunk)
  const output: Array<Buffer> = []
  let size = 0
  for await (const chunk of stream.end() as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > maxBytes) return undefined
    output.push(chunk)
  }
  return output
}

/** Undoes the content codings. Gives nothing past the limit, which a small answer can pass a thousand times over. */
export async function decompress(answer: Arrived, maxBytes: number): Promise<Arrived | undefined> {
  const codings = (answer.headers["content-encoding"] ?? "").toLowerCase().split(/\s*,\s*/, 4)
  let chunks: Chunks | undefined = answer.chunks
  try {
    for (const coding of codings.reverse()) {
      // Some servers leave out the zlib header, whose low four bits are 8.
      const isRaw = coding === "deflate" && (chunks.find(({ length }) => length > 0)?.[0] ?? 0) % 16 !== 8
      const open = CODINGS.get(isRaw ? "deflate-raw" : coding)
      const partial = answer.incomplete && {
        finishFlush: coding === "br" ? constants.BROTLI_OPERATION_FLUSH : constants.Z_SYNC_FLUSH,
      }
      if (open) chunks = await through(open({ chunkSize: 256 * 1024, ...partial }), chunks, maxBytes)
      if (!chunks) return undefined
    }
    return { ...answer, chunks }
  } catch (error) {
    return { ...answer, chunks: [], incomplete: brokeOff(error) }
  }
}
