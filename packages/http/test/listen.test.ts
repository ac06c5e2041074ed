import { once } from "node:events"
import { createServer } from "node:http"
import { type AddressInfo, connect } from "node:net"
import { json, text } from "node:stream/consumers"
import { settingsOf, Catalog, CatalogUnavailable, Settings } from "@countersign/core"
import { Effect, Layer } from "effect"
import { expect, it, onTestFinished } from "vitest"
import { POST_HEADERS, toolOf } from "../../mcp/test/http/shop.ts"
import { nodeHandler } from "../src/index.ts"
import { bearer, call, heldTool, modern, serve } from "./serve.ts"

const get = (path: string) => ({ method: "GET", path, headers: { authorization: undefined } })

const rawPost = (body: string, length = body.length) =>
  `POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer key\r\nAccept: ${POST_HEADERS.accept}\r\n` +
  `Content-Type: application/json\r\nContent-Length: ${length}\r\n\r\n${body}`

it("refuses a foreign Host on loopback", async () => {
  const { node } = await serve({ allowedHosts: ["Mcp.example"] })
  const statusFor = async (host: string) => (await node({ headers: { host }, body: call("whoami") })).status
  const hosts = [
    "localhost:1",
    "[::1]",
    "mcp.example:443",
    "other.example",
    "127.0.0.1.other.example",
    "a@localhost",
    "localhost:99999",
  ]
  expect(await Promise.all(hosts.map(statusFor))).toEqual([200, 200, 200, 403, 403, 400, 400])
})

it("is alive but not ready without its catalog", async () => {
  const current = Effect.fail(new CatalogUnavailable({ message: "No document." }))
  const { node } = await serve({ layer: Layer.succeed(Catalog, { current }) })
  expect((await node(get("/healthz"))).status).toBe(200)
  expect(await node(get("/readyz"))).toMatchObject({ status: 503, json: { status: "catalog unavailable" } })
})

it("says so when its port is taken", async () => {
  const { port } = await serve()
  await expect(serve({ listener: { port } })).rejects.toThrow(/Choose another host or port/)
})

it.each([
  ["headers", "POST /mcp HTTP/1.1\r\nHost: localhost\r\n"],
  ["body", rawPost("{", 100)],
])("answers 408 when it waits too long for the %s", async (_, start) => {
  const { port } = await serve({ listener: { headersTimeoutMs: 50, requestTimeoutMs: 100 } })
  const socket = connect(port, "127.0.0.1")
  socket.write(start)
  expect(await text(socket)).toMatch(/^HTTP\/1.1 408/)
})

it("holds a caller back while their large answers lie unread", async () => {
  const body = { kind: "text", text: "x".repeat(24_000_000) } as const
  const { port, node } = await serve({
    tools: [toolOf("large", () => Effect.succeed({ body }))],
    layer: Layer.succeed(Settings, settingsOf({ resultBudget: 1e8 })),
    limits: { bytesInFlightPerCaller: 1_000_000 },
  })
  const statusFor = async (key: string) => (await node({ headers: bearer(key), body: call("other") })).status
  const socket = connect(port, "127.0.0.1")
  socket.write(rawPost(JSON.stringify(call("large"))))
  await once(socket, "readable")
  expect([await statusFor("key"), await statusFor("other")]).toEqual([429, 200])
  socket.destroy()
  await expect.poll(() => statusFor("key")).toBe(200)
})

it("frees every request of a pipelined connection that closes", async () => {
  const held = heldTool()
  const { port } = await serve({ tools: held.tools })
  const socket = connect(port, "127.0.0.1")
  socket.write(rawPost(JSON.stringify(call("hold"))).repeat(3))
  await expect.poll(() => held.started).toBe(3)
  socket.destroy()
  await expect.poll(() => held.interrupted).toBe(3)
})

it("turns unready, serves through the grace, and answers a dispatched write", async () => {
  const held = heldTool({ effect: "delete" })
  const { node, close } = await serve({ tools: held.tools, listener: { graceMs: 1000 } })
  expect((await node(get("/readyz"))).status).toBe(200)
  const { confirmation_token } = (await node({ body: call("hold") })).json.result.structuredContent
  const write = node({ body: call("hold", { confirmation_token }) })
  const subscription = node(
    modern("subscriptions/listen", { notifications: { toolsListChanged: true } } as object),
  )
  await expect.poll(() => held.started).toBe(1)

  const closed = close()
  expect((await node(get("/readyz"))).status).toBe(503)
  expect(await node({ body: call("whoami") })).toMatchObject({
    status: 200,
    headers: { connection: "close" },
  })
  await expect
    .poll(
      () =>
        node(get("/healthz")).then(
          () => "open",
          () => "closed",
        ),
      { timeout: 10_000 },
    )
    .toBe("closed")
  held.letGo()
  expect((await write).json.result.structuredContent).toMatchObject({ done: true })
  expect((await subscription).status).toBe(200)
  await closed
})

it("mounts behind a body parser, and passes other paths on", async () => {
  const handle = nodeHandler((await serve()).edge)
  const app = createServer((request, response) => {
    void json(request).then((body) =>
      handle(Object.assign(request, { body }), response, () => response.end("app")),
    )
  }).listen(0, "127.0.0.1")
  onTestFinished(() => app.close().closeAllConnections())
  await once(app, "listening")
  const post = async (path: string) => {
    const init = {
      method: "POST",
      headers: { ...POST_HEADERS, ...bearer("key") },
      body: JSON.stringify(call("count")),
    }
    return (await fetch(`http://127.0.0.1:${(app.address() as AddressInfo).port}${path}`, init)).text()
  }
  expect(JSON.parse(await post("/mcp")).result.structuredContent).toEqual({ n: 1 })
  expect(await post("/orders")).toBe("app")
})
