import { type Json, messageOf } from "@countersign/core"
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js"
import { DocumentError } from "../model/DocumentError.ts"

export function decodeFile(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes)
  } catch {
    throw new DocumentError(`${name} is not UTF-8 text. Save it as UTF-8.`)
  }
}

/** JSON or YAML, whatever the file is called. */
export async function parseData(text: string, name: string): Promise<Json | undefined> {
  if (/^\s*</.test(text))
    throw new DocumentError(`${name} is HTML or XML. Give the JSON or YAML document itself.`)
  let jsonProblem: unknown
  if (/^\s*[{[]/.test(text)) {
    try {
      return JSON.parse(text)
    } catch (error) {
      jsonProblem = error // It may still be YAML in flow style, which also allows a trailing comma.
    }
  }
  const { parseYaml } = await import("./yaml.ts")
  try {
    return parseYaml(text) as Json | undefined
  } catch (error) {
    // The lines after the first quote the file, which may hold anything.
    const [problem] = messageOf(error).split("\n")
    const asJson = jsonProblem ? `as JSON (${messageOf(jsonProblem).slice(0, 120)}) or ` : ""
    throw new DocumentError(`${name} cannot be read ${asJson}as YAML: ${problem}`)
  }
}
