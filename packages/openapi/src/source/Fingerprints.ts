import { hash } from "node:crypto"
import { stat } from "node:fs/promises"
import { messageOf } from "@countersign/core"
import type { File, Read } from "./read.ts"

/** What each file of a document held when it was last loaded, or why it could not be read. */
export interface Fingerprints {
  /** Forgets the last load, and notes what this one reads. */
  noting(read: Read): Read
  /** Reads again those files that may have changed. If one differs, it gives a reader that does not fetch them a second time. */
  changed(read: Read): Promise<Read | undefined>
}

export const fingerprintOf = (reading: Promise<File>): Promise<string> =>
  reading.then(({ url, bytes }) => `${url.href} ${hash("sha256", bytes)}`, messageOf)

/** A start does not wait for the hash of a large document. */
const HASH_AFTER_MS = 1000

export function deferredFingerprintOf(reading: Promise<File>): () => Promise<string> {
  let state: { readonly reading: Promise<File> } | Promise<string> = { reading }
  const take = () => ("reading" in state ? (state = fingerprintOf(state.reading)) : state)
  setTimeout(() => void take(), HASH_AFTER_MS).unref()
  return take
}

const statsOf = async (url: URL) => (url.protocol === "file:" ? stat(url).catch(() => undefined) : undefined)

/** What came through a pipe cannot be read a second time. */
const isPipe = async (url: URL): Promise<boolean> => (await statsOf(url))?.isFile() === false

/** Some file systems keep times to two seconds, so a newer file may change again and keep its time. */
const SETTLED_MS = 2000

/** What any change to a local file would alter. Nothing where only its bytes can tell. */
async function stampOf(url: URL): Promise<string | undefined> {
  const stats = await statsOf(url)
  const isSettled = stats && Date.now() - stats.ctimeMs > SETTLED_MS
  return isSettled ? [stats.dev, stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join() : undefined
}

interface Noted {
  readonly stamp: Promise<string | undefined>
  readonly fingerprint: () => Promise<string>
}

export function makeFingerprints(): Fingerprints {
  const noted = new Map<string, Noted>()
  return {
    noting(read) {
      noted.clear()
      return (url) => {
        const reading = read(url)
        noted.set(url.href, { stamp: stampOf(url), fingerprint: deferredFingerprintOf(reading) })
        return reading
      }
    },
    async changed(read) {
      const fresh = new Map<string, Promise<File>>()
      for (const href of noted.keys()) if (await isPipe(new URL(href))) return undefined
      for (const [href, { stamp, fingerprint }] of noted) {
        const before = await stamp
        if (before !== undefined && before === (await stampOf(new URL(href)))) continue
        const reading = read(new URL(href))
        fresh.set(href, reading)
        if ((await fingerprintOf(reading)) !== (await fingerprint()))
          return (url) => fresh.get(url.href) ?? read(url)
      }
      return undefined
    },
  }
}
