import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto"
import { type Json, parseJson, printJson } from "./json.ts"

const ALGORITHM = "aes-256-gcm"
const IV_BYTES = 12
const TAG_BYTES = 16

/** Encrypts values that JSON can hold. A text opens only with the context that it was made for. */
export interface Cipher<A> {
  encrypt(value: A, context: string): string
  decrypt(text: string, context: string): A | undefined
}

/** The first key of the ring encrypts, and all decrypt. */
export const cipherOf = <A>(ring: ReadonlyArray<Uint8Array>): Cipher<A> => ({
  encrypt(value, context) {
    const iv = randomBytes(IV_BYTES)
    const cipher = createCipheriv(ALGORITHM, ring[0] as Uint8Array, iv).setAAD(Buffer.from(context))
    const body = [cipher.update(printJson(value as Json)), cipher.final()]
    return Buffer.concat([iv, ...body, cipher.getAuthTag()]).toString("base64url")
  },
  decrypt(text, context) {
    const bytes = Buffer.from(text, "base64url")
    for (const key of ring) {
      try {
        const decipher = createDecipheriv(ALGORITHM, key, bytes.subarray(0, IV_BYTES), {
          authTagLength: TAG_BYTES,
        })
        decipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-TAG_BYTES))
        const plain = Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()])
        return parseJson(plain.toString()) as A
      } catch {} // It is another key's, or was altered.
    }
    return undefined
  },
})
