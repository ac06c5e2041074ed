import { generateKeyPairSync } from "node:crypto"
import type { Json, JsonObject } from "@countersign/core"
import { fakeApi, type Respond } from "@countersign/testing"
import { McpServer } from "@modelcontextprotocol/server"
import { describe, expect, it } from "vitest"
import * as z from "zod"
import { documentOf, jsonBody } from "../../openapi/test/support.ts"
import { defineTool, type HandlerOptions } from "../src/index.ts"
import { everyone, handlerFor } from "./support.ts"

const MASK = "[redacted]"
const SECRET = "hunter2-in-plain"
const HEX = "9f2c4e7a1b8d3f605c7e9a2b4d6f8013a5c7e9b1d3f50724"
const ACCOUNT = { name: "ann", password: SECRET }
const PEM = String(generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }))
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
const base64 = (text: string) => Buffer.from(text).toString("base64")
const answering = (schema: Json) => ({ responses: { 200: { content: { "application/json": { schema } } } } })
const anyBody = jsonBody({ type: "object" })

async function serve(
  respond: Respond = () => ACCOUNT,
  options: Partial<HandlerOptions<unknown>> = {},
  read: JsonObject = {},
) {
  const api = fakeApi(respond)
  const { connect } = handlerFor({
    openapi: documentOf({
      "GET /account": { operationId: "get", ...read },
      "PUT /account": { operationId: "put", ...anyBody },
      "DELETE /account": { operationId: "remove" },
      "POST /tokens": { operationId: "issue", "x-effect": "create", ...anyBody },
    }),
    baseUrl: api.baseUrl,
    fetch: api.fetch,
    authenticate: everyone,
    ...options,
  } as HandlerOptions<unknown>)
  const writes = () => api.requests.filter(({ method }) => method !== "GET")
  return { ...(await connect({ answer: "accept" })), connect, writes }
}

async function shown(answer: unknown, read?: JsonObject) {
  const { _response, ...body } = (await (await serve(() => answer, {}, read)).call("get")).structured
  return body
}

