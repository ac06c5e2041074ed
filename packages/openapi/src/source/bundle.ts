import { type Json, type JsonObject, memberOf, messageOf } from "@countersign/core"
import { FILES } from "../model/Document.ts"
import { DocumentError } from "../model/DocumentError.ts"
import { textOf } from "../model/loose.ts"
import { parseData, readText } from "./parse.ts"
import { nameOf, type Read } from "./read.ts"

const MAX_FILES = 10_000
const MAX_DEPTH = 1000
const READS_AT_ONCE = 16
/** Under these keys a `$ref` is data, or belongs to a part of the document that no tool uses. */
const UNUSED = new Set([
  "example",
  "examples",
  "const",
  "enum",
  "x-examples",
  "x-codeSamples",
  "x-code-samples",
])

/** Before a brace, `$ref` is the name of a field, as Kubernetes has one. */
export const mayReferOutward = (text: string): boolean => /\$ref["']?\s*:(?!\s*(["']?#|\{))/.test(text)

type Reference = { $ref: string }

function referencesIn(root: unknown): { references: Array<Reference>; ids: Set<string> } {
  const references: Array<Reference> = []
  const ids = new Set<string>()
  const seen = new Set<object>()
  function visit(node: unknown, depth: number, keysAreNames: boolean): void {
    if (typeof node !== "object" || node === null || seen.has(node)) return
    if (depth > MAX_DEPTH)
      throw new DocumentError(`The document is nested deeper than the limit of ${MAX_DEPTH}.`)
    seen.add(node)
    if ("$ref" in node && typeof node.$ref === "string") references.push(node as Reference)
    if ("$id" in node && typeof node.$id === "string") ids.add(node.$id)
    for (const [key, member] of Object.entries(node)) {
      if (keysAreNames || !UNUSED.has(key)) visit(member, depth + 1, !keysAreNames && key === "properties")
    }
  }
  visit(root, 0, false)
  return { references, ids }
}

/**
 * Reads every file that the document refers to into it, and points the references there. It changes `root`.
 * A file that cannot be read is kept as its reason, so that it costs only the operations that need it.
 */
export async function bundle(root: JsonObject, rootUrl: URL, read: Read): Promise<JsonObject> {
  const files: Array<{ value?: Json | undefined; error?: string }> = []
  const pointers = new Map([[rootUrl.href, "#"]])
  const queue: Array<() => Promise<void>> = []

  function pointerTo(url: URL, from: URL): string {
    const forbidden = url.protocol === "file:" ? from.protocol !== "file:" : !/^https?:$/.test(url.protocol)
    const known = forbidden ? undefined : pointers.get(url.href)
    if (known) return known
    if (files.length >= MAX_FILES)
      throw new DocumentError(`The document refers to more than ${MAX_FILES} files.`)
    const file: (typeof files)[number] = {}
    const pointer = `#/${FILES}/${files.push(file) - 1}/value`
    if (forbidden) {
      file.error = `${nameOf(from)} may not refer to a ${url.protocol} URL.`
      return pointer
    }
    pointers.set(url.href, pointer)
    queue.push(async () => {
      try {
        const { text, url: foundAt } = await readText(read, url)
        file.value = await parseData(text, nameOf(url))
        rewrite(file.value, foundAt, pointer)
      } catch (error) {
        if (error instanceof DocumentError && error.passing) throw error
        file.error = messageOf(error)
      }
    })
    return pointer
  }

  function rewrite(value: Json | undefined, url: URL, own: string): void {
    const { references, ids } = referencesIn(value)
    // OpenAPI 3.2's `$self` is the name that a file goes by. What lies beside that name is read from beside the file.
    const name = textOf(memberOf(value, "$self"))
    const self = (name && URL.parse(name, url.href)) || url
    if (!pointers.has(self.href)) pointers.set(self.href, own)
    const folder = self.href.replace(/[^/]*$/, "")
    function located(location: string): URL {
      const named = URL.parse(location, self.href)
      if (named && pointers.has(named.href)) return named
      return new URL(
        self !== url && folder && named?.href.startsWith(folder)
          ? `./${named.href.slice(folder.length)}`
          : location,
        url,
      )
    }
    for (const reference of references) {
      const [location = "", fragment = ""] = reference.$ref.split("#")
      if (ids.has(location) || !URL.canParse(location, url.href)) continue
      const file = location === "" ? own : pointerTo(located(location), url)
      reference.$ref = fragment === "" || fragment.startsWith("/") ? file + fragment : `#${fragment}`
    }
  }

  rewrite(root, rootUrl, "#")
  while (queue.length > 0) await Promise.all(queue.splice(0, READS_AT_ONCE).map((load) => load()))
  return files.length > 0 ? { ...root, [FILES]: files } : root
}
