import type { JsonObject } from "@countersign/core"
import { expect, it, onTestFinished } from "vitest"
import { POST_HEADERS } from "../../mcp/test/http/shop.ts"
import { documentOf } from "../../openapi/test/support.ts"
import type { HandlerOptions } from "../src/index.ts"
import { handlerFor } from "./support.ts"

const baseUrl = "https://api.example"
const DOCUMENT_URL = `${baseUrl}/openapi.json`
const OPERATIONS = {
  "GET /version": { operationId: "version" },
  "GET /things/{id}": { operationId: "get_thing", parameters: [{ name: "id", in: "path", required: true }] },
  "GET /slow/reports/{id}": { operationId: "slow", parameters: [{ name: "id", in: "path", required: true }] },
  "POST /things": { operationId: "create_thing", "x-effect": "create" },
}
const ONE = { path: { id: "7" } }

/** A server before an API that knows the keys that start with `real`. */
function serverFor(
  options: HandlerOptions = {},
  document: JsonObject = documentOf(OPERATIONS),
  isPublic = false,
) {
  const seen: Array<string> = []
  let letGo = () => {}
  const held = new Promise<void>((resolve) => (letGo = resolve))
  async function fetch(url: string, { method, headers }: RequestInit) {
    const key = new Headers(headers).get("authorization")?.slice("Bearer ".length)
    seen.push(`${method} ${url} ${key}`)
    if (url.endsWith("/reports/7")) await held
    if (url.endsWith("openapi.json"))
      return isPublic || key?.endsWith("reader")
        ? Response.json(document)
        : new Response(null, { status: 401 })
    const passes = url.endsWith("/version") || (key?.startsWith("real") ?? "security" in document)
    return Response.json({}, { status: !passes ? 401 : url.endsWith("/1") ? 404 : 200 })
  }
  const { handler } = handlerFor({ openapi: document, baseUrl, fetch, ...options })
  onTestFinished(() => letGo())
  const post = (key: string, method: string, params: object = {}) =>
    handler.fetch(
      new Request("http://localhost/mcp", {
        method: "POST",
        headers: { ...POST_HEADERS, authorization: `Bearer ${key}` },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
      }),
    )
  const call = async (key: string, name: string, args: object = {}) =>
    (await post(key, "tools/call", { name, arguments: args })).status
  return { seen, post, call }
}

async function statusesOf(
  count: number,
  send: (index: number) => Promise<number>,
): Promise<Record<number, number>> {
  const counts: Record<number, number> = {}
  for (let index = 0; index < count; index++) {
    const status = await send(index)
    counts[status] = (counts[status] ?? 0) + 1
  }
  return counts
}

it("keeps room for a caller that the API has accepted, however many keys are made up", async () => {
  const { seen, call } = serverFor({ limits: { callsInFlight: 32 } })
  expect(await call("real", "get_thing", ONE)).toBe(200)
  const flood = Array.from({ length: 16 }, (_, n) => call(`made-up-${n}`, "slow", ONE))
  await expect.poll(() => seen.length).toBe(1 + 8)
  expect(await statusesOf(40, (n) => call(`more-${n}`, "slow", ONE))).toEqual({ 429: 40 })
  expect(await flood.at(-1)).toBe(429)
  expect(await call("real", "get_thing", ONE)).toBe(200)
})

it("bounds the writes of made-up keys, and lifts that for a key at its first good read", async () => {
  const { call } = serverFor()
  expect(await statusesOf(120, (n) => call(`made-up-${n}`, "create_thing"))).toEqual({ 200: 100, 429: 20 })
  expect(await call("real", "create_thing")).toBe(429)
  expect(await call("real", "get_thing", ONE)).toBe(200)
  expect(await call("real", "create_thing")).toBe(200)
})

it("counts a read that needs a yes as a write, also through call_read", async () => {
  const rules = [{ match: ["get_thing"], confirm: "token" as const }]
  const { call } = serverFor({ rules, listing: "search" })
  const read = { name: "get_thing", arguments: ONE }
  expect(await statusesOf(110, (n) => call(`made-up-${n}`, "call_read", read))).toEqual({ 200: 100, 429: 10 })
  expect(await call("made-up", "call_read", { name: "version" })).toBe(200)
})

it("counts a script as a write", async () => {
  const { call } = serverFor()
  await statusesOf(100, (n) => call(`made-up-${n}`, "create_thing"))
  expect(await call("made-up", "run_script", { code: "return 1" })).toBe(429)
})

it("lets a rejected key use up nothing that a new caller needs", async () => {
  const { call } = serverFor()
  expect(await statusesOf(120, () => call("made-up", "create_thing"))).toEqual({ 200: 11, 429: 109 })
  expect(await statusesOf(120, (n) => call(`real-${n}`, "create_thing"))).toEqual({ 200: 120 })
})

it("holds no caller back before an API that takes no key", async () => {
  const { call } = serverFor({}, { ...documentOf(OPERATIONS), security: [] })
  expect(await statusesOf(120, () => call("any", "create_thing"))).toEqual({ 200: 120 })
})

it.each([DOCUMENT_URL, "https://docs.example/openapi.json"])(
  "shows a private %s only to a real key",
  async (openapi) => {
    const { seen, post, call } = serverFor({ openapi, documentToken: "reader" })
    for (const method of ["tools/list", "resources/list", "initialize"])
      expect((await post("made-up", method)).status).toBe(401)
    expect(await call("made-up", "version")).toBe(401)
    expect(await (await post("real", "tools/list")).text()).toContain("get_thing")
    expect(seen.filter((line) => line.includes("docs.example") && /real|made-up/.test(line))).toEqual([])
  },
)

it("lets the document itself judge a key when no read can", async () => {
  const { post } = serverFor(
    { openapi: DOCUMENT_URL, documentToken: "reader" },
    documentOf({ "GET /version": {} }),
  )
  expect((await post("made-up", "tools/list")).status).toBe(401)
  expect((await post("another-reader", "tools/list")).status).toBe(200)
})

it("lists a document that needed no credential after all to anyone", async () => {
  const { post } = serverFor({ openapi: DOCUMENT_URL, documentToken: "reader" }, undefined, true)
  expect((await post("made-up", "tools/list")).status).toBe(200)
})
