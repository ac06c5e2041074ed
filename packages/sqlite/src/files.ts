import { randomBytes, randomUUID } from "node:crypto"
import {
  chmodSync,
  closeSync,
  existsSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs"
import { join } from "node:path"

const KEY_BYTES = 32

function ownFile(folder: string, name: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  return join(folder, name)
}

/** Made here and not by SQLite, which gives its other files the permissions of this one. */
export function databaseFile(folder: string): string {
  const file = ownFile(folder, "ledger.db")
  // Closing a file drops this process's locks on it, so one that exists is left unopened.
  if (!existsSync(file)) closeSync(openSync(file, "a", 0o600))
  chmodSync(file, 0o600)
  return file
}

/** The seal key that this folder's processes share. Of those that race to make it, the first link wins. */
export function readKey(folder: string): Uint8Array {
  const file = ownFile(folder, "seal.key")
  if (!existsSync(file)) {
    const draft = `${file}.${randomUUID()}`
    writeFileSync(draft, `${randomBytes(KEY_BYTES).toString("base64")}\n`, { mode: 0o600, flush: true })
    try {
      linkSync(draft, file)
    } catch (error) {
      if (!existsSync(file)) throw error
    } finally {
      rmSync(draft)
    }
  }
  const key = Buffer.from(readFileSync(file, "utf8"), "base64")
  if (key.length >= KEY_BYTES) return key
  throw new Error(`${file} is damaged. Restore it, or delete it and lose the history's targets`)
}
