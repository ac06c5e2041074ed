import { AsyncLocalStorage } from "node:async_hooks"
import { createServer, type ServerResponse } from "node:http"
import { createServer as createTlsServer } from "node:https"
import { connect as connectTcp } from "node:net"
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib"
import { inTurn } from "@countersign/core"
import type { Outgoing } from "@countersign/core"
import { Effect, Fiber, type Layer } from "effect"
import { generate } from "selfsigned"
import { describe, expect, it, vi } from "vitest"
import { fetchThrough, layerFetchTransport, layerUndiciTransport, Transport } from "../src/index.ts"
import { httpServer, listening } from "./support.ts"

const sending = (origin: string, more: Partial<Outgoing> = {}) =>
  Transport.use((transport) =>
    transport.exchange({
      method: "POST",
      origin,
      path: "/a?b=%2F",
      headers: {},
      body: undefined,
      foreign: false,
      isWrite: true,
      deadline: performance.now() + 20_000,
      maxBytes: 10_000,
      ...more,
    }),
  )

const exchange = (layer: Layer.Layer<Transport>, ...args: Parameters<typeof sending>) =>
  Effect.provide(sending(...args), layer)

const succeeding = (...args: Parameters<typeof exchange>) => Effect.runPromise(exchange(...args))
const failing = (...args: Parameters<typeof exchange>) => Effect.runPromise(Effect.flip(exchange(...args)))

describe.each(Object.entries({ undici: layerUndiciTransport(), fetch: layerFetchTransport(fetch) }))(
  "%s",
  (_, layer) => {
    it("sends the request as it is, and follows no redirect", async () => {
      const api = await httpServer((response) =>
        response.writeHead(307, { location: "/b", link: ["<1>", "<2>"] }).end("moved"),
      )
      const { status, headers, body } = await succeeding(layer, api.url, {
        headers: { "x-a": "1" },
        body: Uint8Array.of(0, 255),
      })
      expect([status, headers.link, Buffer.from(body).toString()]).toEqual([307, "<1>, <2>", "moved"])
      expect(api.seen).toMatchObject([
        { method: "POST", url: "/a?b=%2F", headers: { "x-a": "1" }, body: Buffer.of(0, 255) },
      ])
    })

    it.each([
      ...Object.entries({ gzip: gzipSync, br: brotliCompressSync, deflate: deflateSync }),
      ["deflate", deflateRawSync] as const,
    ])("undoes %s, up to the limit", async (coding, compress) => {
      const api = await httpServer((response, _seen, count) =>
        response
          .writeHead(200, { "content-encoding": coding })
          .end(compress(count === 1 ? "é" : Buffer.alloc(1e6))),
      )
      expect(Buffer.from((await succeeding(layer, api.url)).body).toString()).toBe("é")
      expect(await succeeding(layer, api.url)).toMatchObject({
        status: 200,
        body: { length: 0 },
        incomplete: expect.stringContaining("over the limit"),
      })
    })

    it("gives answers that arrive together each to its own call, in that call's async context", async () => {
      const [names, waiting] = [["a", "b", "c", "d"], new Array<() => void>()]
      const api = await httpServer((response, { url }) => {
        if (waiting.push(() => response.end(url)) === names.length) for (const answer of waiting) answer()
      })
      const storage = new AsyncLocalStorage<string>()
      const call = async (name: string) =>
        Effect.runPromise(
          exchange(layer, api.url, { path: `/${name}` }).pipe(
            Effect.map(({ body }) => [storage.getStore(), Buffer.from(body).toString()]),
          ),
        )
      const ends = await Promise.all(names.map((name) => storage.run(name, call, name)))
      expect(ends).toEqual(names.map((name) => [name, `/${name}`]))
    })

    it.each([
      ["its length", (body: string) => `content-length: ${body.length}\r\n\r\n${body}`],
      [
        "chunks",
        (body: string) =>
          `transfer-encoding: chunked\r\n\r\n${body.length.toString(16)}\r\n${body}\r\n0\r\n\r\n`,
      ],
      ["the connection's end", (body: string) => `connection: close\r\n\r\n${body}`],
    ])("reads large answers whole as they take turns, where %s tells the end", async (_framing, frame) => {
      // Each ends just where a turn does, and the API closes at once.
      const text = "0123456789abcdef".repeat(64 * 1024)
      const api = await httpServer(({ socket }) => socket?.end(`HTTP/1.1 200 OK\r\n${frame(text)}`))
      const read = () =>
        succeeding(layer, api.url, { method: "GET", isWrite: false, maxBytes: 2 * text.length })
      for (const { body, incomplete } of await Promise.all(Array.from({ length: 8 }, read)))
        expect([incomplete, Buffer.from(body).toString() === text]).toEqual([undefined, true])
    })

    it("stops reading an endless answer at the limit", async () => {
      const pour = (response: ServerResponse): unknown =>
        response.write(Buffer.alloc(4000), (error) => error ?? pour(response))
      expect((await succeeding(layer, (await httpServer(pour)).url)).incomplete).toContain("over the limit")
    })

    it("knows whether a request may have arrived", async () => {
      const closed = createServer()
      const port = await listening(closed)
      closed.close()
      expect((await failing(layer, `http://127.0.0.1:${port}`)).mayHaveArrived).toBe(false)
      expect(
        (await failing(layer, (await httpServer((response) => response.destroy())).url)).mayHaveArrived,
      ).toBe(true)
      expect(
        await failing(layer, (await httpServer(() => {})).url, { deadline: performance.now() + 1000 }),
      ).toMatchObject({ mayHaveArrived: true, message: expect.stringContaining("time ran out") })
    })

    it("closes its request when it is interrupted", async () => {
      let closed = false
      const api = await httpServer((response) => response.on("close", () => (closed = true)))
      const fiber = Effect.runFork(exchange(layer, api.url))
      await vi.waitUntil(() => api.seen.length > 0, 10_000)
      await Effect.runPromise(Fiber.interrupt(fiber))
      expect(await vi.waitUntil(() => closed, 10_000)).toBe(true)
    })
  },
)

