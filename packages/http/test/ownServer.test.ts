import { setTimeout } from "node:timers/promises"
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { McpServer as McpServer1 } from "@modelcontextprotocol/sdk/server/mcp.js"
import { McpServer } from "@modelcontextprotocol/server"
import { expect, it, onTestFinished } from "vitest"
import { INFO } from "../../mcp/test/http/shop.ts"
import type { OwnServer } from "../src/index.ts"
import { bearer, call, rpc, serve } from "./serve.ts"

const said = (text: string) => () => ({ content: [{ type: "text" as const, text }] })

const current: OwnServer = () => {
  const server = new McpServer(INFO)
  for (const name of ["greet", "delete_order"]) server.registerTool(name, {}, said("theirs"))
  return server
}
const former: OwnServer = () => {
  const server = new McpServer1(INFO)
  for (const name of ["greet", "delete_order"]) server.registerTool(name, {}, said("theirs"))
  return server
}

it.each([
  ["2.x", "auto", "modern", current],
  ["2.x", "legacy", "legacy", current],
  ["1.x", "auto", "legacy", former],
] as const)("serves a %s server beside our tools to a client in %s mode", async (_, mode, era, server) => {
  const { url, deleted } = await serve({ server })
  const client = new Client(INFO, { versionNegotiation: { mode } })
  await client.connect(
    new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: bearer("key") } }),
  )
  onTestFinished(() => client.close())
  expect(client.getProtocolEra()).toBe(era)
  const names = (await client.listTools()).tools.map(({ name }) => name)
  expect(names).toEqual(["whoami", "get_order", "delete_order", "count", "refuse", "crash", "greet"])
  expect((await client.callTool({ name: "greet" })).content).toEqual([{ type: "text", text: "theirs" }])
  expect((await client.callTool({ name: "delete_order" })).structuredContent).toHaveProperty(
    "confirmation_token",
  )
  expect(deleted).toEqual([])
  expect((await client.listResourceTemplates()).resourceTemplates).toHaveLength(1)
  expect((await client.readResource({ uri: "countersign://api/orders/1" })).contents).toHaveLength(1)
})

it("lists our tools beside a server that has none, and takes no batch", async () => {
  const { web } = await serve({ server: () => new McpServer(INFO) })
  expect((await web({ body: rpc("tools/list") })).json.result.tools).toHaveLength(6)
  expect((await web({ body: [call("delete_order")] })).status).toBe(400)
})

it.each(["node", "web"] as const)("closes the server however a request through %s ends", async (via) => {
  const events: Array<string> = []
  let broken = false
  const server = await serve({
    tools: [],
    server({ signal, onEnd }) {
      onEnd(() => events.push(signal.aborted ? "dropped" : "released"))
      if (broken) throw new Error("a private cause")
      const own = new McpServer(INFO)
      own.server.onclose = () => events.push("closed")
      own.registerTool("greet", {}, said("hello"))
      own.registerTool("hang", {}, () => new Promise(() => events.push("hanging")))
      return own
    },
  })
  await server[via]({ body: call("greet") })
  await expect.poll(() => events).toEqual(["closed", "released"])

  const client = new AbortController()
  const left = server[via]({ body: call("hang"), signal: client.signal }).catch(() => {})
  await expect.poll(() => events.at(-1)).toBe("hanging")
  client.abort()
  await left
  await expect.poll(() => events.slice(3)).toEqual(["closed", "dropped"])

  broken = true
  expect(await server[via]({ body: call("greet") })).toMatchObject({
    status: 500,
    text: expect.not.stringContaining("private"),
  })
  await expect.poll(() => events.slice(5)).toEqual(["released"])
  expect(server.defects).toEqual([new Error("a private cause")])
})

it("waits at shutdown for what a request still holds", async () => {
  let released = false
  const { web, close } = await serve({
    server(context) {
      context.onEnd(async () => (released = await setTimeout(50, true)))
      return current(context)
    },
  })
  await web({ body: call("greet") })
  await close()
  expect(released).toBe(true)
})
