import { hash } from "node:crypto"
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { isAbsolute, join } from "node:path"
import { writePrivateFile } from "../credentials/files.ts"
import type { Environment } from "../settings/Flag.ts"

const MAX_ENTRIES = 16
const MAX_ENTRY_BYTES = 32 * 1024 * 1024
const NEWLINE = Buffer.from("\n")
const CHECKSUM_LENGTH = 64

/** Entries of lines. Nothing depends on one, so a failure to read or write it is no error. */
export interface CacheFolder {
  /** Nothing for an entry that is absent or damaged. */
  read(key: string): Array<Buffer> | undefined
  write(key: string, lines: ReadonlyArray<Buffer>): Promise<void>
}

function linesOf(bytes: Buffer): Array<Buffer> {
  const lines: Array<Buffer> = []
  for (let start = 0, end: number; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1)
    lines.push(bytes.subarray(start, end))
  return lines
}

export function cacheFolder({ XDG_CACHE_HOME: configured = "" }: Environment): CacheFolder {
  const folder = () => join(isAbsolute(configured) ? configured : join(homedir(), ".cache"), "countersign")
  const pathOf = (key: string) => join(folder(), hash("sha256", key))

  function forgetOldest(): void {
    const entries = readdirSync(folder()).map((name) => join(folder(), name))
    const newestFirst = entries
      .map((path) => ({ path, time: statSync(path).mtimeMs }))
      .sort((a, b) => b.time - a.time)
    for (const { path } of newestFirst.slice(MAX_ENTRIES)) rmSync(path)
  }

  return {
    read(key) {
      try {
        const bytes = readFileSync(pathOf(key))
        const content = bytes.subarray(CHECKSUM_LENGTH)
        return hash("sha256", content) === bytes.toString("latin1", 0, CHECKSUM_LENGTH)
          ? linesOf(content)
          : undefined
      } catch {
        return undefined
      }
    },
    async write(key, lines) {
      const content = Buffer.concat(lines.flatMap((line) => [line, NEWLINE]))
      if (content.length > MAX_ENTRY_BYTES) return
      try {
        await writePrivateFile(pathOf(key), Buffer.concat([Buffer.from(hash("sha256", content)), content]))
        forgetOldest()
      } catch {}
    },
  }
}