it("sends no write on a used connection, which the API may be closing", async () => {
  const used = new Set<unknown>()
  const api = await httpServer((response, { method }) => {
    if (method === "POST" && used.has(response.socket)) return void response.destroy()
    used.add(response.socket)
    response.end()
  })
  const read = Effect.andThen(sending(api.url, { method: "GET", isWrite: false }), Effect.sleep(5))
  const requests = [read, read, ...Array.from({ length: 100 }, () => sending(api.url)), read]
  await Effect.runPromise(Effect.provide(Effect.all(requests), layerUndiciTransport()))
  expect(api.seen).toHaveLength(103)
  expect(used.size).toBe(101)
})

it("decompresses large answers one by one, each after the last is parsed", async () => {
  const [packed, maxBytes] = [gzipSync(Buffer.alloc(2e6)), 1e7]
  const api = await httpServer((response) =>
    response.writeHead(200, { "content-encoding": "gzip" }).end(packed),
  )
  let [held, mostHeld] = [0, 0]
  const use = Effect.flatMap(sending(api.url, { maxBytes }), ({ body }) => {
    mostHeld = Math.max(mostHeld, ++held)
    return Effect.map(inTurn(Effect.sleep(10)), () => (held--, body.length))
  })
  const all = Effect.all(
    Array.from({ length: 12 }, () => use),
    { concurrency: "unbounded" },
  )
  expect(new Set(await Effect.runPromise(Effect.provide(all, layerUndiciTransport())))).toEqual(
    new Set([2e6]),
  )
  expect(mostHeld).toBeLessThanOrEqual(2)
})

describe("undici over TLS", async () => {
  const extensions = [{ name: "subjectAltName" as const, altNames: [{ type: 7 as const, ip: "127.0.0.1" }] }]
  const { cert: pem, private: key } = await generate([{ name: "commonName", value: "loopback" }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions,
  })
  const identity = { cert: pem, key }

  async function tlsOrigin(): Promise<string> {
    const server = createTlsServer(
      { ...identity, ca: pem, requestCert: true, rejectUnauthorized: false },
      ({ socket }, response) => response.end(String("authorized" in socket && socket.authorized)),
    )
    return `https://127.0.0.1:${await listening(server)}`
  }

  it("trusts a private CA only when told, and shows its certificate only to the API", async () => {
    const origin = await tlsOrigin()
    expect(await failing(layerUndiciTransport(), origin)).toMatchObject({
      mayHaveArrived: false,
      message: expect.stringContaining("--ca-file"),
    })
    const layer = layerUndiciTransport({ ca: pem, clientCertificate: identity })
    for (const foreign of [false, true])
      expect(Buffer.from((await succeeding(layer, origin, { foreign })).body).toString()).toBe(
        String(!foreign),
      )
  })

  it("resumes the TLS session for each write of a long row", async () => {
    const resumed: Array<boolean> = []
    const server = createTlsServer(identity, (_, response) => response.end())
    server.on("secureConnection", (socket) => resumed.push(socket.isSessionReused()))
    const write = Effect.andThen(sending(`https://127.0.0.1:${await listening(server)}`), Effect.sleep(5))
    await Effect.runPromise(
      Effect.provide(Effect.all([write, write, write]), layerUndiciTransport({ ca: pem })),
    )
    expect(resumed).toEqual([false, true, true])
  })

  it("tunnels through a proxy, but not to a host that bypasses it", async () => {
    const origin = await tlsOrigin()
    const tunnels: Array<string | undefined> = []
    const proxy = createServer().on("connect", ({ url }, near) => {
      tunnels.push(url)
      const far = connectTcp(Number(new URL(origin).port), "127.0.0.1", () =>
        near.write("HTTP/1.1 200 OK\r\n\r\n"),
      )
      near
        .on("error", () => {})
        .pipe(far.on("error", () => {}))
        .pipe(near)
    })
    const https = `http://127.0.0.1:${await listening(proxy)}`
    for (const bypass of [undefined, "127.0.0.1", "example.com, 127.0.0.0/8"])
      expect(
        (await succeeding(layerUndiciTransport({ ca: pem, proxy: { https, bypass } }), origin)).status,
      ).toBe(200)
    expect(tunnels).toEqual([new URL(origin).host])
    await succeeding(layerUndiciTransport({ ca: pem, proxy: { https: new URL(https).host } }), origin)
    expect(tunnels).toHaveLength(2)
  })

  it("hands a proxy plain HTTP as it is, for an identity provider too", async () => {
    const asked: Array<string | undefined> = []
    const proxy = createServer(({ url }, response) => void (asked.push(url), response.end("{}")))
    const network = { proxy: { http: `http://127.0.0.1:${await listening(proxy)}`, bypass: "10.0.0.0/8" } }
    await succeeding(layerUndiciTransport(network), "http://api.test")
    await fetchThrough(network)?.("http://id.test/token", {})
    expect(asked).toEqual([expect.stringMatching(/^http:\/\/api\.test\//), "http://id.test/token"])
  })

  it("trusts a private CA at an identity provider", async () => {
    const origin = await tlsOrigin()
    await expect(fetch(origin)).rejects.toThrow("fetch failed")
    expect((await fetchThrough({ ca: pem })?.(origin, {}))?.status).toBe(200)
  })
})
