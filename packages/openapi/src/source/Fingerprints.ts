import { hash } from "node:crypto"
import { stat } from "node:fs/promises"
import { messageOf } from "@countersign/core"
import type { File, Read } from "./read.ts"

/** What each file of a document held when it was last loaded, or why it could not be read. */
export interface Fingerprints {
  /** Forgets the last load, and notes what this one reads. */
  noting(read: Read): Read
  /** Reads those files again. If one differs, it gives a reader that does not fetch them a second time. */
  changed(read: Read): Promise<Read | undefined>
}

export const fingerprintOf = (reading: Promise<File>): Promise<string> =>
  reading.then(({ url, bytes }) => `${url.href} ${hash("sha256", bytes)}`, messageOf)

/** A start does not wait for the hash of a large document. */
const HASH_AFTER_MS = 1000

function deferredFingerprintOf(reading: Promise<File>): () => Promise<string> {
  let state: { readonly reading: Promise<File> } | Promise<string> = { reading }
  const take = () => ("reading" in state ? (state = fingerprintOf(state.reading)) : state)
  setTimeout(() => void take(), HASH_AFTER_MS).unref()
  return take
}

/** What came through a pipe cannot be read a second time. */
const isPipe = async (url: URL): Promise<boolean> =>
  url.protocol === "file:" && (await stat(url).catch(() => undefined))?.isFile() === false

export function makeFingerprints(): Fingerprints {
  const noted = new Map<string, () => Promise<string>>()
  return {
    noting(read) {
      noted.clear()
      return (url) => {
        const reading = read(url)
        noted.set(url.href, deferredFingerprintOf(reading))
        return reading
      }
    },
    async changed(read) {
      const fresh = new Map<string, Promise<File>>()
      for (const href of noted.keys()) if (await isPipe(new URL(href))) return undefined
      for (const [href, fingerprint] of noted) {
        const reading = read(new URL(href))
        fresh.set(href, reading)
        if ((await fingerprintOf(reading)) !== (await fingerprint()))
          return (url) => fresh.get(url.href) ?? read(url)
      }
      return undefined
    },
  }
}
