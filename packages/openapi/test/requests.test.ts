import type { Json, JsonObject } from "@countersign/core"
import { describe, expect, it } from "vitest"
import { parseYaml } from "../src/source/yaml.ts"
import {
  catalogOf,
  connect,
  documentOf,
  httpServer,
  serve,
  INTEGER,
  jsonBody,
  parameter,
  STRING,
} from "./support.ts"

/** What a real server gets from one call of the first operation. */
async function sent(operations: Record<string, JsonObject>, args: JsonObject, root: JsonObject = {}) {
  const api = await httpServer((response) => response.end())
  const { call } = await connect({ openapi: documentOf(operations, root), baseUrl: api.url })
  const result = await call("op", args)
  return { request: api.seen[0], said: JSON.stringify(result) }
}

const CREATE = { "x-effect": "create" }

describe("parameters", () => {
  it("repeats the key of a list in an exploded object", async () => {
    const { request } = await sent(
      { "GET /t": { parameters: [parameter("query", "p", {})] } },
      { query: { p: { page: 0, sort: ["a,asc", "b"] } } },
    )
    expect(request?.url).toBe("/t?page=0&sort=a%2Casc&sort=b")
  })

  it("writes each level of a Swagger 2 list in its own format", async () => {
    const list = {
      name: "a",
      in: "query",
      type: "array",
      collectionFormat: "pipes",
      items: { type: "array", items: INTEGER },
    }
    const { request } = await sent(
      { "GET /t": { parameters: [list] } },
      { query: { a: [[1, 2], [3]] } },
      { swagger: "2.0" },
    )
    expect(request?.url).toBe("/t?a=1%2C2%7C3")
  })

  it("keeps JSON in a header to ASCII", async () => {
    const parameters = [parameter("header", "X-Arg", {}, { content: { "application/json": {} } })]
    const { request } = await sent({ "GET /t": { parameters } }, { headers: { "X-Arg": { p: "é日" } } })
    expect(request?.headers["x-arg"]).toBe(String.raw`{"p":"\u00e9\u65e5"}`)
  })

  it.each(["X-HTTP-Method-Override", "X-HTTP-Method", "x-method-override"])(
    "lets no unconfirmed call set %s",
    async (name) => {
      const [parameters, args] = [[parameter("header", name)], { headers: { [name]: "DELETE" } }]
      const refused = { request: undefined, said: expect.stringContaining("would change the method") }
      expect(await sent({ "GET /t": { parameters } }, args)).toEqual(refused)
      expect(await sent({ "POST /t": { parameters, ...CREATE } }, args)).toEqual(refused)
      expect((await sent({ "POST /t": { parameters } }, args)).said).toContain("confirmation_token")
    },
  )
})

it("lets no unconfirmed call name another method in a _method field", async () => {
  const refused = { request: undefined, said: expect.stringContaining("would change the method") }
  const inQuery = { "GET /t": { parameters: [parameter("query", "_method")] } }
  expect(await sent(inQuery, { query: { _method: "delete" } })).toEqual(refused)
  const inBody = { "POST /t": { ...CREATE, ...jsonBody({ type: "object" }) } }
  expect(await sent(inBody, { body: { _method: "PUT" } })).toEqual(refused)
  expect((await sent(inBody, { body: { _method: "post" } })).request?.method).toBe("POST")
})

