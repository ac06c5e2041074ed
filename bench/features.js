import assert from "node:assert/strict"
import { randomUUID } from "node:crypto"
import { API_KEY, PAGE_ITEMS } from "./api.js"
import { filler } from "./document.js"
import { BIG_INTEGER, ITEM_BYTES, items, KB, MB, range } from "./inputs.js"

/**
 * @typedef {object} Feature
 * @property {number} size The small input. The large one is ten times this.
 * @property {string} unit
 * @property {(size: number, api: object) => (call: Function) => Promise<void>} prepare Gives one verified use.
 * @property {number} [uses] How many are timed on the small input.
 * @property {number} [atOnce] How many of them are in flight. One by default.
 * @property {string[]} [through] The interfaces that have it. All by default.
 * @property {"json" | "yaml"} [document] The size is that of a document in this format.
 * @property {"start" | "first use"} [cold] One use is timed, from this moment and with no warming up.
 * @property {"issuer" | "database"} [needs]
 */

const SERVERS = ["stdio", "http", "library"]
const SHARED = ["http", "library"]

function succeeded({ text, isError }, expected) {
  assert.ok(!isError && text.includes(expected), `Expected ${expected} in: ${text.slice(0, 400)}`)
}

function answered({ text, isError }) {
  assert.ok(!isError, text.slice(0, 400))
  return JSON.parse(text)
}

export const reading =
  (kind, expected = "item-0") =>
  (size) =>
  async (call, bearer) =>
    succeeded(await call("get_answer", { path: { kind, bytes: String(size) } }, bearer), expected)

const largeAnswer = (prepare) => ({ size: 2 * MB, unit: "bytes", uses: 2, prepare })

const sendsJson = (tool) => (size) => {
  const body = items(size)
  const received = Buffer.byteLength(JSON.stringify(body))
  return async (call) => assert.equal(answered(await call(tool, { body })).received, received)
}

function confirmedWrite(size) {
  const rest = items(size)
  return async (call) => {
    const body = [{ id: randomUUID() }, ...rest]
    const first = await call("replace_items", { body })
    // The command confirms by itself.
    const done = first.token ? await call("replace_items", { body, confirmation_token: first.token }) : first
    assert.equal(answered(done).received, Buffer.byteLength(JSON.stringify(body)))
  }
}

const READ = { path: { kind: "list", bytes: String(KB) } }

const directReads = (size) => async (call) => {
  for (let read = 0; read < size; read++) succeeded(await call("get_answer", READ), "item-0")
}

const scriptReads = (size) => async (call) => {
  const code = `let last; for (let n = 0; n < ${size}; n++) last = await api.get_answer(${JSON.stringify(READ)}); return last`
  succeeded(await call("run_script", { code }), "item-0")
}

const appliedPlan = (size) => async (call) => {
  const code = `for (let n = 0; n < ${size}; n++) await api.replace_items({ body: [{ id: "${randomUUID()}" + n }] })`
  const args = { plan: answered(await call("run_script", { code })).plan.id }
  const { token } = await call("apply_plan", args)
  assert.equal(
    answered(await call("apply_plan", { ...args, confirmation_token: token })).counts.succeeded,
    size,
  )
}

const callers = (bearerOf) => ({
  size: 10,
  unit: "callers",
  uses: 16_000, // With fewer, the JIT compiler outweighs the difference between two kinds of caller.
  atOnce: 16,
  through: SHARED,
  prepare(size, api) {
    const bearers = range(size, (n) => bearerOf(n, api))
    let turn = 0
    return (call) => reading("list")(KB)(call, bearers[turn++ % size])
  },
})

const ofDocument = (document, rest) => ({ size: 300, unit: "operations", document, ...rest })

const callsFiller = (size) => async (call) =>
  succeeded(await call(filler(size - 1).name, { body: { next: { size: 1 } } }), "received")

const searches = (size) => {
  let turn = 0
  return async (call) => {
    const { name, summary } = filler((turn += 7) % size)
    succeeded(await call("search_operations", { query: summary }), name)
  }
}

