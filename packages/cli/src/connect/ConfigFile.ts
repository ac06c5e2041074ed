import { access, constants, lstat, mkdir, readFile } from "node:fs/promises"
import { dirname } from "node:path"
import { isDeepStrictEqual } from "node:util"
import writeFileAtomic from "write-file-atomic"
import { UsageError } from "../UsageError.ts"
import { BrokenSyntax, type Format, isTable, type Table } from "./Format.ts"

const BOM = "\uFEFF"

/** A pending edit of a client's file. */
export interface ConfigEdit {
  readonly changes: boolean
  /** Keeps the file's mode, its owner and a symbolic link to it. */
  save(): Promise<void>
}

/** Thrown by a change that finds a value of the wrong kind. The message says which. */
export class UnexpectedShape extends Error {}

/** Works out the file's new text, and refuses unless that reads back as exactly what `change` asked for. */
export const editConfig = async (
  path: string,
  format: Format,
  change: (config: Table) => Table,
): Promise<ConfigEdit> => {
  const original = await readText(path)
  const bom = original?.startsWith(BOM) ? BOM : ""
  const text = original?.slice(bom.length) ?? ""
  // Cloning gives every table the same prototype, for the comparisons.
  const read = (source: string) => structuredClone(format.parse(source))

  let edited: string
  try {
    const config = read(text)
    if (!isTable(config)) throw new UnexpectedShape("it does not hold an object")
    const wanted = change(config)
    if (isDeepStrictEqual(config, wanted)) return { changes: false, save: async () => {} }
    edited = format.edit(text, wanted)
    if (!isDeepStrictEqual(read(edited), wanted)) throw new UnexpectedShape("a key may appear in it twice")
  } catch (error) {
    if (error instanceof BrokenSyntax)
      throw refusal(path, `it is not valid ${format.name} at ${error.message}`)
    // A library's message may quote the file.
    throw refusal(
      path,
      error instanceof UnexpectedShape ? error.message : "its layout is too unusual to keep",
    )
  }
  // Renaming over the file would succeed even though its owner made it read-only.
  if (original !== undefined) await access(path, constants.W_OK).catch(refuseFor(path))

  return {
    changes: true,
    async save() {
      if ((await readText(path)) !== original) throw refusal(path, "another program has just changed it")
      await mkdir(dirname(path), { recursive: true }).catch(refuseFor(path))
      await writeFileAtomic(path, bom + edited).catch(refuseFor(path))
    },
  }
}

const readText = async (path: string): Promise<string | undefined> => {
  if (!(await lstat(path).catch(() => undefined))) return undefined
  const bytes = await readFile(path).catch(refuseFor(path))
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes)
  } catch {
    throw refusal(path, "it is not saved as UTF-8")
  }
}

const refusal = (path: string, cause: string) =>
  new UsageError(
    `Cannot edit ${path}: ${cause}. The file is untouched. Put that right and try again, or add the entry that --print shows.`,
  )

const refuseFor = (path: string) => (error: Error) => Promise.reject(refusal(path, error.message))
