import { readFileSync, statSync } from "node:fs"
import { mkdir } from "node:fs/promises"
import { homedir } from "node:os"
import { dirname, isAbsolute, join } from "node:path"

/** Countersign's own folder for the user's secrets. */
export const configFolder = (env: NodeJS.ProcessEnv, home: string = env.HOME || homedir()): string => {
  // A relative path would put secrets into the current project, and the XDG specification says to ignore it.
  const configured = [env.XDG_CONFIG_HOME, env.APPDATA].find((folder) => folder && isAbsolute(folder))
  return join(configured ?? join(home, ".config"), "countersign")
}

export const makePrivateFolder = async (folder: string): Promise<void> => {
  await mkdir(folder, { recursive: true, mode: 0o700 })
}

/** Replaces the file atomically with one that only its owner can read. */
export const writePrivateFile = async (path: string, content: string | Buffer): Promise<void> => {
  const { default: writeFileAtomic } = await import("write-file-atomic")
  await makePrivateFolder(dirname(path))
  await writeFileAtomic(path, content, { mode: 0o600 })
}

/** A reader that costs one `stat` while the file stays the same, and gives `undefined` while there is none. */
export const changingFile = <A>(path: string, parse: (text: string) => A): (() => A | undefined) => {
  let last: { readonly version: string; readonly content: A } | undefined
  return () => {
    const stats = statSync(path, { throwIfNoEntry: false })
    if (!stats) return undefined
    const version = `${stats.ino} ${stats.size} ${stats.ctimeMs}`
    if (last?.version !== version) last = { version, content: parse(readFileSync(path, "utf8")) }
    return last.content
  }
}
