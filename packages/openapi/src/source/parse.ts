import { type Json, messageOf } from "@countersign/core"
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js"
import { DocumentError } from "../model/DocumentError.ts"
import { nameOf, type Read } from "./read.ts"

export function decodeFile(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes)
  } catch {
    throw new DocumentError(`${name} is not UTF-8 text. Save it as UTF-8.`)
  }
}

/** The bytes are not kept, so a large document is parsed without them in memory. */
export const readText = (read: Read, at: URL): Promise<{ readonly url: URL; readonly text: string }> =>
  read(at).then(({ url, bytes }) => ({ url, text: decodeFile(bytes, nameOf(url)) }))

/** What to say of a slip that a parser's own message does not name. */
export const hintFor = (text: string): string =>
  /^\s*```/.test(text)
    ? " Remove the Markdown code fence around it."
    : /:\u00a0|^ *\u00a0/m.test(text)
      ? " It has a no-break space where a plain space belongs."
      : ""

async function parseSloppyJson(text: string): Promise<Json | undefined> {
  const result = (await import("effect/encoding/Jsonc")).parse(text, { allowTrailingComma: true })
  return result._tag === "Success" ? (result.success as Json) : undefined
}

/** JSON, also with comments and trailing commas, or YAML, whatever the file is called. */
export async function parseData(text: string, name: string): Promise<Json | undefined> {
  if (/^\s*</.test(text))
    throw new DocumentError(`${name} is HTML or XML. Give the JSON or YAML document itself.`)
  let asJson = ""
  if (/^\s*[{[/]/.test(text)) {
    try {
      return JSON.parse(text)
    } catch (error) {
      const value = await parseSloppyJson(text)
      if (value !== undefined) return value
      asJson = `as JSON (${messageOf(error).slice(0, 120)}) or ` // It may still be YAML in flow style.
    }
  }
  const { parseYaml } = await import("./yaml.ts")
  try {
    return parseYaml(text) as Json | undefined
  } catch (error) {
    // The lines after the first quote the file, which may hold anything.
    const [problem] = messageOf(error).split("\n")
    throw new DocumentError(`${name} cannot be read ${asJson}as YAML: ${problem}.${hintFor(text)}`)
  }
}
