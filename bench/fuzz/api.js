// The API that is served, which gives each costly answer by its name.
import { once } from "node:events"
import { createServer } from "node:http"
import { buffer } from "node:stream/consumers"
import { gzipSync } from "node:zlib"
import { ANSWERS, asJson, KB, MB } from "../inputs.js"
import { ODD_ANSWERS } from "./oddAnswers.js"
import { heldAt, SHARES, THINGS } from "./things.js"

const filled = (piece) => (bytes) => piece.repeat(bytes / piece.length)

/** One text each, which masking has to search. */
const LONG_TEXTS = {
  base64: (bytes) => Buffer.alloc(0.75 * bytes, "some bytes of a file").toString("base64"),
  log: filled("12:00:01 ann@example.com asked for https://db:hunter2@example.com/café\n"),
  xml: filled("<item><id>1</id><password>hunter2</password></item>"),
  events: filled('data: {"id":1,"password":"hunter2"}\n\n'),
  quote: (bytes) => `It was refused: ${String(ANSWERS.list(bytes).body)}`,
}

/** Valid JSON that is small, and that little code expects. */
const ODD = {
  deep: `{"id":1,"login":${'[{"a":'.repeat(7000)}1${"}]".repeat(7000)}}`,
  halves: JSON.stringify({ id: "a\ud83d", name: "\udc00", "key\ud83d": ["\ud83d", { login: "\udc00" }] }),
  inherited: '{"id":1,"__proto__":{"name":"a"},"constructor":[1e999,-0],"toJSON":1,"toString":{"":null}}',
}

const packed = (text) => ({
  headers: { "content-type": "application/json", "content-encoding": "gzip" },
  body: gzipSync(text, { level: 1 }),
})

/** By name, each with its size once it is decompressed. */
export function makeAnswers(scale) {
  const sized = (kind, bytes, answer) => [`${kind}-${bytes}`, { ...answer, bytes }]
  const named = (name, text) => [name, { ...asJson(text), bytes: text.length }]
  const [large, largest] = [20 * MB * scale, 60 * MB * scale]
  return new Map([
    ...Object.entries(ANSWERS).flatMap(([kind, make]) =>
      [KB, 200 * KB, large].map((bytes) => sized(kind, bytes, make(bytes, "hostile"))),
    ),
    sized("image", 6 * MB * scale, ODD_ANSWERS.image(6 * MB * scale)),
    sized("gzip", largest, ANSWERS.gzip(largest)),
    sized("empties", largest, packed(`[${"{},".repeat(largest / 3)}{}]`)),
    sized("nested", largest, packed("[".repeat(largest))),
    sized("lines", large, packed('{"id":1}\n'.repeat(large / 9))),
    ...Object.entries(LONG_TEXTS).flatMap(([kind, make]) => [
      sized(`${kind}-alone`, large, {
        headers: { "content-type": "text/xml" },
        body: Buffer.from(make(large)),
      }),
      sized(`${kind}-in-json`, large, packed(JSON.stringify({ content: make(large) }))),
    ]),
    ...Object.entries(ODD_ANSWERS).flatMap(([kind, make]) =>
      [200 * KB, large].map((bytes) => sized(kind, bytes, make(bytes))),
    ),
    ...Object.entries(ODD).flatMap(([kind, text]) => [
      named(kind, text),
      named(`${kind}-listed`, `{"items":[${text}]}`),
    ]),
    ...Object.entries(THINGS).flatMap(([kind, make]) =>
      SHARES.map((share, size) => named(`${kind}-${size}`, JSON.stringify(make(share * scale, heldAt)))),
    ),
  ])
}

/** A name may end in a dot and anything. The last PUT is kept, so that there is something to undo. */
export async function startApi(answers) {
  let written = {}
  async function respond(request, response) {
    const { pathname, searchParams } = new URL(request.url, "http://api")
    const name = pathname.split("/")[2] ?? ""
    const sent = await buffer(request).catch(() => "")
    const put = request.method === "PUT" ? { name, answer: asJson(sent) } : undefined
    if (put && !searchParams.has("dry")) written = put
    const own = put ?? (request.method === "POST" ? { name, answer: asJson('{"id":1}') } : written)
    const {
      status = 200,
      headers,
      body,
    } = (own.name === name ? own.answer : answers.get(name.split(".")[0])) ?? {}
    const link = `<?page=${Number(searchParams.get("page") ?? 1) + 1}>; rel="next"`
    response.writeHead(body ? status : 204, body && { link, ...headers }).end(body)
  }
  const server = createServer({ keepAliveTimeout: 60_000 }, (...exchange) => void respond(...exchange))
  await once(server.listen(0, "127.0.0.1"), "listening")
  return `http://127.0.0.1:${server.address().port}`
}
