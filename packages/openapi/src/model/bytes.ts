import { type Json, printInPieces, type Steps } from "@countersign/core"

/** The same memory, with no copy. */
export const bufferOf = (bytes: Uint8Array): Buffer =>
  Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)

export type Chunks = ReadonlyArray<Uint8Array>

export const lengthOf = (chunks: Chunks): number => chunks.reduce((sum, { length }) => sum + length, 0)

const COPIED_AT_ONCE = 1024 * 1024

/** As `Buffer.concat`, which takes 50 ms for 64 MB. Its memory is its own, so it can go to another thread. */
export function* concatInSteps(chunks: Chunks): Steps<Buffer<ArrayBuffer>> {
  const whole = Buffer.allocUnsafeSlow(lengthOf(chunks))
  let filled = 0
  for (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += COPIED_AT_ONCE) {
      whole.set(chunk.subarray(at, at + COPIED_AT_ONCE), filled + at)
      yield
    }
    filled += chunk.length
  }
  return whole
}

/** The value in UTF-8, with no long string on the heap between. */
export function* printBytesInSteps(value: Json, print: (value: Json) => string): Steps<Buffer<ArrayBuffer>> {
  const chunks: Array<Buffer> = []
  yield* printInPieces(value, print, (piece) => chunks.push(Buffer.from(piece)))
  return yield* concatInSteps(chunks)
}
