import { hash } from "node:crypto"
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

export function makeFingerprints(): Fingerprints {
  const noted = new Map<string, Promise<string>>()
  return {
    noting(read) {
      noted.clear()
      return (url) => {
        const reading = read(url)
        noted.set(url.href, fingerprintOf(reading))
        return reading
      }
    },
    async changed(read) {
      const fresh = new Map<string, Promise<File>>()
      for (const [href, fingerprint] of noted) {
        const reading = read(new URL(href))
        fresh.set(href, reading)
        if ((await fingerprintOf(reading)) !== (await fingerprint))
          return (url) => fresh.get(url.href) ?? read(url)
      }
      return undefined
    },
  }
}