describe("by default", () => {
  it("masks fields with secret names, random keys and private keys", async () => {
    const names = ["password", "client_secret", "apiKey", "access_token", "DB_PASSWORD", "SecretAccessKey"]
    const answer = {
      ...Object.fromEntries(names.map((name) => [name, "x y"])),
      results: [{ key: HEX }, { token: "Zk3VbQxLw8RtYpHs2NcJdUe7AfGmKoXi5BvTqWrE" }],
      hook: { authorization_header: "Bearer abc" },
      env: [{ name: "DB_PASSWORD", value: "x" }],
      jwk: { kty: "EC", x: "public", d: "private" },
      file: `before\n${PEM}after`,
      content: base64(`#${PEM}`),
    }
    expect(await shown(answer)).toEqual({
      ...Object.fromEntries(names.map((name) => [name, MASK])),
      results: [{ key: MASK }, { token: MASK }],
      hook: { authorization_header: MASK },
      env: [{ name: "DB_PASSWORD", value: MASK }],
      jwk: { kty: "EC", x: "public", d: MASK },
      file: `before\n${MASK}\nafter`,
      content: MASK,
    })
  })

  it("masks each of them when it is alone in an answer", async () => {
    const hidden = answering({ properties: { pin: { format: "password" } } })
    expect(await shown({ pin: "1" }, hidden)).toEqual({ pin: MASK })
    expect(await shown({ kty: "EC", d: "x" })).toEqual({ kty: "EC", d: MASK })
    expect(await shown({ file: base64(PEM) })).toEqual({ file: MASK })
    expect(
      await shown(
        new Response(String.raw`{"p\u0061ssword":"x"}`, { headers: { "content-type": "application/json" } }),
      ),
    ).toEqual({ password: MASK })
  })

  it("masks no cursor, identifier or flag", async () => {
    const keys = [
      "PROJ-123",
      "6062abda-a5aa-4414-ac91-ecd7944c0f8d",
      `uploads/${HEX}`,
      `Linux-node-${HEX}`,
      `${HEX}.png`,
      "enableHttp2ForInternalConnections",
      "getRemoveThePowerOfTheGrid",
      `MIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8A${HEX}`,
      "node-role.kubernetes.io/control-plane",
      `ssh-ed25519 ${HEX}`,
    ]
    const answer = {
      ...Object.fromEntries(
        ["next_token", "nextPageToken", "NEXT_TOKEN", "sha", "id"].map((name) => [name, HEX]),
      ),
      paging: { token: HEX },
      items: [...keys.map((key) => ({ key })), { id: HEX, key: HEX }],
      secretName: "db",
      existingSecret: "db",
      has_password: true,
      password: "",
      errors: { password: "is too short" },
    }
    expect(await shown(answer)).toEqual(answer)
    const page = { items: [{ token: HEX }], token: HEX }
    const parameters = [{ name: "token", in: "query", schema: { type: "string" } }]
    expect(await shown(page, { parameters })).toEqual({ items: [{ token: MASK }], token: HEX })
  })

  it("masks what the document declares, there and nowhere else", async () => {
    const hidden = { type: "string", format: "password" }
    const card = { properties: { pin: hidden, cvc: { writeOnly: true } } }
    const schema = { properties: { cards: { items: { allOf: [card] } }, NextToken: hidden } }
    expect(
      await shown({ cards: [{ pin: "1", cvc: 2 }], pin: "3", NextToken: "n" }, answering(schema)),
    ).toEqual({
      cards: [{ pin: MASK, cvc: MASK }],
      pin: "3",
      NextToken: "n",
    })
  })

  it("masks a Kubernetes Secret's data and its copy, and no ConfigMap's", async () => {
    const item = (value: string, copy = value) => ({
      metadata: { annotations: { [LAST_APPLIED]: copy } },
      data: { url: value },
    })
    const copy = JSON.stringify({ kind: "Secret", stringData: { url: "x" } })
    expect(await shown({ kind: "Secret", ...item("eA==") })).toEqual({ kind: "Secret", ...item(MASK) })
    expect((await shown({ kind: "SecretList", items: [item("eA==")] })).items).toEqual([item(MASK)])
    expect((await shown({ kind: "Table", rows: [item("", copy)] })).rows).toEqual([item("", MASK)])
    expect((await shown({ kind: "ConfigMapList", items: [item("x")] })).items).toEqual([item("x")])
  })

  it.each([
    ["application/json", `{"name":"ann","password":"${SECRET}`],
    ["application/json", `{"kind":"SecretList","items":[{"data":{"url":"${SECRET}"`],
    ["application/xml", `<user><password>${SECRET}</password></user>`],
    ["application/x-ndjson", `{"password":"${SECRET}"}\n{"name":"ann"}\n`],
    ["text/event-stream", `data: {"password":"${SECRET}"}\n\n`],
  ])("masks %s: %s", async (type, text) => {
    const { call } = await serve(() => new Response(text, { headers: { "content-type": type } }))
    const result = JSON.stringify(await call("get"))
    expect([result.includes(SECRET), result.includes(MASK)]).toEqual([false, true])
  })

  it("says what it masked, and neither select, pages, a script nor an error gets round it", async () => {
    const { call } = await serve(() => ({ items: [ACCOUNT, ACCOUNT] }))
    const masked = { fields: ["items[].password"], how_to_see: expect.stringContaining("reveal: true") }
    expect(
      (await call("get", { select: `items[?password=='${SECRET}']`, pages: 2 })).structured,
    ).toMatchObject({
      data: [],
      _response: { masked },
    })
    expect(
      (await call("run_script", { code: "return (await api.get({})).items[0]" })).structured,
    ).toMatchObject({
      result: { password: MASK },
      _response: { masked },
    })
    const failing = await serve(() => Response.json(ACCOUNT, { status: 422 }))
    for (const name of ["get", "issue"])
      expect((await failing.call(name, name === "get" ? {} : { body: {} })).structured.body).toEqual({
        name: "ann",
        password: MASK,
      })
  })

  it("leaves the answer to a POST whole, and no other write's", async () => {
    const { call } = await serve()
    expect((await call("issue", { body: {} })).structured.password).toBe(SECRET)
    expect((await call("put", { body: {} })).structured).toMatchObject({
      password: MASK,
      _response: { masked: { how_to_see: expect.stringContaining("do not repeat") } },
    })
  })

  it("masks a preview, which reads the same for a right and a wrong guess", async () => {
    const { call } = await (await serve()).connect()
    expect(JSON.stringify(await call("remove"))).not.toContain(SECRET)
    const previewOf = async (password: string) => {
      const { text, structured } = await call("put", { body: { name: "ann", password } })
      return text
        .replaceAll(password, "?")
        .replace(structured.confirmation_token as string, "")
        .replace(/\d/g, "")
    }
    expect(await previewOf(SECRET)).toBe(await previewOf("a-wrong-guess"))
  })

  it("masks an own tool's answer, and a governed tool's of an own server", async () => {
    const own = defineTool({ name: "own", description: "Own", effect: "read", handler: () => ACCOUNT })
    function server() {
      const theirs = new McpServer({ name: "own", version: "1" })
      theirs.registerTool("theirs", { annotations: { readOnlyHint: true } }, () => ({
        content: [{ type: "text", text: JSON.stringify(ACCOUNT) }],
      }))
      return theirs
    }
    const { call } = await serve(undefined, {
      tools: [own],
      server,
      rules: [{ match: "theirs", description: "T" }],
    })
    for (const name of ["own", "theirs"]) {
      expect((await call(name)).structured.password).toBe(MASK)
      expect((await call(name, { reveal: true })).text).toContain(SECRET)
    }
  })
})

