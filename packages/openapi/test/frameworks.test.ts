import type { Json, JsonObject } from "@countersign/core"
import { describe, expect, it } from "vitest"
import {
  catalogOf,
  documentOf,
  INTEGER,
  jsonBody,
  parameter,
  ref,
  serve,
  STRING,
  writeFiles,
} from "./support.ts"

const CREATE = { "x-effect": "create" }

async function sent(operations: Record<string, JsonObject>, args: JsonObject, root: JsonObject = {}) {
  const { call, requests } = await serve(documentOf(operations, root))
  const { text } = await call("op", args)
  return { path: requests[0]?.path, body: requests[0]?.text, headers: requests[0]?.headers, said: text }
}

describe("an upload", () => {
  const file = { base64: btoa("tides"), filename: "t.txt" }
  const BINARY = { type: "string", format: "binary" }
  const holding = (scan: JsonObject, type?: string) => jsonBody({ properties: { scan } }, type)

  it.each<[string, JsonObject, Json]>([
    ["as a URL", holding({ type: "string", format: "uri" }, "multipart/form-data"), file],
    ["as text", holding({ type: "string", contentMediaType: "text/csv" }, "multipart/form-data"), file],
    ["under JSON", holding({ type: "array", items: BINARY }), [file]],
    ["in the query", { parameters: [parameter("query", "scan", BINARY)] }, file],
  ])("that is declared %s goes as a file", async (_, operation, scan) => {
    const { body } = await sent({ "POST /t": { ...CREATE, ...operation } }, { body: { scan } })
    expect(body).toMatch(/name="scan"; filename="t.txt"\r\n.*\r\n\r\ntides\r\n/)
  })

  it("leaves text in such a field as it was", async () => {
    expect((await sent({ "POST /t": { ...CREATE, ...holding(BINARY) } }, { body: { scan: "x" } })).body).toBe(
      '{"scan":"x"}',
    )
  })
})

describe("a record's schema", () => {
  const columns = {
    id: { ...INTEGER, description: "<pk/>" },
    name: STRING,
    added: { ...STRING, default: "now()" },
    note: STRING,
    data: { ...STRING, format: "jsonb" },
  }
  const root = {
    swagger: "2.0",
    definitions: { boats: { type: "object", required: ["id", "name", "added"], properties: columns } },
  }
  const write = {
    ...CREATE,
    parameters: [{ name: "b", in: "body", schema: { $ref: "#/definitions/boats" } }],
  }

  it.each<[string, Json]>([
    ["POST", { name: "Gull", data: { a: 1 } }],
    ["POST", [{ name: "Gull" }, { name: "Tern" }]],
    ["PATCH", { note: null }],
  ])("lets a %s to PostgREST send %j", async (method, body) => {
    expect((await sent({ [`${method} /t`]: write, "PUT /t": write }, { body }, root)).body).toBe(
      JSON.stringify(body),
    )
  })

  it("still demands what has no default, and all that a PATCH of its own requires", async () => {
    expect((await sent({ "POST /t": write }, { body: {} }, root)).said).toContain("body.name is required")
    expect((await sent({ "PATCH /t": write }, { body: {} }, root)).said).toContain("body.name is required")
  })

  it("takes any value in a map of bare objects", async () => {
    const operation = { ...CREATE, ...jsonBody({ additionalProperties: { type: "object" } }) }
    expect((await sent({ "POST /t": operation }, { body: { a: 1 } })).body).toBe('{"a":1}')
  })
})

describe("a path", () => {
  it.each<[string, JsonObject, string, string | undefined]>([
    ["/Ships('{v}')", STRING, "a') or ('", "/Ships('a%27%27%29%20or%20%28%27%27')"],
    [
      "/v1/{v}",
      { ...STRING, pattern: "^fleets/[^/]+/boats/[^/]+$" },
      "fleets/1/boats/2",
      "/v1/fleets/1/boats/2",
    ],
    ["/v1/{v}", { ...STRING, pattern: "files/.+" }, "files/a/b", "/v1/files/a/b"],
    ["/v1/{v}", { ...STRING, pattern: "files/.+" }, "files/../b", undefined],
  ])("%s of %j takes %s", async (path, schema, v, url) => {
    expect(
      (await sent({ [`GET ${path}`]: { parameters: [parameter("path", "v", schema)] } }, { path: { v } }))
        .path,
    ).toBe(url)
  })
})

