import { expect, it } from "vitest"
import { writeFiles } from "../../../openapi/test/support.ts"
import { answerWith, DOCUMENT } from "../../scripts/faultRun/CountingApi.ts"
import { eventually, listening, previewed, replica, shop } from "./support.ts"

const OFTEN = ["--refresh", "0.02", "--log-requests", "errors", "--metrics-port", "0"]

type Replica = Awaited<ReturnType<typeof replica>>

const edited = (from: string, to: string, document: object = DOCUMENT) =>
  JSON.stringify(document).replace(from, to)
const messages = (server: Replica) => server.log().map(({ message }) => String(message))
const lists = (server: Replica, name: string) =>
  eventually(async () => expect((await server.post("tools/list", {})).body).toContain(`"${name}"`))

it("logs a document, good or bad, only when it changes", async () => {
  let [status, document]: [number, object] = [200, DOCUMENT]
  const host = await listening((_, response) => answerWith(response, status, document))
  const server = await replica(["--openapi", host.url, "--base-url", host.url, ...OFTEN])
  async function linesAfterMoreReads() {
    const reads = host.arrivals.length
    await eventually(() => expect(host.arrivals.length).toBeGreaterThan(reads + 6))
    return messages(server).flatMap((message) => /tools for|not used/.exec(message)?.[0] ?? [])
  }
  expect(await linesAfterMoreReads()).toEqual(["tools for"])
  document = { not: "a document" }
  expect(await linesAfterMoreReads()).toEqual(["tools for", "not used"])
  status = 404
  expect(await linesAfterMoreReads()).toEqual(["tools for", "not used", "not used"])
  ;[status, document] = [200, DOCUMENT]
  expect(await linesAfterMoreReads()).toEqual(["tools for", "not used", "not used", "tools for"])
})

it("takes up a changed document, and keeps the last good one while it is broken", async () => {
  const { flags, publish } = await shop()
  const server = await replica([...flags, ...OFTEN])
  publish(edited("listOrders", "findOrders"))
  await lists(server, "find_orders")

  publish('{"openapi": "3.1.0", "paths": {')
  await eventually(async () => expect(await server.metrics()).toContain("countersign_document_stale 1"))
  expect((await server.call("find_orders", {})).structuredContent).toEqual({ done: true })
  expect((await fetch(new URL("/readyz", server.url))).status).toBe(200)

  publish(DOCUMENT)
  await lists(server, "list_orders")
  expect(await server.metrics()).toContain("countersign_document_stale 0")
})

it("goes on when one of several documents becomes unusable, and says so until it is put right", async () => {
  const documents: Record<string, object> = { "/one": DOCUMENT, "/two": DOCUMENT }
  const host = await listening(({ url }, response) => answerWith(response, 200, documents[url] ?? {}))
  const at = (path: string) => ({ openapi: host.url + path, "base-url": host.url + path })
  const config = writeFiles({
    "apis.json": { apis: { one: at("/one"), two: at("/two") } },
  })
  const oauth = ["--issuer", host.url, "--resource", "https://mcp.example/mcp"]
  const client = { COUNTERSIGN_EXCHANGE_CLIENT_ID: "id", COUNTERSIGN_EXCHANGE_CLIENT_SECRET: "secret" }
  const server = await replica(["--config", config, ...oauth, ...OFTEN], client)
  const logs = (text: string) => eventually(() => expect(messages(server).join()).toContain(text))
  await logs("two: ")

  documents["/one"] = { ...DOCUMENT, paths: {} }
  await logs("the last good one stays")
  documents["/two"] = { ...DOCUMENT, paths: { "/only": { get: {} } } }
  await logs("two: 1 tools")
  expect(await server.metrics()).toContain("countersign_document_stale 1")
  documents["/one"] = DOCUMENT
  await eventually(async () => expect(await server.metrics()).toContain("countersign_document_stale 0"))
})

it("keeps its tools when the document is cut short", async () => {
  const { flags, publish } = await shop()
  const server = await replica([...flags, ...OFTEN])
  publish("openapi: 3.1.0\npaths:\n")
  await eventually(() => expect(messages(server).join()).toContain("as if it were cut short"))
  await lists(server, "list_orders")
})

it("sees a change in a file that the document refers to, and in an overlay", async () => {
  const [main, part, overlay] = [await shop(), await shop(), await shop()]
  const describing = (description: string) => ({
    overlay: "1.0.0",
    info: DOCUMENT.info,
    actions: [{ target: "$.paths.*.get", update: { operationId: description } }],
  })
  main.publish({ ...DOCUMENT, paths: { "/orders": { $ref: `${part.path}#/paths/~1orders` } } })
  const referring = await replica([...main.flags, ...OFTEN])
  overlay.publish(describing("first"))
  const overlaid = await replica([...part.flags, "--overlay", overlay.path, ...OFTEN])
  await lists(overlaid, "first")
  overlay.publish(describing("second"))
  await lists(overlaid, "second")
  part.publish(edited("listOrders", "findOrders"))
  await lists(referring, "find_orders")
})

it("refuses a document that moves the API to another origin", async () => {
  const [{ api, path, publish }, elsewhere] = [await shop(), await listening()]
  publish({ ...DOCUMENT, servers: [{ url: api.url }] })
  const server = await replica(["--openapi", path, ...OFTEN])
  publish({ ...DOCUMENT, servers: [{ url: elsewhere.url }] })
  await eventually(() => expect(messages(server).join()).toContain(`now names ${elsewhere.url}`))
  await server.call("list_orders", {})
  expect([api.arrivals.length, elsewhere.arrivals.length]).toEqual([1, 0])
})

it.each([
  ["path", "/refund", "/cancel"],
  ["method", '"post"', '"put"'],
  ["media type", "application/json", "application/x-www-form-urlencoded"],
  ["base path", '/v1"', '/v2"'],
])("never runs a pending confirmation once its request's %s has changed", async (_, from, to) => {
  const { api, path, publish } = await shop()
  const document = { ...DOCUMENT, servers: [{ url: `${api.url}/v1` }] }
  publish(document)
  const server = await replica(["--openapi", path, ...OFTEN])
  const confirmed = await previewed(server, 1)

  publish(edited(from, to, document).replace("listOrders", "changed"))
  await lists(server, "changed")
  expect((await server.call("refund", confirmed)).structuredContent?.code).toBe("invalid_confirmation")
  expect(api.arrivals).toEqual([])

  publish(edited("listOrders", "unrelated", document))
  await lists(server, "unrelated")
  await server.call("refund", confirmed)
  expect(api.arrivals).toMatchObject([{ method: "POST", url: "/v1/orders/1/refund", body: '{"cents":100}' }])
})
