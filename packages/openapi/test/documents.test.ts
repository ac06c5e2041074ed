import { truncateSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { inspect } from "@countersign/library"
import { Effect } from "effect"
import { describe, expect, it } from "vitest"
import { parseYaml } from "../src/source/yaml.ts"
import {
  connect,
  documentOf,
  httpServer,
  jsonBody,
  parameter,
  sendJson,
  serve,
  writeFiles,
} from "./support.ts"

const read = (openapi: string, options = {}) => Effect.runPromise(inspect({ openapi, ...options }))
const schemaIn = async (openapi: string) => (await read(openapi)).tools[0]?.inputSchema(16_000)

const YAML = `openapi: 3.0
info: {title: Café, version: 1.0}
x-shared: &shared {in: query, required: true}
paths:
  /t:
    get:
      operationId: op
      parameters:
        - {<<: *shared, name: v, schema: {type: string, enum: [1.10, 007, NO, 2024-05-01, é]}}
        - {name: n, in: query, schema: {type: number, minimum: 1.0}}
`

describe("a file as people save it", () => {
  it.each<[string, string | Uint8Array]>([
    ["plain", YAML],
    ["with a BOM and CRLF", `\ufeff${YAML.replaceAll("\n", "\r\n")}`],
    ["as UTF-16", Buffer.from(`\ufeff${YAML}`, "utf16le")],
    ["as JSON with comments", `// Ours\n${JSON.stringify(parseYaml(YAML)).replace(/}$/, ", /* End */ }")}`],
    ["between document markers", `---\n${YAML}---\n`],
  ])("is read %s", async (_, content) => {
    expect(await schemaIn(writeFiles({ "api.txt": content }))).toMatchObject({
      properties: {
        query: {
          required: ["v"],
          properties: { v: { enum: ["1.10", "007", "NO", "2024-05-01", "é"] }, n: { minimum: 1 } },
        },
      },
    })
  })

  const bomb = Array.from(
    { length: 12 },
    (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`).join()}]`,
  ).join("\n")
  it.each<[string | Uint8Array, string]>([
    ["", "it is empty"],
    ["<!doctype html>", "is HTML or XML"],
    [Buffer.from(YAML, "latin1"), "Save it as UTF-8"],
    ['{"openapi": "3.0.0", "paths": {', "cannot be read as JSON"],
    ["a: 1\n  b: 2", "as YAML: bad indentation of a mapping entry (2:4)"],
    ["```yaml\nopenapi: 3.0.0\n```", "Remove the Markdown code fence"],
    [YAML.replace(": ", ":\u00a0"), "no-break space"],
    ["swagger: '1.2'", "has version 1.2"],
    [
      '{"paths": {"api/v1": {"serverRelativeURL": "/openapi/v3/api/v1?hash=1"}}}',
      "is an index of 1 documents",
    ],
    [`${YAML}a0: &a0 x\n${bomb}`, "aliases expand to more than the limit"],
    [`${YAML}loop: &loop [*loop]`, "hold themselves"],
    [`${YAML}deep: ${"[".repeat(5000)}${"]".repeat(5000)}`, "nesting"],
  ])("is refused with the cause: %#", async (content, cause) => {
    await expect(read(writeFiles({ "api.yaml": content }))).rejects.toThrow(cause)
  })

  it("is refused unread when it is too large", async () => {
    const path = writeFiles({ "api.json": "" })
    truncateSync(path, 257 * 2 ** 20)
    await expect(read(path)).rejects.toThrow("over the limit of 256 MB")
  })
})

describe("references across files", () => {
  it("are relative to the file that holds them, and may form a cycle", async () => {
    const { confirm, call, requests } = await serve(
      writeFiles({
        "v1/api.yaml":
          "openapi: 3.1.0\npaths:\n  /t: {$ref: 'paths/t.yaml'}\ncomponents: {schemas: {Id: {type: integer}}}",
        "v1/paths/t.yaml":
          "post: {operationId: op, requestBody: {content: {application/json: {schema: {$ref: '../../common/a b.json#/Node'}}}}}",
        "common/a b.json": {
          Node: {
            properties: { id: { $ref: "../v1/api.yaml#/components/schemas/Id" }, next: { $ref: "#/Node" } },
          },
        },
      }),
    )
    expect((await call("op", { body: { next: { id: "x" } } })).text).toContain("body.next.id must be integer")
    await confirm("op", { body: { next: { id: 1 } } })
    expect(requests).toHaveLength(1)
  })

  it("cost only the operations that need a missing file", async () => {
    const { tools, skipped } = await read(
      writeFiles({ "api.json": documentOf({ "GET /a": {}, "POST /b": jsonBody({ $ref: "gone.json" }) }) }),
    )
    expect([tools.length, skipped[0]?.reason]).toEqual([
      1,
      expect.stringMatching(/^Cannot read .*gone\.json: ENOENT/),
    ])
  })

  it("never lead from a URL to a local file, nor take the credential elsewhere", async () => {
    const local = pathToFileURL(writeFiles({ "secret.json": { description: "local secret" } })).href
    const other = await httpServer((response) => sendJson(response, parameter("query", "q")))
    const document = documentOf({
      "GET /a": { parameters: [{ $ref: `${other.url}/p.json` }] },
      "POST /b": jsonBody({ $ref: local }),
    })
    const api = await httpServer((response) => sendJson(response, document))
    const { tools, skipped } = await read(`${api.url}/api.json`, {
      baseUrl: api.url,
      credential: "the-credential",
      headers: { "X-Key": "fixed" },
    })
    expect([tools.length, skipped[0]?.reason]).toEqual([
      1,
      expect.stringContaining("may not refer to a file: URL"),
    ])
    expect(api.seen[0]?.headers).toMatchObject({ authorization: "Bearer the-credential", "x-key": "fixed" })
    expect(JSON.stringify(other.seen[0]?.headers)).not.toMatch(/credential|fixed/)
  })
})

describe("a document at a URL", () => {
  const document = documentOf({ "GET /t": {} }, { servers: [{ url: "/v1" }] })

  it("is read once, and again only after a failure", async () => {
    let up = false
    const api = await httpServer((response) => sendJson(response, document, up ? 200 : 500))
    const { client, call } = await connect({ openapi: `${api.url}/api.json`, credential: "the-credential" })
    await expect(client.listTools()).rejects.toThrow("answered 500")
    up = true
    const failures = api.seen.length
    await Promise.all([call("op"), call("op")])
    // With no base URL, nothing says that the document's origin is the API's until the document is read.
    expect(api.seen.slice(failures).map(({ url, headers }) => [url, headers.authorization])).toEqual([
      ["/api.json", undefined],
      ["/v1/t", "Bearer the-credential"],
      ["/v1/t", "Bearer the-credential"],
    ])
  })

  it("gets the document's token, which a redirect elsewhere does not", async () => {
    const other = await httpServer((response) => sendJson(response, document))
    const api = await httpServer((response) => response.writeHead(302, { location: other.url }).end())
    await read(api.url, { documentToken: "for-the-document", credential: "the-credential" })
    expect([api.seen[0]?.headers.authorization, other.seen[0]?.headers.authorization]).toEqual([
      "Bearer for-the-document",
      undefined,
    ])
  })

  it("is asked for with Basic when the server says so", async () => {
    const api = await httpServer((response, { headers }) =>
      sendJson(response, document, headers.authorization === `Basic ${btoa("a:b")}` ? 200 : 401, {
        "www-authenticate": "Basic",
      }),
    )
    expect((await read(api.url, { baseUrl: api.url, credential: "a:b" })).tools).toHaveLength(1)
  })
})

describe("the base URL", () => {
  const baseUrlOf = async (root: object, options = {}) =>
    (await Effect.runPromise(inspect({ openapi: { ...root, paths: {} }, ...options }))).baseUrl().href
  const withServer = (server: object) => ({ openapi: "3.0.0", servers: [server] })
  const regional = withServer({
    url: "https://{region}.api.test/v{v}",
    variables: { region: { default: "eu", enum: ["eu", "us"] }, v: { default: 2 } },
  })

  it("comes from the document", async () => {
    expect(await baseUrlOf(regional)).toBe("https://eu.api.test/v2")
    expect(await baseUrlOf(regional, { serverVariables: { region: "us" } })).toBe("https://us.api.test/v2")
    expect(await baseUrlOf({ swagger: 2, host: "api.test", basePath: "/b" })).toBe("https://api.test/b")
  })

  it("must be given when the document's is missing or unsafe", async () => {
    await expect(baseUrlOf(withServer({ url: "/v1" }))).rejects.toThrow("Give --base-url")
    await expect(baseUrlOf(withServer({ url: "http://api.test" }))).rejects.toThrow("is plain http")
    await expect(baseUrlOf(regional, { serverVariables: { region: "x" } })).rejects.toThrow(
      "must be one of: eu, us",
    )
  })
})

describe("an overlay", () => {
  const document = documentOf({ "POST /search": { tags: ["a"] }, "DELETE /all": {} })
  const overlay = (...actions: Array<object>) => [{ overlay: "1.0.0", actions }]

  it("corrects and removes", async () => {
    const update = { "x-effect": "read", operationId: "find", tags: ["b"] }
    const overlays = overlay(
      { target: "$.paths['/search'].post", update },
      { target: "$.paths.*.delete", remove: true },
    )
    const { tools } = await Effect.runPromise(inspect({ openapi: document, overlays }))
    expect(tools.map(({ name, effect, endpoint }) => [name, effect, endpoint?.tags])).toEqual([
      ["find", "read", ["a", "b"]],
    ])
  })

  it("is an error when a target matches nothing", async () => {
    const overlays = overlay({ target: "$.paths['/al']", remove: true })
    await expect(Effect.runPromise(inspect({ openapi: document, overlays }))).rejects.toThrow(
      "action 1: its target $.paths['/al'] matches nothing",
    )
  })
})
