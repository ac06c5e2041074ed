import { InvalidSettings, messageOf } from "@countersign/core"
import { decodeFile, type OpenApiDocument, type Source } from "@countersign/openapi"

export const isParsed = (source: Source): source is OpenApiDocument =>
  typeof source === "object" && "follow" in source && typeof source.follow === "function"

export const isRemote = (source: Source): boolean =>
  (typeof source === "string" || source instanceof URL) && /^https?:/i.test(String(source))

/** A document however it was given, as a path, a URL or its JSON. Throws `InvalidSettings`. */
export function sourceOf(given: Source): Source {
  if (isParsed(given)) return given.root
  const source = given instanceof Uint8Array ? decodeFile(given, "The document") : given
  if (typeof source !== "string" || !/^\s*\{|\n./.test(source)) return source
  try {
    return JSON.parse(source.trim())
  } catch (error) {
    throw new InvalidSettings({
      message: `The document was given as text that is not JSON (${messageOf(error).slice(0, 120)}). Give its path, its URL or the parsed value.`,
    })
  }
}
