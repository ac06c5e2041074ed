import { createHash } from "node:crypto"
import {
  entriesOf,
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  printJson,
  type RequestBody,
} from "@countersign/core"
import type { OpenApiDocument } from "../Document.ts"
import { objectOf, textOf } from "../loose.ts"
import { essenceOf, isJsonType, MEDIA_TYPE } from "../mediaTypes.ts"
import type { Media } from "../Operation.ts"
import { stylingOf } from "../parameters.ts"
import { type FileArgument, isFile } from "../schema/files.ts"
import { fieldsOf } from "../schema/inPlace.ts"
import { encodeMultipart, type Part } from "./multipart.ts"
import { asIs, deepEntries, type Pair, pairsOf, queryOf, textOfValue } from "./styles.ts"
import { Unsendable } from "./Unsendable.ts"
import { encodeXml } from "./xml.ts"

const OCTETS = "application/octet-stream"

export interface EncodedBody extends RequestBody {
  readonly contentType: string
}

function bytesOfFile({ base64, content_type }: FileArgument, field: string): Buffer {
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

const isStyled = ({ style, explode, allowReserved }: JsonObject): boolean =>
  (style ?? explode ?? allowReserved) !== undefined

function formPairs(name: string, value: Json, encoding: JsonObject): Array<Pair> {
  const asJson =
    !isStyled(encoding) && (isObject(value) || isJsonType(essenceOf(textOf(encoding.contentType))))
  return pairsOf(name, value, {
    ...stylingOf(encoding, "form"),
    mediaType: asJson ? "application/json" : undefined,
  })
}

function multipartsOf(name: string, value: Json, encoding: JsonObject): Array<Part> {
  const declared = /^[\w.+-]+\/[\w.+-]+(;[ -+\--~]*)?(?=,|$)/.exec(textOf(encoding.contentType).trim())?.[0]
  const textPart = (partName: string, text: string, type?: string) => ({
    name: partName,
    bytes: Buffer.from(text),
    type,
  })
  if (value === null) return []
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
    return deepEntries(name, value, isFile).flatMap(([key, member]) => multipartsOf(key, member, {}))
  const holdsFiles = isList(value) && value.some(isFile)
  if (!holdsFiles && isStyled(encoding))
    return pairsOf(name, value, stylingOf(encoding, "form"), asIs).map(([key, text]) => textPart(key, text))
  if (!holdsFiles && declared && isJsonType(essenceOf(declared)))
    return [textPart(name, printJson(value), declared)]
  if (isList(value))
    return value.flatMap((item) =>
      isList(item) ? textPart(name, printJson(item), "application/json") : multipartsOf(name, item, encoding),
    )
  return [
    isObject(value)
      ? textPart(name, printJson(value), declared ?? "application/json")
      : textPart(name, textOfValue(value), declared),
  ]
}

const shownPart = ({ name, filename, type, bytes }: Part): Json =>
  filename === undefined
    ? { name, text: Buffer.from(bytes).toString() }
    : { name, filename, content_type: type, ...summaryOf(bytes) }

/** The document's order, then the alphabet's, so that the bytes do not depend on how the model ordered its keys. */
function fieldsInOrder(body: Json, declared: ReadonlyArray<string>): Array<[string, Json]> {
  if (!isObject(body)) throw new Unsendable("body", "must be an object of fields")
  const positions = new Map([...new Set(declared)].map((name, index) => [name, index]))
  const position = (name: string) => positions.get(name) ?? positions.size
  return entriesOf(body).sort(([a], [b]) => position(a) - position(b) || (a < b ? -1 : 1))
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

/** `json` is the body as JSON, if that is printed already. */
export function encodeBody(
  document: OpenApiDocument,
  body: Json,
  { type, kind, encoding, schema, xml }: Media,
  json?: string,
): EncodedBody {
  const declaredFields = () => Object.keys(fieldsOf(document, schema))
  const encodingOf = (name: string) => objectOf(memberOf(encoding, name))
  const asText = (text: string): EncodedBody => ({
    ...inCharset(text, type),
    shown: text,
    isJson: false,
  })
  if (kind === "json") return { ...inCharset(json ?? printJson(body), type), shown: body, isJson: true }
  if (xml && typeof body === "object") {
    const text = encodeXml(document, xml, body)
    return {
      contentType: type.replace(/charset="?[\w-]+"?/i, "charset=utf-8"),
      bytes: Buffer.from(text),
      shown: text,
      isJson: false,
    }
  }
  if (kind === "form") {
    return asText(
      queryOf(
        fieldsInOrder(body, declaredFields()).flatMap(([name, value]) =>
          formPairs(name, value, encodingOf(name)),
        ),
      ),
    )
  }
  if (kind === "multipart") {
    const parts = fieldsInOrder(body, declaredFields()).flatMap(([name, value]) =>
      multipartsOf(name, value, encodingOf(name)),
    )
    const { boundary, bytes } = encodeMultipart(parts)
    return { contentType: `${type}; boundary=${boundary}`, bytes, shown: parts.map(shownPart), isJson: false }
  }
  if (!isFile(body)) return asText(textOfValue(body))
  const bytes = bytesOfFile(body, "body")
  return {
    contentType: type === OCTETS ? (body.content_type ?? type) : type,
    bytes,
    shown: summaryOf(bytes),
    isJson: false,
  }
}
