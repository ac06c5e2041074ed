import {
  linkSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { type ClientOptions, fakeApi, type Respond } from "@countersign/testing"
import { describe, expect, it, onTestFinished } from "vitest"
import type { OneCallerOptions } from "../src/index.ts"
import { documentWith, serveOne } from "./support.ts"

const FILE = { type: "string", format: "binary" }
const takes = (type: string, schema: object) => ({ requestBody: { content: { [type]: { schema } } } })
const place = { type: "object", properties: { path: { type: "string" } } }
const openapi = documentWith({
  "/uploads": {
    post: {
      operationId: "upload",
      "x-effect": "create",
      parameters: [{ name: "to", in: "query", schema: { type: "string" } }],
      ...takes("multipart/form-data", {
        type: "object",
        properties: { file: FILE, more: { type: "array", items: FILE }, place },
      }),
    },
  },
  "/raw": {
    get: { operationId: "download" },
    put: {
      operationId: "put_raw",
      parameters: [{ name: "dry", in: "query", schema: { type: "boolean" } }],
      ...takes("application/octet-stream", FILE),
    },
  },
  "/notes": { post: { operationId: "note", ...takes("application/json", place) } },
  "/scan": { post: { operationId: "scan", "x-effect": "read", ...takes("application/octet-stream", FILE) } },
})

async function sharing(
  options: OneCallerOptions = {},
  respond?: Respond,
  answer: ClientOptions["answer"] = "accept",
) {
  const outside = mkdtempSync(join(tmpdir(), "files-"))
  onTestFinished(() => rmSync(outside, { recursive: true }))
  const files = join(outside, "shared")
  const at = (name: string) => join(files, name)
  mkdirSync(at(".git"), { recursive: true })
  for (const name of ["a.txt", ".env", ".git/config", "countersign.yaml", "token", "../secret", "../linked"])
    writeFileSync(at(name), `content of ${name}`)
  symlinkSync(at("../secret"), at("link"))
  symlinkSync(at(".env"), at("env"))
  symlinkSync(outside, at("up"))
  symlinkSync(at("../new"), at("dangling"))
  linkSync(at("../linked"), at("hard"))
  return {
    at,
    ...(await serveOne({ openapi, files, privateFiles: [at("token")], ...options }, respond, { answer })),
  }
}

describe("an upload by path", () => {
  it("is confirmed even for a create, and leaves the API's own paths alone", async () => {
    const { call, questions, writes } = await sharing()
    const body = {
      file: { path: "a.txt" },
      more: [{ path: "a.txt", filename: "b.txt" }],
      place: { path: "a.txt" },
    }
    expect((await call("upload", { body })).isError).toBe(false)
    expect(questions).toEqual([expect.stringContaining("Sends 2 local files")])
    expect(writes()[0]?.text).toMatch(
      /"a.txt".*content of a.txt.*"b.txt".*content of a.txt.*\{"path":"a.txt"\}/s,
    )
    await call("note", { body: { path: "a.txt" } })
    expect(writes()[1]?.text).toBe('{"path":"a.txt"}')
  })

  it("sends nothing without a yes: not as a dry run, a read or a script", async () => {
    const rules = [{ match: "put_raw", dryRun: { parameter: "dry" } }]
    const { call, writes, questions } = await sharing({ rules }, undefined, "decline")
    await call("put_raw", { body: { path: "a.txt" } })
    await call("scan", { body: { path: "a.txt" } })
    const script = await call("run_script", { code: 'await api.scan({ body: { path: "a.txt" } })' })
    expect(script.text).toContain("must be confirmed")
    expect([questions.length, writes()]).toEqual([2, []])
  })

  it("works with one of several APIs", async () => {
    const { baseUrl, fetch, requests } = fakeApi()
    const { call } = await sharing({
      openapi: undefined,
      baseUrl: undefined,
      apis: { shop: { openapi, baseUrl, fetch } },
    })
    await call("shop_put_raw", { body: { path: "a.txt" } })
    expect(requests.at(-1)?.text).toBe("content of a.txt")
    expect((await call("shop_put_raw", { body: { path: "token" } })).text).toContain("out of reach")
  })

  it("reaches nothing outside, hidden or ours", async () => {
    const { call, at, requests } = await sharing()
    const paths = [
      "../secret",
      at("../secret"),
      "link",
      "up/secret",
      "hard",
      "env",
      ".env",
      ".git/config",
      "countersign.yaml",
      "token",
      "",
      "none",
    ]
    for (const path of paths)
      expect((await call("put_raw", { body: { path } })).text, path).toMatch(/^Invalid.*\n- body.path /)
    expect(requests).toEqual([])
  })

  it("is not sent if the file has changed since the preview", async () => {
    const { call, at, writes } = await sharing({ confirmations: { level: "token" } })
    const args = { body: { path: "a.txt" } }
    const { confirmation_token } = (await call("put_raw", args)).structured
    writeFileSync(at("a.txt"), "other")
    expect((await call("put_raw", { ...args, confirmation_token })).isError).toBe(true)
    expect(writes()).toEqual([])
  })

  it("is not sent if the file changes while its plan runs", async () => {
    const { call, at, writes } = await sharing({}, ({ path }) => {
      if (path === "/notes") writeFileSync(at("a.txt"), "other")
      return { id: "7" }
    })
    const code = `const made = await api.note({ body: {} })
      await api.upload({ query: { to: made.id }, body: { file: { path: "a.txt" } } })`
    const { plan } = (await call("run_script", { code })).structured as { plan: { id: string } }
    expect((await call("apply_plan", { plan: plan.id })).text).toContain("not the one that was shown")
    expect(writes().map(({ path }) => path)).toEqual(["/notes"])
  })
})

describe("save_answer", () => {
  const save = (file: string, name = "download") => ({ name, file })
  const answering = (bytes: Buffer, type: string) => () =>
    new Response(new Uint8Array(bytes), { headers: { "content-type": type } })

  it.each([
    ["application/pdf", Buffer.from([0, 255, 1])],
    ["text/csv; charset=iso-8859-1", Buffer.from("é\r\n", "latin1")],
    ["application/json", Buffer.from('\uFEFF{ "a": 1.10 }\n')],
  ])("keeps every byte of %s", async (type, bytes) => {
    const { call, at, questions } = await sharing({}, answering(bytes, type))
    expect((await call("save_answer", save("new/file"))).structured).toMatchObject({ bytes: bytes.length })
    expect([readFileSync(at("new/file")), questions]).toEqual([bytes, []])
  })

  it("overwrites nothing, stays inside, and runs no write", async () => {
    const { call, at, requests } = await sharing()
    const before = readdirSync(at(".."))
    for (const file of [
      "a.txt",
      "../new",
      "up/new",
      "dangling",
      ".git/hook",
      "x/.new",
      "x/countersign.yaml",
      "token",
    ])
      expect((await call("save_answer", save(file))).text, file).toMatch(/^Invalid.*\n- file /)
    expect((await call("save_answer", save("new", "note"))).structured.code).toBe("not_a_read")
    expect([readdirSync(at("..")), requests]).toEqual([before, []])
  })

  it("masks, and asks for a read that needs a yes", async () => {
    const rules = [{ match: "download", redact: ["$.pin"], confirm: "ask" as const }]
    const { call, at, questions } = await sharing({ rules }, () => ({ pin: "1234" }))
    expect((await call("save_answer", save("new"))).structured.note).toContain("[redacted]")
    expect([readFileSync(at("new"), "utf8"), questions.length]).toEqual(['{"pin":"[redacted]"}', 1])
  })

  it("saves a secret only with reveal and a yes, and a saved mask is not sent back", async () => {
    const { call, at, questions, writes } = await sharing({}, () => ({ password: "hunter2" }))
    await call("save_answer", save("masked"))
    expect([readFileSync(at("masked"), "utf8"), questions]).toEqual(['{"password":"[redacted]"}', []])
    const { text } = await call("save_answer", { ...save("whole"), reveal: true })
    expect([readFileSync(at("whole"), "utf8"), questions]).toEqual([
      '{"password":"hunter2"}',
      [expect.stringContaining("SECRETS")],
    ])
    expect(text).not.toContain("hunter2")
    expect((await call("put_raw", { body: { path: "masked" } })).structured.code).toBe("masked_value")
    expect(writes()).toEqual([])
  })

  it("saves no error", async () => {
    const { call, at } = await sharing({}, () => new Response("gone", { status: 404 }))
    expect((await call("save_answer", save("new"))).isError).toBe(true)
    expect(readdirSync(at(""))).not.toContain("new")
  })
})
