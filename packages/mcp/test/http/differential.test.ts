import { callerWithKey, Pipeline, Share } from "@countersign/core"
import { createMcpHandler } from "@modelcontextprotocol/server"
import { Effect, Layer, ManagedRuntime } from "effect"
import fc from "fast-check"
import { afterAll, expect, it } from "vitest"
import { makeExchange, Mcp, parseBody, serverFor } from "../../src/index.ts"
import assistants from "../assistants.json" with { type: "json" }
import { envelope, INFO, LEGACY, makeShop, memoryLayers, MODERN, POST_HEADERS } from "./shop.ts"

const runtime = ManagedRuntime.make(
  Mcp.layer({ info: INFO }).pipe(
    Layer.provide(Pipeline.layer),
    Layer.provide(memoryLayers(makeShop().tools)),
  ),
)
afterAll(() => runtime.dispose())
const mcp = await runtime.runPromise(Mcp.useSync((service) => service))
const caller = callerWithKey("key")
const exchange = makeExchange(mcp)
// Over HTTP each request has a caller of its own.
const sdk = createMcpHandler(({ era }) => serverFor(mcp, { ...caller }, era))

/** The messages in an answer of either form, without what is random in a challenge. */
const messagesIn = (text: string): Array<unknown> =>
  (text.startsWith("event:") ? (text.match(/(?<=^data: ).*/gm) ?? []) : text ? [text] : []).flatMap((json) =>
    JSON.parse(json.replace(/[\w-]{6}\.[\w-]{20,}\.[\w-]{43}|\d{4}-\d\d-\d\dT[\d:.]+Z/g, "…")),
  )

async function throughBoth(headers: Record<string, string>, body: string) {
  const web = new Request("http://localhost/mcp", { method: "POST", headers })
  let shortcut = true
  const inbound = {
    header: (name: string) => web.headers.get(name) ?? undefined,
    web: () => ((shortcut = false), web),
    onEnd() {},
  }
  const ours = await Effect.runPromise(
    Effect.flatMap(parseBody(Buffer.from(body)), ({ body: parsed }) =>
      exchange.answer(inbound, parsed, caller, new Share()),
    ),
  )
  const theirs = await sdk.fetch(new Request(web, { method: "POST", body: Buffer.from(body) }))
  expect({ status: ours.status, messages: messagesIn(await new Response(ours.body).text()) }).toEqual({
    status: theirs.status,
    messages: messagesIn(await theirs.text()),
  })
  return shortcut
}

const mostly = (usual: ReadonlyArray<unknown>, ...odd: ReadonlyArray<unknown>) =>
  fc.oneof(
    { weight: 14, arbitrary: fc.constantFrom(...usual) },
    { weight: 1, arbitrary: fc.constantFrom(...odd) },
  )

const SAME = Symbol("the tool's name")
const ODD_META = [
  null,
  [],
  { progressToken: 1.5 },
  { progressToken: null },
  { progressToken: 2 ** 60 },
  { progressToken: {} },
  envelope({}, "2099-01-01"),
  envelope({ elicitation: 3 }),
  { "io.modelcontextprotocol/protocolVersion": MODERN },
  { "io.modelcontextprotocol/related-task": 1 },
  { ...envelope(), progressToken: true },
  { ...envelope(), "io.modelcontextprotocol/clientInfo": { name: 1 } },
]

const requestsOf = (modern: boolean) =>
  fc.record({
    message: fc.record({
      jsonrpc: mostly(["2.0"], "1.0", undefined),
      id: mostly([0, 7, -1, "a", ""], null, 1.5, 2 ** 60, {}, undefined),
      method: mostly(["tools/call"], "tools/list", "ping", "nothing", 1),
      extra: mostly([undefined], 1),
    }),
    params: fc.record({
      name: mostly(
        ["whoami", "delete_order", "count", "refuse", "crash", "whoamy"],
        "",
        1,
        "=?base64?d2hvYW1p?=",
        undefined,
      ),
      arguments: mostly([{}, { a: [1, "é"] }, undefined], null, [], "x", JSON.parse('{"__proto__":{"a":1}}')),
      _meta: modern
        ? mostly(
            [
              envelope(),
              envelope({ elicitation: {} }),
              { ...envelope(), traceparent: "x", progressToken: 0 },
            ],
            undefined,
            ...ODD_META,
          )
        : mostly(
            [undefined, { progressToken: "" }, { traceparent: 1, progressToken: 3 }],
            envelope(),
            ...ODD_META,
          ),
      requestState: mostly([undefined], "forged", 1),
      task: mostly([undefined], {}),
    }),
    headers: fc.record({
      "content-type": mostly(
        ["application/json", "application/json; charset=utf-8"],
        "text/plain",
        undefined,
      ),
      accept: mostly([POST_HEADERS.accept], "application/json", "*/*", undefined),
      "mcp-protocol-version": modern
        ? mostly([MODERN], LEGACY, "2099-01-01", undefined)
        : mostly([LEGACY, "2025-06-18", undefined], MODERN, "1999-01-01", ""),
      "mcp-method": mostly(modern ? ["tools/call"] : [undefined], "tools/list", undefined),
      "mcp-name": mostly(modern ? [SAME] : [undefined], "refuse", "=?base64?d2hvYW1p?=", undefined),
    }),
    wrap: mostly(["%"], "[%]", "\uFEFF%", "%,", "[]", "null"),
  })

it.each([
  ["2026", true],
  ["2025", false],
])("answers a %s request as the SDK alone does", async (_, modern) => {
  let shortcuts = 0
  const property = fc.asyncProperty(requestsOf(modern), async ({ message, params, headers, wrap }) => {
    const given = Object.entries(headers)
      .map(([name, value]) => [name, value === SAME ? params.name : value])
      .filter(([, value]) => typeof value === "string")
    const body = String(wrap).replace("%", () => JSON.stringify({ ...message, params }))
    if (await throughBoth(Object.fromEntries(given), body)) shortcuts++
  })
  await fc.assert(property, { seed: 4, numRuns: 600 })
  expect(shortcuts).toBeGreaterThan(150)
  expect(shortcuts).toBeLessThan(450)
})

it.each(assistants)(
  "answers what $version sends as the SDK alone does, with its calls on the shortcut",
  async ({ http }) => {
    for (const recorded of http) {
      const headers: Record<string, string> = JSON.parse(JSON.stringify(recorded.headers))
      const message = JSON.stringify(recorded.message)
      expect(await throughBoth(headers, message)).toBe(recorded.message.method === "tools/call")
      // This tool reports progress.
      const counting = JSON.parse(JSON.stringify(headers).replace("get_order", "count"))
      await throughBoth(counting, message.replace("get_order", "count"))
    }
  },
)