describe("reveal", () => {
  it("shows secrets after a person's yes, whatever the level", async () => {
    const { call, questions, connect } = await serve(undefined, { confirmations: { level: "token" } })
    expect((await call("get", { reveal: true })).structured).toEqual(ACCOUNT)
    expect(questions).toEqual([expect.stringContaining("SECRETS in the answer will be shown to the model")])
    expect((await call("get", { reveal: false })).structured.password).toBe(MASK)
    expect((await call("get", { reveal: "yes" })).structured.code).toBe("invalid_arguments")
    for (const other of [await connect(), await connect({ answer: "decline" })])
      for (const name of ["get", "remove"])
        expect(JSON.stringify([await other.call(name, { reveal: true }), other.questions])).not.toContain(
          SECRET,
        )
  })

  it("is sealed, so a yes to the plain call does not cover it", async () => {
    const { connect } = await serve(undefined, { rules: [{ match: "get", confirm: "token" }] })
    const { call } = await connect()
    const { confirmation_token } = (await call("get")).structured
    expect((await call("get", { reveal: true, confirmation_token })).text).toContain("is not for this call")
  })

  it("is refused in a script", async () => {
    const { call } = await serve()
    expect((await call("run_script", { code: "return api.get({reveal: true})" })).text).toContain(
      "must be confirmed",
    )
  })

  it("as a rule lifts the mask for good, and neither lifts a redact", async () => {
    const rules = [{ match: "get", reveal: ["$.a", "$.b.password"], redact: ["$.b.password"] }]
    const { call } = await serve(() => ({ a: ACCOUNT, b: ACCOUNT, c: ACCOUNT }), { rules })
    const select = "[a.password, b.password, c.password]"
    expect((await call("get", { select })).structured.data).toEqual([SECRET, MASK, MASK])
    expect((await call("get", { select, reveal: true })).structured.data).toEqual([SECRET, MASK, SECRET])
  })

  it("reaches the calls of the composed tool that it is given to, and no others", async () => {
    const tools = ["trusted", "other"].map((name) =>
      defineTool({
        name,
        description: name,
        effect: "read",
        calls: ["get"],
        handler: async (_, { api }) => ({ seen: ((await api.call("get")).body as JsonObject).password }),
      }),
    )
    const { call } = await serve(undefined, { tools, rules: [{ match: "trusted", reveal: ["$.password"] }] })
    expect((await call("trusted")).structured.seen).toBe(SECRET)
    expect((await call("other")).structured.seen).toBe(MASK)
    expect((await call("other", { reveal: true })).structured.seen).toBe(SECRET)
    expect((await call("get")).structured.password).toBe(MASK)
  })
})

it("holds a rule for what an own tool gives, and withholds no word of ours", async () => {
  const tools = Object.entries({ json: { pin: "1234" }, text: "pin 1234", nothing: undefined }).map(
    ([name, given]) => defineTool({ name, description: name, effect: "read", handler: () => given }),
  )
  const { call } = await serve(undefined, { tools, rules: [{ match: "*", redact: ["$.pin"] }] })
  expect((await call("json")).structured).toEqual({ pin: MASK })
  expect((await call("text")).text).toContain("withheld")
  expect((await call("nothing")).text).toBe("Done.")
})

it("holds a rule for each line of JSON with one value to a line", async () => {
  const lines = `{"pin":"1","password":"a"}\n{"pin":"2","password":"b"}\n`
  const { call } = await serve(
    () => new Response(lines, { headers: { "content-type": "application/x-ndjson" } }),
    {
      rules: [{ match: "get", redact: ["$.pin"], reveal: ["$.password"] }],
    },
  )
  expect((await call("get")).structured.data).toEqual([
    { pin: MASK, password: "a" },
    { pin: MASK, password: "b" },
  ])
})

it("reveals no more of lines than of a list, by a path that is written for the list", async () => {
  const lines = `{"password":"a","db":{"password":"b"}}\n`.repeat(2)
  const { call } = await serve(
    () => new Response(lines, { headers: { "content-type": "application/x-ndjson" } }),
    {
      rules: [{ match: "get", reveal: ["$[*].password"] }],
    },
  )
  const shown = { password: "a", db: { password: MASK } }
  expect((await call("get")).structured.data).toEqual([shown, shown])
})