/** @type {Record<string, Feature>} */
export const FEATURES = {
  "document-json": ofDocument("json", { cold: "start", prepare: () => reading("list")(KB) }),
  "document-yaml": ofDocument("yaml", { cold: "start", prepare: () => reading("list")(KB) }),
  "linked-schemas": ofDocument("json", { cold: "first use", through: SERVERS, prepare: callsFiller }),
  "search-first": ofDocument("json", { cold: "first use", through: SERVERS, prepare: searches }),
  "search-later": ofDocument("json", { uses: 50, through: SERVERS, prepare: searches }),
  "caller-key": callers((n) => `${API_KEY}-${n}`),
  "caller-jwt": { ...callers((n, api) => api.tokenFor(`caller-${n}`)), needs: "issuer" },
  "confirm-local": { size: KB, unit: "bytes", uses: 50, prepare: confirmedWrite },
  "confirm-postgres": { size: KB, unit: "bytes", uses: 50, needs: "database", prepare: confirmedWrite },
  "confirm-large": { size: 300 * KB, unit: "bytes", uses: 4, prepare: confirmedWrite },
  "direct-reads": { size: 300, unit: "reads", uses: 10, through: SERVERS, prepare: directReads },
  "script-reads": { size: 300, unit: "reads", uses: 10, prepare: scriptReads },
  plan: { size: 100, unit: "steps", uses: 10, through: SERVERS, prepare: appliedPlan },
  "own-tool": {
    size: 100,
    unit: "items",
    uses: 100,
    through: ["library"],
    prepare(size) {
      const prices = range(size, (n) => ({ id: `item-${n}`, price: 2 }))
      return async (call) => assert.equal(answered(await call("total_price", { prices })).total, 2 * size)
    },
  },
  "composed-tool": {
    size: 100 * KB,
    unit: "bytes",
    uses: 20,
    through: ["library"],
    prepare: (size) => async (call) =>
      assert.equal(
        answered(await call("count_items", { bytes: String(size) })).count,
        (2 * size) / ITEM_BYTES,
      ),
  },
  select: largeAnswer((size) => async (call) => {
    const args = {
      path: { kind: "list", bytes: String(size) },
      select: "items[?status == 'closed'].id | [-1]",
    }
    succeeded(await call("get_answer", args), `"item-${Math.floor((size / ITEM_BYTES - 1) / 3) * 3}"`)
  }),
  pages: {
    size: 5,
    unit: "pages",
    uses: 8,
    prepare: (pages) => async (call) =>
      assert.equal(
        answered(await call("list_pages", { pages, select: "length(@)" })).data,
        pages * PAGE_ITEMS,
      ),
  },
  upload: {
    size: 250 * KB,
    unit: "bytes",
    uses: 10,
    prepare(size) {
      const body = { file: { base64: Buffer.alloc(size, "sample").toString("base64"), filename: "a.bin" } }
      return async (call) => assert.ok(answered(await call("upload", { body })).received > size)
    },
  },
  "arguments-list": { size: 300 * KB, unit: "bytes", uses: 4, prepare: sendsJson("add_items") },
  "arguments-unique": { size: 300 * KB, unit: "bytes", uses: 4, prepare: sendsJson("add_set") },
  "arguments-form": {
    size: 2000,
    unit: "fields",
    uses: 4,
    prepare(size) {
      const body = Object.fromEntries(range(size, (n) => [`f${(n * 7919) % size}`, "value"]))
      const received = String(new URLSearchParams(body)).length
      return async (call) => assert.equal(answered(await call("send_form", { body })).received, received)
    },
  },
  "arguments-wrong": {
    size: 5000,
    unit: "items",
    uses: 4,
    prepare: (size) => async (call) => {
      const { text, isError } = await call("add_items", { body: range(size, (id) => ({ id: [id] })) })
      assert.ok(isError && text.includes("body[0].id must be string"), text.slice(0, 400))
    },
  },
  "answer-1kb": { size: KB, unit: "bytes", uses: 200, prepare: reading("list") },
  "answer-1mb": { size: 100 * KB, unit: "bytes", uses: 20, prepare: reading("list") },
  "answer-list": largeAnswer(reading("list")),
  "answer-map": largeAnswer(reading("map")),
  "answer-text": largeAnswer(reading("text")),
  "answer-gzip": largeAnswer(reading("gzip")),
  "answer-integers": largeAnswer(reading("integers", BIG_INTEGER)),
  "answer-credential": largeAnswer(reading("echo", "[redacted]")),
  "answer-redacted": largeAnswer((size) => async (call) => {
    const answer = await call("get_redacted", { path: { bytes: String(size) }, select: "items[-1]" })
    assert.equal(answered(answer).secret, "[redacted]")
  }),
}
