import { type ApiResponse, type Body, type Json, parseJson } from "@countersign/core"
import { essenceOf, isJsonLinesType, isJsonType, isTextType } from "../mediaTypes.ts"

const utf8 = new TextDecoder("utf-8", { fatal: true })

/** Nothing for bytes that are not text in the charset that they claim. */
function textOf({ body, headers, incomplete }: ApiResponse): string | undefined {
  const charset = /charset="?([^";\s]+)/i.exec(headers["content-type"] ?? "")?.[1]?.toLowerCase() ?? "utf-8"
  try {
    // As a stream, a body may end inside a character.
    return charset === "utf-8" && !incomplete
      ? utf8.decode(body)
      : new TextDecoder(charset, { fatal: true }).decode(body, { stream: true })
  } catch {
    return undefined
  }
}

function attempt(parse: () => Json): Json | undefined {
  try {
    return parse()
  } catch {
    return undefined
  }
}

/** One value to a line, as a watch sends them. A stream that was cut off may end in half a line. */
function parseLines(text: string, cutOff: boolean): Json | undefined {
  const lines = (cutOff ? text.slice(0, text.lastIndexOf("\n") + 1) : text)
    .split("\n")
    .filter((line) => line.trim() !== "")
  return lines.length > 0 ? attempt(() => lines.map(parseJson)) : undefined
}

/** The answer's own `Content-Type` decides, since documents are often wrong about it. */
export function decodeBody(response: ApiResponse, source: string): Body {
  if (response.body.length === 0) return { kind: "empty" }
  const mediaType = essenceOf(response.headers["content-type"] ?? "")
  const mayBeJson = mediaType === "" || isJsonType(mediaType)
  const isText =
    mayBeJson ||
    isTextType(mediaType) ||
    response.status >= 400 ||
    /charset=/i.test(response.headers["content-type"] ?? "")
  const text = isText && !/^image\/(?!svg)/.test(mediaType) ? textOf(response) : undefined
  if (text === undefined)
    return {
      kind: "binary",
      bytes: response.body,
      mediaType: mediaType || "application/octet-stream",
      source,
    }
  let value = mayBeJson ? attempt(() => parseJson(text)) : undefined
  if (value === undefined && (mayBeJson || isJsonLinesType(mediaType)))
    value = parseLines(text, response.incomplete !== undefined)
  return value === undefined
    ? { kind: "text", text, mediaType: mediaType || "text/plain" }
    : { kind: "json", value }
}
