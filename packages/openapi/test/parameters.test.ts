import type { Json, JsonObject } from "@countersign/core"
import fc from "fast-check"
import { parseTemplate } from "url-template"
import { describe, expect, it } from "vitest"
import { escapeAll, expand, pairsOf, queryOf } from "../src/model/request/styles.ts"
import { documentOf, INTEGER, jsonBody, parameter, serve, STRING } from "./support.ts"

const [LIST, MAP] = [["a b", "c,d"], { x: 1, y: "é" }]

describe("styles", () => {
  it.each<[string, JsonObject, Json, string]>([
    ["query", {}, LIST, "/t?v=a%20b&v=c%2Cd"],
    ["query", {}, MAP, "/t?x=1&y=%C3%A9"],
    ["query", { explode: false }, MAP, "/t?v=x,1,y,%C3%A9"],
    ["query", { style: "spaceDelimited" }, [1, 2], "/t?v=1%202"],
    ["query", { style: "pipeDelimited" }, MAP, "/t?v=x%7C1%7Cy%7C%C3%A9"],
    ["query", { style: "pipeDelimited", explode: true }, [1, 2], "/t?v=1&v=2"],
    [
      "query",
      { style: "deepObject" },
      { a: { b: [1] }, c: [{ d: 2 }] },
      "/t?v%5Ba%5D%5Bb%5D%5B%5D=1&v%5Bc%5D%5B0%5D%5Bd%5D=2",
    ],
    ["query", { allowReserved: true }, "a/b?c&d#e+%41%", "/t?v=a/b?c%26d%23e%2B%41%25"],
    ["query", { content: { "application/json": {} } }, "a", "/t?v=%22a%22"],
    ["query", {}, null, "/t"],
    ["query", {}, "", "/t?v="],
    [
      "querystring",
      { content: { "application/x-www-form-urlencoded": {} } },
      { a: [1, 2], b: "c d" },
      "/t?a=1&a=2&b=c%20d",
    ],
    ["querystring", { content: { "application/json": {} } }, { a: 1 }, "/t?%7B%22a%22%3A1%7D"],
    ["path", { style: "label", explode: true }, MAP, "/t/.x=1.y=%C3%A9"],
    ["path", { style: "matrix" }, LIST, "/t/;v=a%20b,c%2Cd"],
    ["path", { allowReserved: true }, "a/b", "/t/a%2Fb"],
  ])("%s %j writes %j", async (place, styling, value, path) => {
    const route = place === "path" ? "GET /t/{v}" : "GET /t"
    const { call, requests } = await serve(
      documentOf({ [route]: { parameters: [parameter(place, "v", {}, styling)] } }),
    )
    await call("op", { [place === "path" ? "path" : "query"]: { v: value } })
    expect(requests.map((request) => request.path)).toEqual([path])
  })

  it("agrees with an RFC 6570 library", () => {
    const text = fc.string({ unit: "grapheme", minLength: 1 })
    const key = fc.stringMatching(/^[a-z]{1,5}$/)
    const value = fc.oneof(
      text,
      fc.integer(),
      fc.array(text, { minLength: 1 }),
      fc.dictionary(key, text, { minKeys: 1, noNullPrototype: true }),
    )
    const strict = (url: string) => url.replace(/[!'()*]/g, escapeAll)
    fc.assert(
      fc.property(value, fc.boolean(), (v, explode) => {
        const oracle = (operator: string) =>
          strict(parseTemplate(`{${operator}v${explode ? "*" : ""}}`).expand({ v }))
        for (const [style, operator] of [
          ["simple", ""],
          ["label", "."],
          ["matrix", ";"],
        ] as const) {
          expect(expand("v", v, { style, explode, allowReserved: false }, escapeAll)).toBe(oracle(operator))
        }
        expect(`?${queryOf(pairsOf("v", v, { style: "form", explode, allowReserved: false }))}`).toBe(
          oracle("?"),
        )
      }),
      { seed: 1, numRuns: 300 },
    )
  })

  it("writes headers and cookies so that a value stays one", async () => {
    const parameters = [
      parameter("header", "X-Map", {}, { explode: true }),
      parameter("cookie", "a"),
      parameter("cookie", "b", STRING, { style: "cookie" }),
    ]
    const { call, requests } = await serve(documentOf({ "GET /t": { parameters } }))
    await call("op", { headers: { "X-Map": { x: 1, y: 2 } }, cookies: { a: "1; admin=1", b: "x=%41" } })
    expect(requests[0]?.headers).toMatchObject({ "x-map": "x=1,y=2", cookie: "a=1%3B%20admin%3D1; b=x=%41" })
    expect((await call("op", { cookies: { b: "1;admin=1" } })).text).toContain("cookies.b must hold no")
    expect((await call("op", { headers: { "X-Map": "a\nb" } })).text).toContain(
      "headers.X-Map must hold no line break",
    )
    expect(requests).toHaveLength(1)
  })
})

describe("a path", () => {
  const files = documentOf({ "GET /files/{name}": {}, "GET /files/purge": {} })

  it.each(["", ".", "..", "a/../b", "..\\b", "..;", "purge"])("refuses the value %j", async (name) => {
    const { call, requests } = await serve(files, { exclude: ["/files/purge"] })
    expect(await call("op", { path: { name } })).toMatchObject({
      isError: true,
      structured: { code: "invalid_arguments" },
    })
    expect(requests).toEqual([])
  })

  it.each([
    [
      "/jobs?op=LIST",
      [parameter("query", "n", INTEGER), parameter("query", "op")],
      { query: { n: 1 } },
      "/jobs?op=LIST&n=1",
    ],
    [
      "/#Action=ListQueues",
      [parameter("query", "Action")],
      { query: { Action: "ListQueues" } },
      "/?Action=ListQueues",
    ],
    ["/a?lat={lat}", [parameter("path", "lat")], { path: { lat: "1&x" } }, "/a?lat=1%26x"],
    ["/a?lat={lat}", [parameter("query", "lat")], { query: { lat: "1" } }, "/a?lat=1"],
    ["/é/{undeclared}:run", [], { path: { undeclared: 7 } }, "/%C3%A9/7:run"],
    ["/{a}/{a}", [parameter("path", "a")], { path: { a: "{a}$&" } }, "/%7Ba%7D%24%26/%7Ba%7D%24%26"],
  ])("fills the key %s", async (key, parameters, args, path) => {
    const { call, requests } = await serve(documentOf({ [`GET ${key}`]: { parameters } }))
    await call("op", args)
    expect(requests.map((request) => request.path)).toEqual([path])
  })
})

describe("arguments", () => {
  it("names every wrong field, and sends nothing", async () => {
    const body = {
      type: "object",
      required: ["kind"],
      properties: { kind: STRING, age: { anyOf: [INTEGER, { type: "null" }] } },
    }
    const parameters = [parameter("query", "status", { enum: ["open", "shut"] })]
    const { call, requests } = await serve(documentOf({ "DELETE /t": { parameters, ...jsonBody(body) } }))
    const { text } = await call("op", {
      query: { staus: "open", status: "x" },
      body: { age: "three" },
      extra: 1,
    })
    expect(text.split("\n").slice(1, -1).sort()).toEqual([
      "- body.age must be integer or null, not string",
      "- body.kind is required (string)",
      "- extra is not known. Known here: query, body.",
      '- query.status must be one of "open", "shut"',
      "- query.staus is not known. Did you mean status? Known here: status.",
    ])
    expect(requests).toEqual([])
  })

  it("sends a huge integer's digits as a number, and a string's as a string", async () => {
    const big = "9007199254740993"
    const body = { type: "object", properties: { ids: { type: "array", items: INTEGER }, label: STRING } }
    const { confirm, call, requests } = await serve(
      documentOf({ "PUT /t/{id}": { parameters: [parameter("path", "id", INTEGER)], ...jsonBody(body) } }),
    )
    await confirm("op", { path: { id: big }, body: { ids: [1, `-${big}`], label: big } })
    expect(requests).toMatchObject([{ path: `/t/${big}`, text: `{"ids":[1,-${big}],"label":"${big}"}` }])
    expect((await call("op", { path: { id: 2 ** 53 }, body: {} })).text).toContain(
      "may already have been rounded",
    )
    expect((await call("op", { path: { id: "12a" }, body: {} })).text).toContain("path.id must be integer")
  })

  it("refuses a filter of a write that would vanish", async () => {
    const { call } = await serve(
      documentOf({ "DELETE /t": { parameters: [parameter("query", "ids", { type: "array" })] } }),
    )
    expect((await call("op", { query: { ids: [] } })).text).toContain("query.ids is empty")
  })

  it("cannot set the credential's parameter, or a header of ours", async () => {
    const root = {
      security: [{ key: [] }],
      components: { securitySchemes: { key: { type: "apiKey", in: "query", name: "key" } } },
    }
    const parameters = [
      parameter("query", "key"),
      parameter("query", "filter", { type: "object" }),
      parameter("header", "Host"),
      parameter("header", "X-Tenant"),
    ]
    const { call, requests } = await serve(documentOf({ "GET /t": { parameters } }, root), {
      headers: { "x-tenant": "ours" },
    })
    for (const args of [
      { query: { key: "x" } },
      { query: { filter: { key: "x" } } },
      { headers: { Host: "x" } },
      { headers: { "X-Tenant": "x" } },
    ]) {
      expect((await call("op", args)).isError).toBe(true)
    }
    await call("op", { headers: {} })
    expect(requests).toMatchObject([{ headers: { "x-tenant": "ours" } }])
  })

  it("refuses what is nested too deeply, or is not text", async () => {
    const { call } = await serve(documentOf({ "POST /t": jsonBody({}) }))
    const deep = Array.from({ length: 200 }).reduce<Json>((inner) => [inner], 0)
    expect((await call("op", { body: deep })).text).toContain("nested over 128 deep")
    expect((await call("op", { body: "\ud800" })).text).toContain("half of a surrogate pair")
  })
})