describe("an XML body", () => {
  const Boat = {
    xml: { namespace: "urn:b", prefix: "b" },
    properties: {
      id: { ...STRING, xml: { attribute: true } },
      name: STRING,
      crew: { type: "array", xml: { wrapped: true }, items: { ...STRING, xml: { name: "hand" } } },
      tag: { type: "array", items: { properties: { n: INTEGER } } },
    },
  }
  const xml = (body: Json) =>
    sent(
      { "POST /t": { ...CREATE, ...jsonBody(ref("Boat"), "application/xml") } },
      { body },
      { components: { schemas: { Boat } } },
    )

  it("is written from its schema, in the schema's order", async () => {
    expect((await xml({ tag: [{ n: 1 }, { n: 2 }], crew: ["a"], name: "<&>", id: '"\n' })).body).toBe(
      '<?xml version="1.0" encoding="UTF-8"?><b:Boat xmlns:b="urn:b" id="&quot;&#10;"><name>&lt;&amp;&gt;</name>' +
        "<crew><hand>a</hand></crew><tag><n>1</n></tag><tag><n>2</n></tag></b:Boat>",
    )
  })

  it("may still be text, and holds nothing that XML cannot", async () => {
    expect((await xml("<a/>")).body).toBe("<a/>")
    expect((await xml({ "a><b": 1 })).said).toContain("has a name that XML cannot carry")
    expect((await xml({ name: "\0" })).said).toContain("control character")
  })
})

it("offers Accept where the forms of an answer differ", async () => {
  const offering = (...types: Array<string>) => ({
    "GET /t": {
      responses: {
        200: { content: Object.fromEntries(["application/json", ...types].map((type) => [type, {}])) },
      },
    },
  })
  expect((await sent(offering("text/csv"), { headers: { Accept: "text/csv" } })).headers?.accept).toBe(
    "text/csv",
  )
  expect((await sent(offering("text/csv"), {})).headers?.accept).toBe("application/json")
  expect(catalogOf(offering("application/yaml")).tools[0]?.inputSchema.properties).not.toHaveProperty(
    "headers",
  )
})

it("keeps an operation whose parameter is a dangling reference, and says so", () => {
  const parameters = [{ $ref: "#/components/parameters/gone" }, parameter("query", "a", ref("Gone"))]
  expect(catalogOf({ "GET /t": { parameters } }).tools).toMatchObject([
    {
      description: expect.stringContaining(
        "A parameter cannot be given. The reference #/components/parameters/gone",
      ),
      inputSchema: { properties: { query: { properties: { a: {} } } } },
    },
  ])
})

it("resolves references against $self", async () => {
  const properties = {
    a: { $ref: "https://boats.test/api/openapi#/components/schemas/A" },
    b: { $ref: "openapi#/components/schemas/A" },
    c: { $ref: "https://boats.test/api/c.json" },
  }
  const root = {
    openapi: "3.2.0",
    $self: "https://boats.test/api/openapi",
    components: { schemas: { A: INTEGER } },
  }
  const { call } = await serve(
    writeFiles({ "api.json": documentOf({ "POST /t": jsonBody({ properties }) }, root), "c.json": INTEGER }),
  )
  expect(
    (await call("op", { body: { a: "x", b: "x", c: "x" } })).text.match(/must be integer/g),
  ).toHaveLength(3)
})

describe("a published schema", () => {
  const schemas = {
    Node: {
      type: "object",
      properties: {
        name: { ...STRING, pattern: String.raw`^\p{L}+$` },
        code: { ...STRING, pattern: "^(?!x)" },
        parts: { type: "array", items: ref("Part") },
      },
    },
    Part: { type: "object", properties: { node: ref("Node"), id: { ...STRING, pattern: "^a" } } },
  }
  const operations = { "POST /t": { ...CREATE, ...jsonBody(ref("Node")) } }

  it("has no cycle, Unicode class or lookaround", () => {
    expect(catalogOf(operations, { components: { schemas } }).tools[0]?.inputSchema.$defs).toEqual({
      Node: {
        type: "object",
        properties: { name: STRING, code: STRING, parts: { type: "array", items: { $ref: "#/$defs/Part" } } },
      },
      Part: {
        type: "object",
        properties: {
          node: { type: "object", description: "A Node, as in $defs." },
          id: { ...STRING, pattern: "^a" },
        },
      },
    })
  })

  it("leaves them to the check", async () => {
    const { said } = await sent(
      operations,
      { body: { parts: [{ node: { name: "1", code: "x" } }] } },
      { components: { schemas } },
    )
    expect(said.match(/body\.parts\[0\]\.node\.\w+ must match/g)).toHaveLength(2)
  })
})