describe("a method override on a confirmed call", () => {
  const FORM = "application/x-www-form-urlencoded"
  const orders = (type: string, schema: JsonObject, others: Record<string, JsonObject>) =>
    documentOf({
      "POST /orders/{id}": {
        "x-dry-run": "check",
        parameters: [
          parameter("query", "check", {}),
          parameter("query", "more", {}),
          parameter("header", "X-HTTP-Method"),
        ],
        requestBody: { content: { [type]: { schema } } },
      },
      ...others,
    })
  const OBJECT = { type: "object" }
  const WAYS: Array<[string, JsonObject, JsonObject]> = [
    ["application/json", OBJECT, { body: { _method: "DELETE" } }],
    [FORM, OBJECT, { body: { _METHOD: ["post", "delete"] } }],
    [FORM, STRING, { body: "a=1&%5Fmethod=delete" }],
    ["multipart/form-data", OBJECT, { body: { _method: "delete" } }],
    [FORM, OBJECT, { query: { more: { _method: "DELETE" } } }],
    [FORM, OBJECT, { query: { more: { "x-http-method-override": "DELETE" } } }],
    [FORM, OBJECT, { headers: { "X-HTTP-Method": "DELETE" } }],
  ]

  it.each(WAYS)("gets no dry run: %s %j %j", async (type, schema, args) => {
    const { call, requests } = await serve(orders(type, schema, {}))
    expect(JSON.stringify(await call("op", { path: { id: 7 }, ...args }))).toContain("confirmation_token")
    expect(requests).toEqual([])
    await call("op", { path: { id: 7 } })
    expect(requests).toHaveLength(1)
  })

  it.each(WAYS)("never reaches another operation: %s %j %j", async (type, schema, args) => {
    const document = orders(type, schema, { "DELETE /orders/{order}": {} })
    const { call, requests } = await serve(document, { exclude: ["DELETE /orders"] })
    expect(JSON.stringify(await call("op", { path: { id: 7 }, ...args }))).toContain(
      "would reach another operation, DELETE /orders/{order}",
    )
    expect(requests).toEqual([])
  })
})

describe("escapes in a path value, which some servers undo before they route", () => {
  const ROUTES = [
    "/keys/{v}",
    "/keys/{v}/rotate",
    "/keys/{v}:wipe",
    "/data/{v}",
    "/meta/{v}",
    "/meta/{v}/",
    "/repos/{repo}/contents/{v}",
    "/repos/{repo}/tags",
  ]
  const fill = (method: string, path: string, v: string) =>
    sent(
      Object.fromEntries(
        [path, ...ROUTES].map((route) => [
          `${method} ${route}`,
          { "x-effect": method === "GET" ? "read" : "create" },
        ]),
      ),
      { path: { v, ...(path.includes("{repo}") && { repo: "r" }) } },
    )

  it.each([
    ["/keys/{v}", "k/rotate"],
    ["/keys/{v}", "a/b/ROTATE/"],
    ["/keys/{v}", "k//rotate"],
    ["/keys/{v}", "k\\rotate"],
    ["/keys/{v}", "k:wipe"],
    ["/meta/{v}", "folder/"],
  ])("%s refuses %s", async (path, value) => {
    for (const method of ["GET", "POST"])
      expect(await fill(method, path, value)).toEqual({
        request: undefined,
        said: expect.stringContaining("would reach another operation"),
      })
  })

  it.each([
    ["/data/{v}", "team/app/rotate", "/data/team%2Fapp%2Frotate"],
    ["/keys/{v}", "rotate/k", "/keys/rotate%2Fk"],
    ["/meta/{v}/", "team/app", "/meta/team%2Fapp/"],
    ["/meta/{v}/", "team/", "/meta/team/"],
    ["/meta/{v}/", "", "/meta/"],
    ["/repos/{repo}/contents/{v}", "src/tags", "/repos/r/contents/src%2Ftags"],
  ])("%s takes %s", async (path, value, url) => {
    expect((await fill("GET", path, value)).request?.url).toBe(url)
  })

  it("takes no empty folder for a write, or where that is another operation", async () => {
    expect((await fill("POST", "/meta/{v}/", "")).said).toContain("must not be empty")
    const { said } = await sent({ "GET /users/{v}/": {}, "GET /users/": {} }, { path: { v: "" } })
    expect(said).toContain("would reach another operation")
  })
})

