import { randomBytes } from "node:crypto"
import { fakeApi, sharedConfirmations, testClock } from "@countersign/testing"
import { McpServer as McpServer1 } from "@modelcontextprotocol/sdk/server/mcp.js"
import { McpServer } from "@modelcontextprotocol/server"
import { Effect } from "effect"
import { describe, expect, it, vi } from "vitest"
import { documentOf } from "../../openapi/test/support.ts"
import {
  apiKeyAuthenticator,
  createCountersignHandler,
  defineAuth,
  defineTool,
  type HandlerOptions,
  memoryConfirmationLedger,
  perRequest,
  serviceKey,
  ToolRefused,
} from "../src/index.ts"
import { everyone, handlerFor } from "./support.ts"

const openapi = documentOf({ "DELETE /t": {} })
const over = ({ baseUrl, fetch } = fakeApi()) => ({ openapi, baseUrl, fetch })

it("finishes a confirmation on another replica, once, and only for its own caller", async () => {
  const [api, confirmations] = [fakeApi(), sharedConfirmations()]
  const replicas = [handlerFor({ ...over(api), confirmations }), handlerFor({ ...over(api), confirmations })]
  const [first, second, stranger] = await Promise.all([
    replicas[0]?.connect(),
    replicas[1]?.connect(),
    replicas[1]?.connect({ token: "other" }),
  ])
  const confirmed = { confirmation_token: (await first?.call("op"))?.structured.confirmation_token }
  expect((await stranger?.call("op", confirmed))?.isError).toBe(true)
  await Promise.all([first?.call("op", confirmed), second?.call("op", confirmed)])
  expect(api.requests).toMatchObject([{ headers: { authorization: "Bearer key" } }])
})

it("judges expiry by the clock that it is given", async () => {
  const { now, advance } = testClock()
  const { call } = await handlerFor({ ...over(), now }).connect()
  const { confirmation_token } = (await call("op")).structured
  advance(600_001)
  expect((await call("op", { confirmation_token })).text).toContain("has expired")
})

it("calls the API in process as the identity that authenticate verified", async () => {
  const [network, inProcess] = [fakeApi(), fakeApi()]
  const { connect } = handlerFor({
    ...over(network),
    authenticate: () => ({ binding: "b", fetch: inProcess.fetch }),
  })
  await (await connect()).confirm("op")
  expect([network.requests.length, inProcess.requests.map(({ headers }) => headers.authorization)]).toEqual([
    0,
    [undefined],
  ])
})

describe("settings that cannot work", () => {
  const keys = [randomBytes(32)]

  it.each<[HandlerOptions, string]>([
    [{}, "nothing to serve"],
    [{ openapi, baseUrl: "api.test" }, "whole http or https URL"],
    [{ openapi, confirmations: { keys } }, "need a shared ledger"],
    [{ openapi, confirmations: { secret: "short" } }, "16 bytes or more"],
    [{ openapi, callTimeoutMs: 0 }, "callTimeoutMs"],
    [
      { tools: [defineTool({ name: "open", description: "", handler: () => "" })] },
      "Give auth or authenticate",
    ],
    [
      {
        authenticate: everyone,
        tools: [defineTool({ name: "call_read", description: "", handler: () => "" })],
      },
      "Two tools are named call_read",
    ],
  ])("are thrown at once: %#", (options, message) =>
    expect(() => createCountersignHandler(options)).toThrow(message),
  )

  it.each([
    [{ keys, ledger: memoryConfirmationLedger() }, "need a shared ledger"],
    [{ ledger: sharedConfirmations().ledger }, "needs shared seal keys"],
  ])("or fail the start: %#", async (confirmations, message) => {
    await expect(createCountersignHandler({ openapi, confirmations }).ready).rejects.toThrow(message)
  })
})

describe.each([
  ["2.x", McpServer, "2026"],
  ["1.x", McpServer1 as unknown as typeof McpServer, "2025"],
] as const)("an own server of the SDK's %s line", (_, Server, era) => {
  it("gets the principal and the unit, which ends as its tools did", async () => {
    const Db = serviceKey<string>("Db")
    const released: Array<boolean> = []
    const auth = defineAuth({
      authenticators: { key: apiKeyAuthenticator({ lookup: () => ({ principal: { tenant: "a" } }) }) },
      units: {
        key: perRequest(Db, { acquire: () => "db", release: (_db, succeeded) => released.push(succeeded) }),
      },
    })
    const { connect, defects } = handlerFor({
      auth,
      server({ principal, unit, toolResult }) {
        const server = new Server({ name: "own", version: "1" })
        server.registerTool("who", {}, () => toolResult({ ...principal, db: unit.get(Db) }))
        server.registerTool("refuse", {}, () => toolResult(Effect.fail(new ToolRefused({ message: "No." }))))
        server.registerTool("break", {}, () => toolResult(() => Promise.reject(new Error("secret"))))
        return server
      },
    })
    const { call } = await connect({ era })
    expect((await call("who")).structured).toEqual({ tenant: "a", db: "db" })
    expect([(await call("refuse")).text, (await call("break")).text, defects]).toEqual([
      "No.",
      "The tool failed unexpectedly.",
      [new Error("secret")],
    ])
    await vi.waitFor(() => expect(released.slice(-3)).toEqual([true, false, false]))
  })
})
