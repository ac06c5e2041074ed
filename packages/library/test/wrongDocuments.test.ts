import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { memberOf } from "@countersign/core"
import type { Respond } from "@countersign/testing"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import type { Loaded, OneCallerOptions } from "../src/index.ts"
import { documentWith, serveOne } from "./support.ts"

const id = { name: "id", in: "path", required: true, schema: { type: "string", pattern: "^[a-z]+$" } }
const force = { name: "force", in: "query", schema: { type: "boolean" } }
const dry = { name: "dry", in: "query", schema: { type: "boolean" } }
const schema = { type: "object", properties: { size: { type: "integer" } }, additionalProperties: false }
const openapi = documentWith({
  "/items": { delete: { operationId: "clear" } },
  "/items/{id}": {
    parameters: [id],
    get: { operationId: "get" },
    delete: { operationId: "remove" },
    patch: {
      operationId: "edit",
      parameters: [force, dry],
      requestBody: { content: { "application/json": { schema } } },
    },
  },
})
const serve = (options: OneCallerOptions = {}) =>
  serveOne({ openapi, ...options }, undefined, { answer: "accept" })
const WRONG = { path: { id: "a" }, body: { size: "big" } }
const UNCHECKED = { ...WRONG, unchecked: true }

describe("unchecked", () => {
  it("is the last resort, and asks a person whatever the level, with a warning and no dry run", async () => {
    const rules = [{ match: "edit", dryRun: { parameter: "dry" } }]
    const { call, questions, writes } = await serve({
      rules,
      confirmations: { level: "token" },
      listing: "search",
    })
    expect((await call("edit", WRONG)).text).toMatch(/last resort.*unchecked: true/)
    const args = { ...WRONG, content_type: "application/merge-patch+json" }
    await call("call_write", { name: "edit", arguments: args, unchecked: true })
    expect(questions).toEqual([expect.stringContaining("Unchecked")])
    expect(writes()).toMatchObject([
      { path: "/items/a", text: '{"size":"big"}', headers: { "content-type": args.content_type } },
    ])
  })

  it("takes a path value that is empty or breaks its pattern, and is confirmed for a read too", async () => {
    const { call, questions, requests } = await serve()
    for (const value of ["", "A1"]) await call("get", { path: { id: value }, unchecked: true })
    expect([requests.map(({ path }) => path), questions.length]).toEqual([["/items/", "/items/A1"], 2])
  })

  it("is undone the way it was sent", async () => {
    let item = { id: "a", size: "small" }
    const respond: Respond = ({ text }) => (item = { ...item, ...JSON.parse(text || "{}") })
    const { call, writes } = await serveOne({ openapi }, respond, { answer: "accept" })
    const content_type = "application/merge-patch+json"
    const { structured } = await call("edit", { ...UNCHECKED, content_type })
    const undo = await call("plan_undo", { id: memberOf(memberOf(structured._response, "outcome"), "id") })
    await call("apply_plan", { plan: memberOf(undo.structured.plan, "id") })
    expect(writes()[1]).toMatchObject({ text: '{"size":"small"}', headers: { "content-type": content_type } })
  })

  it("holds in a plan", async () => {
    const { call, questions, writes } = await serve({ confirmations: { level: "token" } })
    const { structured } = await call("run_script", { code: `await api.edit(${JSON.stringify(UNCHECKED)})` })
    await call("apply_plan", { plan: (structured.plan as { id: string }).id })
    expect([questions, writes().length]).toEqual([[expect.stringContaining("Unchecked")], 1])
  })

  it.each([
    ["remove", { path: { id: "" } }, "another operation"],
    ["get", { path: { id: ".." } }, "must not be empty"],
    ["get", {}, "path is required"],
    ["edit", { ...WRONG, headers: { authorization: "x" } }, "headers is not known"],
    ["edit", { ...WRONG, query: { force: { sudo: "root" } } }, "query.force"],
    ["edit", { ...WRONG, body: { _method: "DELETE" } }, "another operation"],
    [
      "edit",
      { ...WRONG, body: "_method=DELETE", content_type: "application/x-www-form-urlencoded" },
      "another operation",
    ],
    ["edit", { ...WRONG, content_type: "a/b\r\nx: y" }, "must be a media type"],
  ])("keeps the guards: %s %j", async (name, args, problem) => {
    const { call, requests } = await serve({ exclude: ["clear"] })
    expect((await call(name, { ...args, unchecked: true })).text).toContain(problem)
    expect(requests).toEqual([])
  })

  it.each([
    [{ fixed: { "body.size": 1 } }, {}, false],
    [{ hidden: ["body.size"] }, {}, false],
    [{ when: "args.body.size == 5", deny: true }, {}, false],
    [{ when: 'args["body"].size == 5', confirm: "ask" as const }, {}, false],
    [{ when: "args.query.force == true", deny: true }, { force: "yes" }, false],
    [{ when: "args.query.force == true", deny: true }, { force: "true" }, false],
    [{ when: "args.query.force == true", deny: true }, { force: false }, true],
  ])("beside the rule %j, with the query %j, is sent: %s", async (rule, query, isSent) => {
    const { call, writes } = await serve({ rules: [{ match: "edit", ...rule }] })
    const { isError } = await call("edit", { ...UNCHECKED, body: { other: 1 }, query })
    expect([isError, writes().length]).toEqual([!isSent, Number(isSent)])
  })
})

