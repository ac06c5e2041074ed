import { jsonReply } from "@countersign/core"
import { Effect } from "effect"
import { describe, expect, it } from "vitest"
import { toolOf } from "../../mcp/test/http/shop.ts"
import { bearerKeys } from "../src/index.ts"
import { bearer, call, heldTool, modern, rpc, serve } from "./serve.ts"

const APP = "https://app.example"

describe.each(["node", "web"] as const)("through the %s adapter", (via) => {
  it("answers JSON in both eras, as the bearer's owner", async () => {
    const send = (await serve())[via]
    for (const sent of [{ body: call("whoami") }, modern("tools/call", { name: "whoami" })]) {
      const { headers, json } = await send(sent)
      expect(headers).toMatchObject({ "content-type": "application/json", "cache-control": "no-store" })
      expect(json.result.structuredContent.secret).toBe("key")
    }
    expect((await send({ body: rpc("tools/list") })).json.result.tools).toHaveLength(6)
    expect((await send({ body: [call("whoami"), call("count", {}, 2)] })).json).toHaveLength(2)
    expect((await send({ body: { jsonrpc: "2.0", method: "notifications/initialized" } })).status).toBe(202)
  })

  it("refuses what is not JSON", async () => {
    const send = (await serve())[via]
    expect(await send({ body: "{" })).toMatchObject({ status: 400, json: { error: { code: -32_700 } } })
    expect((await send({ body: call("whoami"), headers: { "content-type": "text/plain" } })).status).toBe(415)
  })

  it("streams only a call that reports progress", async () => {
    const send = (await serve())[via]
    const _meta = { progressToken: "p" }
    for (const form of [
      (name: string) => modern("tools/call", { name, _meta }),
      (name: string) => ({ body: rpc("tools/call", { name, _meta }) }),
    ]) {
      const counted = await send(form("count"))
      expect(counted.headers["content-type"]).toBe("text/event-stream")
      expect(counted.text).toMatch(/notifications\/progress[^]*"result"/)
      expect((await send(form("whoami"))).headers["content-type"]).toBe("application/json")
    }
  })

  it("challenges a missing or malformed key, and publishes no metadata", async () => {
    const send = (
      await serve({ authenticator: bearerKeys({ isWellFormed: (key) => key.startsWith("gc_") }) })
    )[via]
    for (const authorization of [undefined, "Bearer", "Basic gc_1", "Bearer gc_1 2", "Bearer other"]) {
      const { status, headers } = await send({ headers: { authorization }, body: call("whoami") })
      expect([status, headers["www-authenticate"]]).toEqual([401, "Bearer"])
    }
    expect((await send({ method: "GET", path: "/.well-known/oauth-protected-resource/mcp" })).status).toBe(
      404,
    )
    expect(await send({ method: "GET", headers: bearer("gc_1") })).toMatchObject({
      status: 405,
      headers: { allow: "POST" },
    })
  })

  it("fills a caller's defaults from headers", async () => {
    const authenticator = bearerKeys({ defaults: (header) => ({ workspace_id: header("Workspace-Id") }) })
    const { json } = await (
      await serve({ authenticator })
    )[via]({ headers: { "workspace-id": "ws_1" }, body: call("whoami") })
    expect(json.result.structuredContent.defaults).toEqual({ workspace_id: "ws_1" })
  })

  it("admits exactly the allowed origins", async () => {
    const send = (await serve({ allowedOrigins: ["https://App.example:443/"] }))[via]
    for (const origin of ["http://app.example", `${APP}:8443`, `${APP}.other.example`, "null", ""]) {
      const { status, headers } = await send({ headers: { origin }, body: call("whoami") })
      expect([status, headers["access-control-allow-origin"]]).toEqual([403, undefined])
    }
    const headers = {
      origin: APP,
      authorization: undefined,
      "access-control-request-headers": "authorization",
    }
    expect(await send({ method: "OPTIONS", headers })).toMatchObject({
      status: 204,
      headers: { "access-control-allow-origin": APP, "access-control-allow-headers": "authorization" },
    })
    const refused = await send({ headers, body: call("whoami") })
    expect(refused.headers["access-control-expose-headers"]).toContain("WWW-Authenticate")
    expect(refused.headers).not.toHaveProperty("access-control-allow-credentials")
  })

  it("refuses a body over the limit, declared or not", async () => {
    const send = (await serve({ limits: { bodyBytes: 1000 } }))[via]
    const body = call("whoami", { text: "x".repeat(300_000) })
    expect((await send({ body })).status).toBe(413)
    expect((await send({ body, headers: { "transfer-encoding": "chunked" } })).status).toBe(413)
    expect((await send({ body: call("whoami") })).status).toBe(200)
  })

  it("limits each caller's rate, counting a batch by its calls", async () => {
    const send = (await serve({ limits: { callsPerSecond: 0.01, burst: 3 } }))[via]
    expect((await send({ body: [1, 2, 3].map((id) => call("whoami", {}, id)) })).status).toBe(200)
    const { status, headers } = await send({ body: call("whoami") })
    expect(status).toBe(429)
    expect(Number(headers["retry-after"])).toBeGreaterThan(60)
    expect((await send({ body: call("whoami"), headers: bearer("other") })).status).toBe(200)
  })

  it("gives no Retry-After to a request that can never fit", async () => {
    const batchOf = (length: number) => ({ body: Array.from({ length }, (_, id) => call("whoami", {}, id)) })
    const [usual, tight] = [
      await serve(),
      await serve({ limits: { burst: 3, bytesInFlightPerCaller: 1000 } }),
    ]
    expect((await usual[via](batchOf(100))).status).toBe(200)
    const large = call("whoami", { list: Array(50_000).fill(1) })
    for (const body of [large, [large]]) expect((await usual[via]({ body })).status).toBe(200)
    const refused = [
      await usual[via](batchOf(101)),
      await usual[via](batchOf(3000)),
      await usual[via]({ body: "[".repeat(100_000) + "]".repeat(100_000) }),
      await usual[via]({ body: rpc("initialize", { capabilities: { experimental: Array(5000).fill(1) } }) }),
      await usual[via]({
        body: rpc("tools/call", { name: "whoami", _meta: { arguments: [Array(5000).fill(1)] } }),
      }),
      await tight[via](batchOf(4)),
      await tight[via]({ body: call("whoami", { text: "a".repeat(1000) }) }),
    ]
    for (const { status, headers } of refused)
      expect([status, headers["retry-after"]]).toEqual([413, undefined])
  })

  it.each(["a batch", "requests side by side"])(
    "serves another caller between the costly calls of %s",
    async (form) => {
      const order: Array<unknown> = []
      const hold = toolOf("hold", ({ by, ms }) =>
        Effect.sync(() => {
          order.push(by)
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Number(ms))
          return jsonReply({})
        }),
      )
      const send = (await serve({ tools: [hold] }))[via]
      const calls = Array.from({ length: 30 }, (_, id) => call("hold", { by: "noisy", ms: 15 }, id))
      const noise = Promise.all((form === "a batch" ? [calls] : calls).map((body) => send({ body })))
      await expect.poll(() => order.length, { interval: 1 }).toBeGreaterThan(0)
      await send({ body: call("hold", { by: "other", ms: 0 }), headers: bearer("other") })
      await noise
      expect(order).toHaveLength(31)
      expect(order.at(-1)).toBe("noisy")
    },
  )

  it("answers the rest of a batch that cancels one of its calls", async () => {
    const held = heldTool()
    const send = (await serve({ tools: held.tools }))[via]
    const cancel = { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 2 } }
    const { json } = await send({ body: [call("whoami", {}, 1), call("hold", {}, 2), cancel] })
    expect(json).toMatchObject([{ id: 1 }])
    expect((await send({ body: [call("hold", {}, 2), cancel] })).status).toBe(202)
    expect(held.started).toBe(0)
  })

  it("streams the answers to a batch once they are long", async () => {
    const body = {
      kind: "binary",
      bytes: new Uint8Array(1_000_000),
      mediaType: "image/png",
      source: "/a",
    } as const
    const send = (await serve({ tools: [toolOf("image", () => Effect.succeed({ body }))] }))[via]
    const { headers, text } = await send({ body: [1, 2, 3, 4, 5].map((id) => call("image", {}, id)) })
    expect(headers["content-type"]).toBe("text/event-stream")
    const answers = [...text.matchAll(/^data: (.*)$/gm)].map(([, json = ""]) => JSON.parse(json))
    expect(answers.map(({ id, result }) => [id, result.content[0].data.length])).toEqual(
      [1, 2, 3, 4, 5].map((id) => [id, 1_333_336]),
    )
  })

  it("counts what a body takes once parsed, against only the caller's other large ones", async () => {
    const held = heldTool()
    const send = (await serve({ tools: held.tools, limits: { bytesInFlightPerCaller: 1_000_000 } }))[via]
    const large = { list: Array.from({ length: 20_000 }, () => ({})) }
    const first = send({ body: call("hold", large) })
    await expect.poll(() => held.started).toBe(1)
    const second = await send({ body: call("whoami", large) })
    expect([second.status, second.headers["retry-after"]]).toEqual([429, "1"])
    expect((await send({ body: call("whoami") })).status).toBe(200)
    expect((await send({ body: call("whoami", large), headers: bearer("other") })).status).toBe(200)
    held.letGo()
    await first
    await expect.poll(async () => (await send({ body: call("whoami", large) })).status).toBe(200)
  })

  it("reads a long body after a byte order mark", async () => {
    const body = `\uFEFF${JSON.stringify(call("whoami", { text: "é".repeat(100_000) }))}`
    expect((await (await serve())[via]({ body })).json.result.isError).toBeFalsy()
  })

  it("keeps room for others beside a noisy caller, and says when it is full", async () => {
    const held = heldTool()
    const send = (
      await serve({ tools: held.tools, limits: { callsInFlight: 3, callsInFlightPerCaller: 2 } })
    )[via]
    const waiting = [send({ body: call("hold") }), send({ body: call("hold") })]
    await expect.poll(() => held.started).toBe(2)
    expect((await send({ body: call("whoami") })).status).toBe(429)
    waiting.push(send({ body: call("hold"), headers: bearer("second") }))
    await expect.poll(() => held.started).toBe(3)
    expect(await send({ body: call("whoami"), headers: bearer("third") })).toMatchObject({
      status: 503,
      headers: { "retry-after": "1" },
    })
    held.letGo()
    expect((await Promise.all(waiting)).map(({ status }) => status)).toEqual([200, 200, 200])
    expect((await send({ body: call("whoami") })).status).toBe(200)
  })

  it.each([
    ["the shortcut", { body: call("hold") }],
    ["the SDK in 2025", { body: [call("hold")] }],
    ["the SDK in 2026", modern("tools/call", { name: "hold", unknown: 1 })],
  ])("aborts a read through %s when the client leaves", async (_, sent) => {
    const held = heldTool()
    const server = await serve({ tools: held.tools, limits: { callsInFlight: 1 } })
    const client = new AbortController()
    const left = server[via]({ ...sent, signal: client.signal }).catch(() => {})
    await expect.poll(() => held.started).toBe(1)
    client.abort()
    await left
    await expect.poll(() => held.interrupted).toBe(1)
    expect((await server[via]({ body: call("whoami") })).status).toBe(200)
    expect(server.defects).toEqual([])
  })

  it("gives each request an id, and keeps a proxy's if it is plain", async () => {
    const ended: Array<unknown> = []
    const send = (await serve({ onRequest: ({ id }, status) => ended.push([id, status]) }))[via]
    const idFor = async (id?: string) =>
      (await send({ headers: { "x-request-id": id }, body: call("whoami") })).headers["x-request-id"]
    expect(await idFor("abc-1")).toBe("abc-1")
    expect(await idFor('a "b"')).toMatch(/^[\da-f-]{36}$/)
    expect(ended[0]).toEqual(["abc-1", 200])
  })

  it("serves extra routes, which guard their own origin", async () => {
    const routes = [
      { path: "/approve", answer: () => Effect.succeed({ status: 200, headers: {}, body: "page" }) },
    ]
    const send = (await serve({ routes }))[via]
    expect((await send({ path: "/approve/1?x=1", headers: { origin: APP } })).text).toBe("page")
    expect((await send({ path: "/approved" })).status).toBe(404)
  })
})

it.each([
  [{ allowedOrigins: ["app.example"] }, /not an origin/],
  [{ allowedOrigins: ["*"] }, /not an origin/],
])("refuses to start with %j", (options, message) => expect(serve(options)).rejects.toThrow(message))
