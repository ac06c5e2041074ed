import * as Effect from "effect/Effect"
import type { EdgeRequest } from "./EdgeRequest.ts"
import type { Refusal } from "./Refusal.ts"

/** The body, if it is within `limit`. `hold` is told of bytes as they come, and may refuse them. */
export const readBody = (
  request: EdgeRequest,
  limit: number,
  hold?: (bytes: number) => Refusal | undefined,
): Effect.Effect<Uint8Array, Refusal> =>
  Effect.callback((resume) => {
    const tooLarge = (): Refusal => ({ status: 413, message: `The request body is over ${limit} bytes.` })
    if (Number(request.header("content-length")) > limit) return resume(Effect.fail(tooLarge()))
    const chunks: Array<Uint8Array> = []
    let size = 0
    request.read({
      chunk(bytes) {
        size += bytes.length
        const refusal = size > limit ? tooLarge() : hold?.(bytes.length)
        if (refusal) resume(Effect.fail(refusal))
        else chunks.push(bytes)
        return !refusal
      },
      end: () => resume(Effect.succeed(Buffer.concat(chunks.splice(0), size))),
    })
  })