describe("a document that changes", () => {
  async function changing(options: OneCallerOptions = {}, among?: string) {
    const folder = mkdtempSync(join(tmpdir(), "document-"))
    onTestFinished(() => rmSync(folder, { recursive: true }))
    const file = join(folder, "api.json")
    const offer = (name: string) =>
      writeFileSync(file, JSON.stringify(documentWith({ [`/${name}`]: { get: { operationId: name } } })))
    offer("old")
    const where = among
      ? { baseUrl: undefined, apis: { [among]: { openapi: file, baseUrl: "https://api.test" } } }
      : { openapi: file }
    const served = await serveOne({ ...where, ...options }, undefined, { era: "2025" })
    const changed = vi.fn<() => void>()
    served.client.setNotificationHandler("notifications/tools/list_changed", changed)
    await served.client.listTools()
    offer("encrypt")
    return { ...served, changed, offer }
  }

  it.each([
    ["encrypt", {}],
    ["call_read", { name: "encrypt" }],
    ["describe_operation", { name: "encrypt" }],
    ["search_operations", { query: "encrypt" }],
    ["run_script", { code: "return await api.encrypt({})" }],
  ])("is read again for %s, and the client is told", async (name, args) => {
    const { call, changed } = await changing({ listing: "search" })
    expect((await call(name, args)).text).toMatch(/"ok":true|"path":"\/encrypt"/)
    expect(changed).toHaveBeenCalledOnce()
  })

  it("is read again as one of several", async () => {
    const { call, changed } = await changing({}, "vault")
    expect((await call("vault_encrypt")).structured).toEqual({ ok: true })
    expect(changed).toHaveBeenCalledOnce()
  })

  it("is read only a few times in a row", async () => {
    const { call, changed, offer } = await changing({ listing: "search", now: () => 0 })
    for (const name of "abcdef") {
      offer(name)
      await call("call_read", { name: "missing" })
    }
    expect(changed).toHaveBeenCalledTimes(3)
  })

  it("is left alone with a refresh of 0", async () => {
    await expect((await changing({ refreshMs: 0 })).call("encrypt")).rejects.toThrow("no tool named")
  })
})

it("tells the operator of a scheme that cannot be performed, and the model of what was skipped", async () => {
  const onLoad = vi.fn<(loaded: Loaded) => void>()
  const components = { securitySchemes: { digest: { type: "http", scheme: "digest" } } }
  const faulty = { ...documentWith({ "/a": { get: {} }, "/b": { get: "nothing" } }), components }
  const { client } = await serveOne({ openapi: faulty, onLoad })
  expect(onLoad.mock.lastCall?.[0].warning).toContain("cannot perform digest")
  expect(client.getInstructions()).toMatch(/no tool.*"GET \/b"/)
})