describe("a mask", () => {
  const input = z.object({ body: z.record(z.string(), z.string()) })
  const composed = defineTool({
    name: "composed",
    description: "Composed",
    effect: "update",
    input,
    calls: ["put"],
    writes: (args) => [{ operation: "put", args }],
    handler: async (args, { api }) => (await api.call("put", args)).body,
  })

  it("is never written back", async () => {
    const { call, writes } = await serve(undefined, { tools: [composed] })
    for (const password of [
      MASK,
      `a\n${MASK}\n`,
      ...["", "a", "ab"].map((lead) => base64(`${lead}${MASK}c`)),
    ]) {
      const args = { body: { password } }
      const results = [
        ...(await Promise.all(["put", "issue", "composed"].map((name) => call(name, args)))),
        await call("put", { ...args, reveal: true }),
        await call("apply_plan", { steps: [{ name: "put", arguments: args }] }),
      ]
      for (const { structured } of results)
        expect(structured).toMatchObject({
          code: "masked_value",
          error: expect.stringContaining("body.password"),
        })
    }
    const script = await call("run_script", { code: "await api.put({body: await api.get({})})" })
    expect(script.text).toContain("is a mask")
    expect(writes()).toEqual([])
  })

  it.each(["issue", "composed"])("is sent by %s as text, once a person has been told", async (name) => {
    const { call, writes, questions } = await serve(undefined, { tools: [composed] })
    await call(name, { body: { note: MASK }, literal: true })
    expect(questions).toEqual([expect.stringContaining("Writes the text [redacted]")])
    expect(writes().map(({ text }) => text)).toEqual(['{"note":"[redacted]"}'])
  })
})

describe("JSON that a text quotes", () => {
  const secret = JSON.stringify({ data: { x: SECRET }, kind: "Secret", note: 'a "}" \\' })
  const once = JSON.stringify(secret)
  const failing = (message: string) => () => Response.json({ message }, { status: 422 })

  it.each([secret, once, JSON.stringify(once)])("is masked where it stands: %s", async (quote) => {
    expect(await shown({ log: `got ${quote}: no` })).toEqual({
      log: `got ${quote.replace(SECRET, MASK)}: no`,
    })
  })

  it("does not leak from an error, wherever it is cut", async () => {
    const cuts = [secret, once].flatMap((quote) => [
      ...Array.from(quote, (_, at) => quote.slice(0, at)),
      ...Array.from(quote, (_, at) => quote.slice(at)),
    ])
    const { call } = await serve(() => Response.json({ cuts }, { status: 422 }))
    expect((await call("get", { select: "@" })).text).not.toContain("hunter")
  })

  it.each([
    JSON.stringify({ data: { x: SECRET }, kind: "Renamed" }),
    JSON.stringify({ Env: [{ Name: "DB_PASSWORD", Value: SECRET }] }),
    `@@ -1 +1 @@\n-  "Name": "DB_PASSWORD",\n+  "Name": "X",\n   "Value": "${SECRET}",\n`,
  ])("does not leak from an error, a script or the history: %s", async (quote) => {
    const { call } = await serve(failing(`Invalid value: ${quote}`))
    const told = [
      await call("put", { body: {} }),
      await call("run_script", { code: "await api.get({})" }),
    ].map(({ text }) => text)
    for (const text of told)
      expect([text.includes("Invalid value"), text.includes(SECRET)]).toEqual([true, false])
  })

  it.each(['{"card":{"pin":"4711"}}', '"{\\"pin\\":\\"4711\\"}"', '{"card":{"pin":"4711'])(
    "is held to a redact rule: %s",
    async (log) => {
      const { call } = await serve(() => ({ log }), { rules: [{ match: "get", redact: ["$.card.pin"] }] })
      expect((await call("get")).structured.log).toMatch(/^[^4]*\[redacted\][^4]*$/)
    },
  )

  it("stays as it is written if it holds no secret", async () => {
    const answer = { config: '{\n  "a": 1.0\n}', code: 'send({"a": b})\n"title": "x"' }
    expect(await shown(answer)).toEqual(answer)
  })
})

it("masks the password in a URL, and no more", async () => {
  const plain = ["https://h:8080?to=a@b.c", "ssh://git@h:22/a@b", "postgres://u:$(PASS)@db"]
  expect(await shown({ urls: ["postgres://u:p@ss@db/x", "see redis://:pw@h", ...plain] })).toEqual({
    urls: [`postgres://u:${MASK}@db/x`, `see redis://:${MASK}@h`, ...plain],
  })
  expect(await shown({ url: "amqp://u:pw@h" })).toEqual({ url: `amqp://u:${MASK}@h` })
})
