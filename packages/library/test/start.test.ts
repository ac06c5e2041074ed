import { randomBytes } from "node:crypto"
import { createServer } from "node:http"
import { readBody } from "@countersign/http"
import { fakeApi, sharedConfirmations } from "@countersign/testing"
import { Effect, Layer } from "effect"
import express from "express"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { documentOf, listening } from "../../openapi/test/support.ts"
import {
  apiKeyAuthenticator,
  createCountersignHandler,
  createCountersignServers,
  defineAuth,
  type HandlerOptions,
  InvalidSettings,
  LedgerUnavailable,
  memoryConfirmationLedger,
  parseOpenApiDocument,
  startCountersign,
  toolCatalog,
} from "../src/index.ts"
import { everyone, handlerFor } from "./support.ts"

const openapi = documentOf({ "DELETE /t": {} })
const { baseUrl, fetch: apiFetch } = fakeApi()
const api = { openapi, baseUrl, fetch: apiFetch }
const post = (headers = {}) => new Request("http://localhost/mcp", { method: "POST", headers })

const keysOnly = defineAuth({ authenticators: { key: apiKeyAuthenticator({ lookup: () => undefined }) } })
const approving = {
  protectedResource: { resource: "https://mcp.example/mcp", issuers: ["https://id.example"] },
  confirmations: { level: "approval", approvalClient: { id: "a" } },
}

it.each<[object, string]>([
  [{ readonly: true }, "Did you mean readOnly"],
  [{ confirm: "ask" }, "Did you mean confirmations.level"],
  [{ confirmations: { key: "a" } }, "Did you mean keys"],
  [
    { rules: [{ match: "*", hiden: ["body.admin"] }] },
    "rules[0].hiden of a handler is not known. Did you mean hidden",
  ],
  [{ rules: [{ match: "*", confirm: "aproval" }] }, "rules[0].confirm of a handler must be one of: auto,"],
  [{ rules: [{ match: "*", effect: "reed" }] }, "rules[0].effect of a handler must be one of: read,"],
  [{ rules: [{ match: "*", deny: "yes" }] }, "rules[0].deny of a handler must be true or false"],
  [
    { rules: [{ match: "*", dryRun: { param: "dry" } }] },
    "rules[0].dryRun.parameter of a handler is required",
  ],
  [{ rules: [{ effect: "read" }] }, "rules[0].match of a handler is required"],
  [{ exclude: [/^delete/] }, "exclude[0] of a handler must be a pattern"],
  [{ resultBudget: 10 }, "resultBudget of a handler must be a number from 2000 to 2000000"],
  [{ callTimeoutMs: NaN }, "callTimeoutMs of a handler must be a number from 1 to"],
  [
    { confirmations: { approvalTimeoutMs: 5 } },
    "confirmations.approvalTimeoutMs of a handler must be a number from 1000",
  ],
  [{ limits: { burst: 0 } }, "limits.burst of a handler must be a number above 0"],
  [{ limits: { callPerSecond: 1 } }, "Did you mean callsPerSecond"],
  [{ port: 80 }, "It is an option of a deployment"],
  [{ readOnly: "false" }, "must be true or false"],
  [{ confirmations: "ask" }, "must be an object"],
  [{ openapi: "openapi: 3.1.0\npaths: {}" }, "text that is not JSON"],
  [{ allowedOrigins: ["*"] }, "is not an origin"],
  [{ path: "mcp" }, "plain URL path"],
  [{ protectedResource: { resource: "mcp", issuers: [] } }, "must be an http or https URL"],
  [{ protectedResource: { issuers: [] } }, "one of resource and servedHosts"],
  [{ confirmations: { ...sharedConfirmations(), keys: ["c2hvcnQ="] } }, "shorter than 32 bytes"],
  [{ confirmations: { level: "approval" } }, "needs a page"],
  [approving, "callers who can sign in"],
  [{ ...approving, auth: keysOnly }, "callers who can sign in"],
])("throws at once what can be seen without I/O: %#", (options, message) => {
  const create = () => createCountersignHandler({ ...api, ...options })
  expect(create).toThrow(InvalidSettings)
  expect(create).toThrow(message)
})

