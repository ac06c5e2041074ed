import { createHash } from "node:crypto"
import {
  type ApiRequest,
  compare,
  entriesOf,
  isList,
  isObject,
  type Json,
  type JsonObject,
  keysOf,
  mapInSteps,
  memberOf,
  printInSteps,
  printJson,
  type RequestBody,
  type Steps,
} from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { objectOf, textOf } from "../loose.ts"
import { essenceOf, isJsonType, MEDIA_TYPE } from "../mediaTypes.ts"
import type { Media } from "../Operation.ts"
import { stylingOf } from "../parameters.ts"
import { type FileArgument, isFile } from "../schema/files.ts"
import { fieldsOf } from "../schema/inPlace.ts"
import { encodeMultipart, type Part } from "./multipart.ts"
import {
  asIs,
  checkStylable,
  deepEntries,
  escapeFor,
  type Pair,
  pairsOf,
  queryOf,
  styleInSteps,
  textOfValue,
  weightToEscape,
} from "./styles.ts"
import { Unsendable } from "./Unsendable.ts"
import { encodeXml } from "./xml.ts"

const OCTETS = "application/octet-stream"
const LONGEST_FILENAME = 4096

export interface EncodedBody extends RequestBody {
  readonly contentType: string
}

export interface BuiltRequest extends ApiRequest {
  readonly body?: EncodedBody | undefined
}

function bytesOfFile({ base64, content_type, filename = "" }: FileArgument, field: string): Buffer {
  if (filename.length > LONGEST_FILENAME)
    throw new Unsendable(`${field}.filename`, `must be at most ${LONGEST_FILENAME} characters`)
  if (content_type !== undefined && !MEDIA_TYPE.test(content_type)) {
    throw new Unsendable(`${field}.content_type`, "must be a media type, such as image/png")
  }
  // Node's decoder skips what it does not know, which would send a damaged file without a word.
  const digits = base64.replace(/\s+/g, "").replace(/={1,2}$/, "")
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1)
    throw new Unsendable(`${field}.base64`, "is not base64")
  return Buffer.from(digits, "base64")
}

const summaryOf = (bytes: Uint8Array): JsonObject => ({
  bytes: bytes.length,
  sha256: createHash("sha256").update(bytes).digest("hex"),
})

/** A field of a form or a multipart body. */
interface Field {
  readonly name: string
  readonly value: Json
  readonly encoding: JsonObject
  /** The value, printed, if it is sent as JSON. */
  readonly json?: string | undefined
}

const isStyled = ({ style, explode, allowReserved }: JsonObject): boolean =>
  (style ?? explode ?? allowReserved) !== undefined

const isJsonInForm = (value: Json, encoding: JsonObject): boolean =>
  !isStyled(encoding) && (isObject(value) || isJsonType(essenceOf(textOf(encoding.contentType))))

function* formPairs({ name, value, encoding, json }: Field): Steps<Array<Pair>> {
  const styling = stylingOf(encoding, "form")
  return yield* styleInSteps((escape) => pairsOf(name, json ?? value, styling, escape), escapeFor(styling))
}

const typeOfPart = (encoding: JsonObject): string | undefined =>
  /^[\w.+-]+\/[\w.+-]+(;[ -+\--~]*)?(?=,|$)/.exec(textOf(encoding.contentType).trim())?.[0]

const holdsFiles = (value: Json): boolean => isList(value) && value.some(isFile)

const isJsonPart = (value: Json, encoding: JsonObject): boolean =>
  value !== null &&
  !isFile(value) &&
  !holdsFiles(value) &&
  !isStyled(encoding) &&
  (isObject(value) || isJsonType(essenceOf(typeOfPart(encoding) ?? "")))

const textPart = (name: string, text: string, type?: string): Part => ({
  name,
  bytes: Buffer.from(text),
  type,
})

function multipartsOf({ name, value, encoding, json }: Field): Array<Part> {
  const declared = typeOfPart(encoding)
  if (value === null) return []
  if (isJsonPart(value, encoding))
    return [textPart(name, json ?? printJson(value), declared ?? "application/json")]
  if (isFile(value)) {
    // Many servers take a part with no file name for a plain field.
    return [
      {
        name,
        filename: value.filename || name,
        type: value.content_type ?? declared ?? OCTETS,
        bytes: bytesOfFile(value, `body.${name}`),
      },
    ]
  }
  if (encoding.style === "deepObject" && isObject(value))
    return deepEntries(name, value, isFile).flatMap(([key, member]) =>
      multipartsOf({ name: key, value: member, encoding: {} }),
    )
  if (!holdsFiles(value) && isStyled(encoding))
    return pairsOf(name, value, stylingOf(encoding, "form"), asIs).map(([key, text]) => textPart(key, text))
  if (isList(value))
    return value.flatMap((item) =>
      isList(item)
        ? textPart(name, printJson(item), "application/json")
        : multipartsOf({ name, value: item, encoding }),
    )
  return [textPart(name, textOfValue(value), declared)]
}

