import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js"
import { StdioClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/stdio.js"
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { documentOf, httpServer, sendJson, writeFiles } from "../../openapi/test/support.ts"
import { countersign, serveCommand, served } from "./support.ts"

const TOKEN = { COUNTERSIGN_TOKEN: "the-credential" }

async function shop() {
  let abandoned = false
  const api = await httpServer((response, { url }) =>
    url === "/slow" ? response.on("close", () => (abandoned = true)) : sendJson(response, { ok: true }),
  )
  const document = documentOf({
    "DELETE /orders": {},
    "GET /shelf": { operationId: "look" },
    "GET /slow": { operationId: "wait" },
  })
  return {
    ...api,
    wasAbandoned: () => abandoned,
    args: ["--openapi", writeFiles({ "api.json": document }), "--base-url", api.url],
  }
}

describe.each(["2025", "2026"] as const)("the %s client", (era) => {
  it("is given a token at level auto when it cannot elicit, and the token runs the call once", async () => {
    const { args, seen } = await shop()
    const { call } = await served([...args, "--confirm", "auto"], TOKEN, { era })
    const confirmed = { confirmation_token: (await call("op")).structured.confirmation_token }
    expect(seen).toEqual([])
    expect((await call("op", confirmed)).structured).toMatchObject({ ok: true })
    expect((await call("op", confirmed)).structured).toMatchObject({ outcome: { state: "succeeded" } })
    expect((await call("op", { confirmation_token: "forged" })).isError).toBe(true)
    expect(seen).toMatchObject([{ method: "DELETE", headers: { authorization: "Bearer the-credential" } }])
  })

  it("is asked one question when it can, and only a yes runs the call", async () => {
    const { args, seen } = await shop()
    const answers = ["decline", "cancel", "accept"] as const
    const { call, questions } = await served(args, TOKEN, {
      era,
      answer: () => answers[questions.length - 1] ?? "cancel",
    })
    for (const expected of [
      [{ outcome: { state: "declined" } }, 0],
      [{ code: "unanswered" }, 0],
      [{ ok: true }, 1],
    ])
      expect([(await call("op")).structured, seen.length]).toMatchObject(expected)
    expect(questions).toEqual(Array(3).fill(expect.stringContaining("DELETE /orders")))
  })

  it("aborts a read that it cancels", async () => {
    const { args, seen, wasAbandoned } = await shop()
    const { client, call } = await served(args, {}, { era })
    const cancel = new AbortController()
    const waiting = client.callTool({ name: "wait" }, { signal: cancel.signal })
    await vi.waitUntil(() => seen.length > 0, 10_000)
    cancel.abort()
    await expect(waiting).rejects.toThrow()
    await vi.waitUntil(wasAbandoned, 10_000)
    expect((await call("look")).isError).toBe(false)
  })
})

it("serves the SDK's 1.x client, with its elicitation", async () => {
  const { args, seen } = await shop()
  const client = new Client1({ name: "old", version: "1" }, { capabilities: { elicitation: {} } })
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { confirm: true } }))
  await client.connect(new Transport1(serveCommand(args)))
  onTestFinished(() => client.close())
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
    "op",
    "look",
    "wait",
    "run_script",
    "apply_plan",
    "plan_undo",
    "confirmation_status",
  ])
  expect([(await client.callTool({ name: "op" })).structuredContent, seen.length]).toMatchObject([
    { ok: true },
    1,
  ])
})

describe("on the wire", () => {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
  }
  const request = (id: number, params: object) =>
    JSON.stringify({ method: "tools/call", params: { ...params, _meta }, jsonrpc: "2.0", id })
  const yes = { confirmation: { action: "accept", content: { confirm: true } } }

  it("refuses each bad line and goes on, and stdout holds only the protocol", async () => {
    const { args, seen } = await shop()
    const lines = [
      "{not json",
      '{"jsonrpc":"2.0","id":1}',
      request(2, { name: "op", arguments: { body: "x".repeat(17 * 2 ** 20) } }),
      request(3, { name: "op", requestState: "forged", inputResponses: yes }),
      request(4, { name: "op", inputResponses: yes }),
      request(5, { name: "lok" }),
      `${request(6, { name: "look" })}\r`,
    ]
    const { status, stdout } = await countersign(["serve", ...args], { input: `${lines.join("\n")}\n` })
    const answers = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line))
    expect(
      Object.fromEntries(answers.map(({ id, error, result }) => [id, error?.code ?? result.resultType])),
    ).toEqual({
      undefined: -32_700,
      1: -32_600,
      2: -32_600,
      3: -32_602,
      4: "input_required",
      5: -32_602,
      6: "complete",
    })
    expect([status, seen.map(({ url }) => url)]).toEqual([0, ["/shelf"]])
  })
})