describe("path variables", () => {
  it.each(["/t/{+v}", "/t/{v=*}", "/t/:v"])("%s is a resource too", async (path) => {
    const { client, requests } = await serve(
      documentOf({ [`GET ${path}`]: { parameters: [parameter("path", "v")] } }),
    )
    await client.readResource({ uri: "countersign://api/t/7" })
    expect(requests).toMatchObject([{ method: "GET", path: "/t/7" }])
  })

  const OTHERS = { "GET /v1/{+parent}/secrets": {}, "GET /v1/keys/{id}": {}, "GET /v1/{id}:wipe": {} }
  const fill = (
    path: string,
    v: string,
    more: JsonObject = {},
    others: Record<string, JsonObject> = OTHERS,
  ) =>
    sent(
      { [`GET ${path}`]: { parameters: [parameter("path", "v", STRING, more)] }, ...others },
      { path: { v } },
    )

  it.each<[string, string, string, JsonObject?]>([
    ["/v1/{+v}", "a/b c;%2F", "/v1/a/b%20c%3B%252F"],
    ["/v1/{v=shelves/*}", "shelves/1", "/v1/shelves/1"],
    ["/t/:v", "a/b", "/t/a%2Fb"],
    ["/{v}/x", "a/1", "/a/1/x", { "x-ms-skip-url-encoding": true }],
    ["/t/{v}", "x:y/z", "/t/x:y%2Fz", { allowReserved: true }],
  ])("%s takes %s", async (path, value, url, more) => {
    expect((await fill(path, value, more)).request?.url).toBe(url)
  })

  it.each([
    "a/../b",
    "a/.",
    "a/..;/b",
    "a//b",
    "/a",
    "a/",
    "a?b",
    "a#b",
    "a\\b",
    "a/b/secrets",
    "KEYS/1",
    "a:wipe",
  ])("refuses %s where slashes are kept", async (value) => {
    expect(await fill("/v1/{+v}", value)).toEqual({
      request: undefined,
      said: expect.stringContaining("invalid_arguments"),
    })
  })

  it("holds a value to its pattern, and does not yield to a vaguer catch-all", async () => {
    expect((await fill("/v1/{v=shelves/*}", "shelves/1/books")).said).toContain(
      "must have the form shelves/*",
    )
    expect((await fill("/v1/{+v}/books", "a/1", {}, { "GET /v1/{+name}": {} })).request?.url).toBe(
      "/v1/a/1/books",
    )
  })
})

describe("bodies", () => {
  it.each<[string, JsonObject, Json, string, string]>([
    ["text/plain", INTEGER, 5, "text/plain", "35"],
    ["text/plain; charset=iso-8859-1", STRING, "é", "text/plain; charset=iso-8859-1", "e9"],
    ["text/plain; charset=iso-8859-1", STRING, "日", "text/plain; charset=utf-8", "e697a5"],
  ])("sends %s of %j", async (declared, schema, body, type, hex) => {
    const { request } = await sent({ "POST /t": { ...CREATE, ...jsonBody(schema, declared) } }, { body })
    expect([request?.headers["content-type"], request?.body.toString("hex")]).toEqual([type, hex])
  })

  it("sends files under any name, and inside a deepObject", async () => {
    const [binary, file] = [
      { type: "string", format: "binary" },
      { base64: "YQ==", filename: "a" },
    ]
    const schema = {
      properties: { u: { properties: { f: binary, n: INTEGER } } },
      additionalProperties: binary,
    }
    const content = { "multipart/form-data": { schema, encoding: { u: { style: "deepObject" } } } }
    const { request } = await sent(
      { "POST /t": { ...CREATE, requestBody: { content } } },
      { body: { u: { f: file, n: 1 }, x: file } },
    )
    expect(request?.body.toString().match(/ name=.*/g)).toEqual([
      ' name="u[f]"; filename="a"',
      ' name="u[n]"',
      ' name="x"; filename="a"',
    ])
  })
})

describe("documents", () => {
  it("finds paths behind a reference and under x-ms-paths", () => {
    const item = (operationId: string) => ({ get: { operationId } })
    const root = {
      paths: { $ref: "#/x-all" },
      "x-all": { "/a": item("a") },
      "x-ms-paths": { "/a?comp=list": item("b") },
    }
    expect(catalogOf({}, root).tools.map(({ name }) => name)).toEqual(["a", "b"])
  })

  it.each<[string, Json]>([
    ["!!binary aGk=", "aGk="],
    ["!!timestamp 2020-01-01", "2020-01-01"],
    ["!If [!Sub x, !Map {b: 1}]", ["x", { b: 1 }]],
    ["it\x92s", "it\ufffds"],
    ["{{id}}", {}],
    ["[\n  x,\ny\n]", ["x", "y"]],
    ['"x\ny"', "x y"],
    ["{b: 'x\ny'\n}", { b: "x y" }],
  ])("reads the YAML %j", (text, a) => expect(parseYaml(`a: ${text}`)).toEqual({ a }))

  it("does not take an included file's name for its content", () => {
    expect(() => parseYaml("a: !include b.yaml")).toThrow("!include")
  })
})
