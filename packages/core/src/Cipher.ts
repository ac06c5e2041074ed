import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto"
import { type Json, parseJson, printJson } from "./json.ts"
import { parseInSteps } from "./parseInSteps.ts"
import { printInPieces } from "./printInSteps.ts"
import type { Steps } from "./turns.ts"

const ALGORITHM = "aes-256-gcm"
const IV_BYTES = 12
const TAG_BYTES = 16

/** Encrypts values that JSON can hold. A text opens only with the context that it was made for. */
export interface Cipher<A> {
  encrypt(value: A, context: string): Steps<string>
  decrypt(text: string, context: string): Steps<A | undefined>
}

/** Nothing if it is another key's, or was altered. */
function opened(bytes: Buffer, key: Uint8Array, context: string): Buffer | undefined {
  try {
    const decipher = createDecipheriv(ALGORITHM, key, bytes.subarray(0, IV_BYTES), {
      authTagLength: TAG_BYTES,
    })
    decipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-TAG_BYTES))
    return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()])
  } catch {
    return undefined
  }
}

/** The first key of the ring encrypts, and all decrypt. */
export const cipherOf = <A>(ring: ReadonlyArray<Uint8Array>): Cipher<A> => ({
  *encrypt(value, context) {
    const iv = randomBytes(IV_BYTES)
    const cipher = createCipheriv(ALGORITHM, ring[0] as Uint8Array, iv).setAAD(Buffer.from(context))
    const body: Array<Buffer> = []
    yield* printInPieces(value as Json, printJson, (piece) => body.push(cipher.update(piece)))
    return Buffer.concat([iv, ...body, cipher.final(), cipher.getAuthTag()]).toString("base64url")
  },
  *decrypt(text, context) {
    const bytes = Buffer.from(text, "base64url")
    for (const key of ring) {
      yield
      const plain = opened(bytes, key, context)
      if (plain) return (yield* parseInSteps(plain, parseJson)) as A
    }
    return undefined
  },
})
