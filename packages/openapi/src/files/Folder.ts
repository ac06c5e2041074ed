// The one folder whose files a call may send, and into which an answer may be saved.
import { constants } from "node:fs"
import { lstat, mkdir, open, realpath, rm, stat } from "node:fs/promises"
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path"
import { messageOf } from "@countersign/core"

export const MAX_FILE_BYTES = 64 * 1024 * 1024

export interface FolderOptions {
  readonly files: string
  /** Files and folders that stay out of reach even within it. */
  readonly privateFiles?: ReadonlyArray<string> | undefined
}

/** Each method rejects with a message that goes on from the argument's name, such as "is outside the folder". */
export interface Folder {
  read(path: string): Promise<{ readonly name: string; readonly bytes: Buffer }>
  /** Where `save` would put a file. It changes nothing. */
  vacancy(path: string): Promise<string>
  save(path: string, bytes: Uint8Array): Promise<string>
}

class OutOfReach extends Error {}

/** A later start would take such a file for its settings. Windows ignores final dots and spaces. */
const SETTINGS_NAME = /^countersign\.ya?ml[. ]*$/i
const TAKEN = "already exists, and nothing is overwritten: choose another name"

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code

/** Nothing for a path that is not within the folder. */
function namesBelow(folder: string, path: string): Array<string> | undefined {
  const rest = relative(folder, path)
  const names = rest === "" ? [] : rest.split(sep)
  return isAbsolute(rest) || names[0] === ".." ? undefined : names
}

/** The path with every link resolved, as far as it exists. */
const located = (path: string): Promise<string> =>
  realpath(path).catch(async (error: unknown) => {
    if (codeOf(error) !== "ENOENT" || dirname(path) === path) throw error
    return join(await located(dirname(path)), relative(dirname(path), path))
  })

function explained(error: unknown): never {
  if (error instanceof OutOfReach) throw error
  const code = codeOf(error)
  if (code === "EEXIST") throw new OutOfReach(TAKEN)
  throw new OutOfReach(
    code === "ENOENT" ? "is not in the folder" : `cannot be used: ${code ?? messageOf(error)}`,
  )
}

export function folderOf({ files, privateFiles = [] }: FolderOptions): Folder {
  const folder = resolve(files)

  function checkNames(root: string, path: string): Array<string> {
    const names = namesBelow(root, path)
    if (!names) throw new OutOfReach(`is outside the shared folder, ${folder}`)
    if (names.some((name) => name.startsWith(".")))
      throw new OutOfReach("has a name that starts with a dot, and those are out of reach")
    if (names.some((name) => SETTINGS_NAME.test(name)))
      throw new OutOfReach("is one of Countersign's own files, which are out of reach")
    // There a colon names a hidden stream of another file.
    if (process.platform === "win32" && names.some((name) => name.includes(":")))
      throw new OutOfReach("must hold no colon")
    return names
  }

  /** The name is judged as it is written, and again where its links lead. */
  async function reach(path: string): Promise<{ readonly name: string; readonly real: string }> {
    if (/\p{Cc}/u.test(path)) throw new OutOfReach("must hold no control character")
    const [root, written] = [await realpath(folder), resolve(folder, path)]
    const names = checkNames(namesBelow(folder, written) ? folder : root, written)
    if (names.length === 0) throw new OutOfReach("must name a file")
    const real = await located(join(root, ...names))
    checkNames(root, real)
    const withheld = await Promise.all(
      privateFiles.map((one) => located(resolve(one)).catch(() => resolve(one))),
    )
    if (withheld.some((one) => namesBelow(one, real)))
      throw new OutOfReach("is one of Countersign's own files, which are out of reach")
    return { name: names.join("/"), real }
  }

  async function read(path: string) {
    const { name, real } = await reach(path)
    // To open a pipe would otherwise wait for a writer.
    const file = await open(real, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
    try {
      const [opened, named] = [await file.stat(), await stat((await reach(path)).real)]
      if (!opened.isFile()) throw new OutOfReach("is not a plain file")
      if (opened.ino !== named.ino || opened.dev !== named.dev)
        throw new OutOfReach("was replaced as it was read")
      if (opened.nlink > 1)
        throw new OutOfReach("is a hard link, which may lead outside the folder: copy the file")
      if (opened.size > MAX_FILE_BYTES)
        throw new OutOfReach(`is over the limit of ${MAX_FILE_BYTES >> 20} MB`)
      return { name, bytes: await file.readFile() }
    } finally {
      await file.close()
    }
  }

  async function vacancy(path: string): Promise<string> {
    const { real } = await reach(path)
    if (await lstat(real).catch(() => undefined)) throw new OutOfReach(TAKEN)
    return real
  }

  async function save(path: string, bytes: Uint8Array): Promise<string> {
    await mkdir(dirname(await vacancy(path)), { recursive: true })
    const real = await vacancy(path)
    const file = await open(real, "wx", 0o600)
    try {
      await file.writeFile(bytes).finally(() => file.close())
      return real
    } catch (error) {
      await rm(real, { force: true })
      throw error
    }
  }

  return {
    read: (path) => read(path).catch(explained),
    vacancy: (path) => vacancy(path).catch(explained),
    save: (path, bytes) => save(path, bytes).catch(explained),
  }
}
