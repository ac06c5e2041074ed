// Answers that are large in a way that a list of records is not.
import { asJson, range } from "../inputs.js"

const filled = (piece, bytes) => Buffer.alloc(bytes, piece, "latin1")
const repeated = (piece, bytes) => piece.repeat(bytes / piece.length)
const typed = (type, body) => ({ headers: type ? { "content-type": type } : {}, body })
const withKeys = (piece, count) => (bytes) =>
  asJson(`{"id":1,${range(count, (n) => `"${n}${repeated(piece, bytes / count)}":"a"`).join()}}`)
const wide = (bytes, value, each = 40) => `{${range(bytes / each, (n) => `"key${n}":${value}`).join()}}`
const failing = (status, make) => (bytes) => ({ ...make(bytes), status })

/** Each as a function of its size. */
export const ODD_ANSWERS = {
  key: withKeys("k", 1),
  camelKeys: withKeys("aB", 20),
  secretKeys: withKeys("password_", 20),
  name: (bytes) => asJson(`{"id":"${repeated("a b", bytes / 2)}","name":"${repeated("aB", bytes / 2)}"}`),
  number: (bytes) => asJson(`{"id":${repeated("1", bytes)}}`),
  bareNumber: (bytes) => asJson(filled("1", bytes)),
  spaces: (bytes) => asJson(`{"id":${repeated(" ", bytes)}1}`),
  wide: (bytes) => asJson(wide(bytes, 1)),
  tooWide: (bytes) => asJson(wide(bytes, 1, 15)),
  secret: (bytes) => asJson(`{"kind":"Secret","apiVersion":"v1","data":${wide(bytes, '"YQ=="')}}`),
  wideError: failing(500, (bytes) => asJson(wide(bytes, 1))),
  listedError: failing(422, (bytes) =>
    asJson(`{"errors":[${range(bytes / 25, () => '{"message":"No"}').join()}]}`),
  ),
  textError: failing(403, (bytes) => typed("text/html", filled("<p>No</p>", bytes))),
  latin: (bytes) => typed("text/plain; charset=iso-8859-1", filled("caf\xe9 ", bytes)),
  japanese: (bytes) => typed("text/plain; charset=shift_jis", filled("\x82\xa0", bytes)),
  utf16: (bytes) =>
    typed("application/json", Buffer.from(`\uFEFF["${repeated("a", bytes / 2)}"]`, "utf16le")),
  invalid: (bytes) => typed("application/json", Buffer.from(`["${"a\xff".repeat(bytes / 2)}"]`, "latin1")),
  untyped: (bytes) => typed(undefined, Buffer.from("café ".repeat(bytes / 6))),
  download: (bytes) => typed("application/octet-stream", Buffer.from("café ".repeat(bytes / 6))),
  image: (bytes) => typed("image/png", filled("\x89PNG", bytes)),
  headers: () => {
    const { headers, body } = asJson('{"id":1}')
    return { headers: { ...headers, link: "<".repeat(15_000) }, body }
  },
}