const shownPart = ({ name, filename, type, bytes }: Part): Json =>
  filename === undefined
    ? { name, text: Buffer.from(bytes).toString() }
    : { name, filename, content_type: type, ...summaryOf(bytes) }

/** The document's order, then the alphabet's, so that the bytes do not depend on how the model ordered its keys. */
function* fieldsInOrder(
  document: OpenApiDocument,
  body: Json,
  { kind, encoding, schema }: Media,
): Steps<Array<Field>> {
  if (!isObject(body)) throw new Unsendable("body", "must be an object of fields")
  checkStylable("body", keysOf(body), weightToEscape)
  const isJson = kind === "form" ? isJsonInForm : isJsonPart
  const fields: Array<Field> = []
  for (const [name, value] of entriesOf(body)) {
    const own = objectOf(memberOf(encoding, name))
    const json = isJson(value, own) ? yield* printInSteps(value, printJson) : undefined
    fields.push({ name, value, encoding: own, json })
    yield
  }
  const styled = fields.filter(({ value, json }) => json === undefined && typeof value === "object")
  checkStylable("body", Object.fromEntries(styled.map(({ name, value }) => [name, value])), () => 1)

  const positions = new Map(Object.keys(fieldsOf(document, schema)).map((name, index) => [name, index]))
  const position = ({ name }: Field) => positions.get(name) ?? positions.size
  return fields.sort((a, b) => position(a) - position(b) || compare(a.name, b.name))
}

/** In Latin-1 where that is declared and can hold the text. Otherwise in UTF-8, and labelled so. */
function inCharset(text: string, type: string): Pick<EncodedBody, "contentType" | "bytes"> {
  const [label = "", charset = "utf-8"] = /charset="?([\w-]+)"?/i.exec(type) ?? []
  if (/^(iso-8859-1|latin-?1)$/i.test(charset) && !/[\u0100-\uffff]/.test(text))
    return { contentType: type, bytes: Buffer.from(text, "latin1") }
  return {
    contentType: /^utf-?8$/i.test(charset) ? type : type.replace(label, "charset=utf-8"),
    bytes: Buffer.from(text),
  }
}

/** Throws `Unsendable`. */
export function* encodeBody(document: OpenApiDocument, body: Json, media: Media): Steps<EncodedBody> {
  const { type, kind, xml } = media
  const asText = (text: string): EncodedBody => ({
    ...inCharset(text, type),
    shown: text,
    isJson: false,
  })
  if (kind === "json")
    return { ...inCharset(yield* printInSteps(body, printJson), type), shown: body, isJson: true }
  if (xml && typeof body === "object") {
    const text = yield* encodeXml(document, xml, body)
    return {
      contentType: type.replace(/charset="?[\w-]+"?/i, "charset=utf-8"),
      bytes: Buffer.from(text),
      shown: text,
      isJson: false,
    }
  }
  if (kind === "form") {
    const pairs: Array<Pair> = []
    for (const field of yield* fieldsInOrder(document, body, media)) {
      pairs.push(...(yield* formPairs(field)))
      yield
    }
    return asText(queryOf(pairs))
  }
  if (kind === "multipart") {
    const parts = (yield* mapInSteps(yield* fieldsInOrder(document, body, media), multipartsOf)).flat()
    const { boundary, bytes } = yield* encodeMultipart(parts)
    const shown = yield* mapInSteps(parts, shownPart)
    return { contentType: `${type}; boundary=${boundary}`, bytes, shown, isJson: false }
  }
  if (!isFile(body))
    return asText(typeof body === "object" ? yield* printInSteps(body, printJson) : textOfValue(body))
  const bytes = bytesOfFile(body, "body")
  return {
    contentType: type === OCTETS ? (body.content_type ?? type) : type,
    bytes,
    shown: summaryOf(bytes),
    isJson: false,
  }
}
