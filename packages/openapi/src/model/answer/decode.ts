import { isUtf8 } from "node:buffer"
import { StringDecoder } from "node:string_decoder"
import {
  type ApiRequest,
  type ApiResponse,
  type Body,
  type Json,
  JsonTooLarge,
  mayHoldSecrets,
  parseInSteps,
  parseJson,
  parseLinesInSteps,
  someInSteps,
  splitQuery,
  type Steps,
} from "@countersign/core"
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js"
import { bufferOf } from "../bytes.ts"
import { essenceOf, isJsonLinesType, isJsonType, isTextType } from "../mediaTypes.ts"

export interface Decoded {
  readonly body: Body
  /** Set when the body is a list of values that came one to a line. */
  readonly isLines?: boolean | undefined
  /** Set when its text shows no sign of a secret, which spares most reads a walk. */
  readonly looksHarmless?: boolean | undefined
  /** Says so when the text is not all that the bytes meant. */
  readonly undecodable?: string | undefined
}

const utf8 = new TextDecoder()
const CHARSET = /charset="?(?!binary)([^";\s]+)/i
const XML_DECLARATION = /^<\?xml[^>]*\sencoding\s*=\s*["']([\w-]+)/

function attempt<A>(make: () => A): A | undefined {
  try {
    return make()
  } catch {
    return undefined
  }
}

/** What a text says that it is in, in the order of RFC 7303. JSON has no charset (RFC 8259), unless it is not UTF-8. */
function encodingOf({ body, headers }: ApiResponse, mediaType: string): string {
  const label =
    getBOMEncoding(body) ??
    ((isJsonType(mediaType) || isJsonLinesType(mediaType)) && isUtf8(body)
      ? undefined
      : (
          CHARSET.exec(headers["content-type"] ?? "") ??
          XML_DECLARATION.exec(String.fromCharCode(...body.subarray(0, 100)))
        )?.[1])
  return (label && attempt(() => new TextDecoder(label).encoding)) || "utf-8"
}

const DECODED_AT_ONCE = 1024 * 1024
/** Other encodings, and invalid bytes, are ten times slower than UTF-8. */
const CONVERTED_AT_ONCE = 128 * 1024

/** A text, or the bytes of a long one in UTF-8, which need not be decoded whole if they are JSON. */
type Text = string | Buffer

function* converted({ body, incomplete }: ApiResponse, encoding: string, fatal: boolean): Steps<Text> {
  const [decoder, pieces] = [new TextDecoder(encoding, { fatal }), new Array<Buffer>()]
  for (let at = 0; at < body.length; at += CONVERTED_AT_ONCE) {
    pieces.push(Buffer.from(decoder.decode(body.subarray(at, at + CONVERTED_AT_ONCE), { stream: true })))
    yield
  }
  // A body that was cut off may end inside a character.
  if (!incomplete) pieces.push(Buffer.from(decoder.decode()))
  const bytes = Buffer.concat(pieces)
  return bytes.length > DECODED_AT_ONCE ? bytes : bytes.toString()
}

/** Nothing if a byte is not valid in the encoding. */
function* validText(response: ApiResponse, encoding: string): Steps<Text | undefined> {
  const { body } = response
  if (encoding === "utf-8" && isUtf8(body))
    return body.length <= DECODED_AT_ONCE
      ? utf8.decode(body)
      : bufferOf(body).subarray(getBOMEncoding(body) ? Buffer.byteLength("\uFEFF") : 0)
  try {
    return yield* converted(response, encoding, true)
  } catch {
    return undefined
  }
}

function* piecesOf(text: Text): Generator<string> {
  if (typeof text === "string") return yield text
  const decoder = new StringDecoder()
  for (let at = 0; at < text.length; at += DECODED_AT_ONCE)
    yield decoder.write(text.subarray(at, at + DECODED_AT_ONCE))
}

/** 60 MB at once take 200 ms. */
function* wholeOf(text: Text): Steps<string> {
  let whole = ""
  for (const piece of piecesOf(text)) {
    whole += piece
    yield
  }
  return whole
}

/** Nothing for text that is not JSON. */
function* ifJson<A>(parsing: Steps<A>): Steps<A | undefined> {
  try {
    return yield* parsing
  } catch (error) {
    if (error instanceof JsonTooLarge) throw error
    return undefined
  }
}

/** One value to a line, as a watch sends them. A stream that was cut off may end in half a line. */
function* parseLines(text: string, cutOff: boolean): Steps<Json | undefined> {
  const whole = cutOff ? text.slice(0, text.lastIndexOf("\n") + 1) : text
  const values = yield* ifJson(parseLinesInSteps(whole, parseJson))
  return values?.length ? values : undefined
}

/** These say nothing of the content, which may well be text. */
const ANY_BYTES = /octet-stream$|^application\/(x-|force-)?(download|binary|unknown)$/

/** What JSON is carelessly labelled as. */
const CARELESS = /^text\/(plain|html|javascript)$|octet-stream$/

/** No text holds a control character but for white space and a terminal's colours. */
const CONTROL = /[^\P{Cc}\s\u001b]/u // oxlint-disable-line no-control-regex

function beginsWith(start: RegExp, text: Text): boolean {
  const [first = ""] = piecesOf(text)
  return start.test(first)
}

function* isReadable(text: Text): Steps<boolean> {
  return !beginsWith(/^%PDF-/, text) && !(yield* someInSteps(piecesOf(text), (piece) => CONTROL.test(piece)))
}

function* bodyOf(given: Text, mediaType: string, cutOff: boolean, expectsJson: boolean): Steps<Decoded> {
  const mayBeJson = mediaType === "" || isJsonType(mediaType)
  const isParsed = mayBeJson || (expectsJson && CARELESS.test(mediaType) && beginsWith(/^\s*[{[]/, given))
  const value = isParsed ? yield* ifJson(parseInSteps(given, parseJson)) : undefined
  if (value !== undefined)
    return {
      body: { kind: "json", value },
      looksHarmless: typeof given === "string" && !mayHoldSecrets(given),
    }
  const text = yield* wholeOf(given)
  const lines = mayBeJson || isJsonLinesType(mediaType) ? yield* parseLines(text, cutOff) : undefined
  return lines === undefined
    ? { body: { kind: "text", text, mediaType: mediaType || "text/plain" } }
    : { body: { kind: "json", value: lines }, isLines: true }
}

/** The answer's own `Content-Type` decides, since documents are often wrong about it. Throws `JsonTooLarge`. */
export function* decodeBody(response: ApiResponse, request: ApiRequest): Steps<Decoded> {
  const { body: bytes, headers, status } = response
  if (bytes.length === 0) return { body: { kind: "empty" } }
  const mediaType = essenceOf(headers["content-type"] ?? "")
  const cutOff = response.incomplete !== undefined
  // A file that holds JSON is still a file, to be given as it is written.
  const expectsJson = isJsonType(essenceOf(request.headers.accept ?? "")) && !headers["content-disposition"]
  if (isJsonType(mediaType) || isTextType(mediaType)) {
    const encoding = encodingOf(response, mediaType)
    const valid = yield* validText(response, encoding)
    const text = valid ?? (yield* converted(response, encoding, false))
    const decoded = yield* bodyOf(text, mediaType, cutOff, expectsJson)
    return valid === undefined
      ? { ...decoded, undecodable: `Some bytes are not valid ${encoding}, and are shown as U+FFFD.` }
      : decoded
  }
  // Some servers put a charset on every type, so any other is text only if it is UTF-8.
  const mayBeText =
    (mediaType === "" || status >= 400 || CHARSET.test(headers["content-type"] ?? "")) &&
    !mediaType.startsWith("image/")
  const text = mayBeText || ANY_BYTES.test(mediaType) ? yield* validText(response, "utf-8") : undefined
  if (text !== undefined && (mayBeText || (yield* isReadable(text))))
    return yield* bodyOf(text, mediaType, cutOff, expectsJson)
  const [source] = splitQuery(request.path)
  return { body: { kind: "binary", bytes, mediaType: mediaType || "application/octet-stream", source } }
}