it("refuses an unknown option of one caller's servers, and a unit for no authenticator", () => {
  expect(() => createCountersignServers({ ...api, readonly: true } as object)).toThrow(
    "Did you mean readOnly",
  )
  expect(() =>
    defineAuth({ authenticators: { key: keysOnly }, units: { keys: Layer.empty } as never }),
  ).toThrow("Did you mean key")
})

it.each<object>([
  { openapi: JSON.stringify(openapi) },
  { openapi: Buffer.from(JSON.stringify(openapi)) },
  { openapi: parseOpenApiDocument(openapi) },
  { allowedOrigins: "https://app.example", include: "op" },
  { confirmations: { ...sharedConfirmations(), keys: randomBytes(32).toString("base64") } },
])("takes a value whose meaning is plain: %#", async (options) => {
  const { confirm } = await handlerFor({ ...api, ...options }).connect()
  expect((await confirm("op")).isError).toBe(false)
})

it("makes a catalog of a document that was not parsed", () => {
  expect(toolCatalog(openapi).tools.map(({ name }) => name)).toEqual(["op"])
  expect(() => toolCatalog({})).toThrow(InvalidSettings)
})

it.each([false, null] as const)("answers 401 when authenticate gives %s", async (answer) => {
  expect((await handlerFor({ ...api, authenticate: () => answer }).handler.fetch(post())).status).toBe(401)
})

async function inExpress(options: HandlerOptions) {
  const { handler } = handlerFor({ ...options, path: "/mcp" })
  const server = createServer(
    express()
      .use(express.urlencoded(), handler.node)
      .get("/", (_, out) => out.send("app")),
  )
  onTestFinished(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${await listening(server)}`
}

it("reads a form that express.urlencoded() has parsed", async () => {
  const origin = await inExpress({
    ...api,
    routes: [
      {
        path: "/form",
        answer: (request) =>
          Effect.map(readBody(request, 1000), (bytes) => ({
            status: 200,
            headers: {},
            body: Buffer.from(bytes).toString(),
          })),
      },
    ],
  })
  const body = new URLSearchParams({ decision: "decline", reason: "a & b = é" })
  const echoed = await (await fetch(`${origin}/form`, { method: "POST", body })).text()
  expect([...new URLSearchParams(echoed)]).toEqual([...body])
})

describe("a start that fails", () => {
  const missing = { openapi: "missing.json", baseUrl }

  it("rejects for a missing file, and shows a caller no path", async () => {
    await expect(startCountersign({ ...missing, port: 0 })).rejects.toThrow("missing.json")
    const { handler, defects } = handlerFor(missing)
    const answer = await handler.fetch(post())
    expect([answer.status, defects]).toEqual([503, [expect.any(InvalidSettings)]])
    expect(await answer.text()).not.toContain("missing.json")
    await expect(handler.ready).rejects.toThrow("missing.json")
  })

  it("leaves the application's other routes alone", async () => {
    const origin = await inExpress(missing)
    expect([(await fetch(`${origin}/mcp`)).status, await (await fetch(origin)).text()]).toEqual([503, "app"])
  })

  it("is tried again when the ledger was down, and nobody need await it", async () => {
    let up = false
    const down = Effect.suspend(() =>
      up ? Effect.void : Effect.fail(new LedgerUnavailable({ message: "Down." })),
    )
    const ledger = Layer.provide(memoryConfirmationLedger(), Layer.effectDiscard(down))
    const { handler, defects, connect } = handlerFor({
      ...api,
      authenticate: everyone,
      confirmations: { ledger },
    })
    await vi.waitFor(() => expect(defects).toEqual([expect.any(LedgerUnavailable)]))
    expect((await handler.fetch(post())).status).toBe(503)
    up = true
    expect((await (await connect()).confirm("op")).isError).toBe(false)
  })
})

it("shows a caller no path of a missing overlay", async () => {
  const { connect, defects } = handlerFor({
    fetch: fakeApi(() => openapi).fetch,
    openapi: `${baseUrl}/openapi.json`,
    overlays: ["missing.yaml"],
  })
  await expect(connect().then(({ client }) => client.listTools())).rejects.toThrow(
    "The server's log says why",
  )
  expect(String(defects[0])).toContain("missing.yaml")
})
