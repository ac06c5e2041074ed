import { atOnce, type Json, type JsonObject } from "@countersign/core"
import type { Received } from "@countersign/testing"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { encodeMultipart } from "../src/model/request/multipart.ts"
import { documentOf, jsonBody, serve, STRING } from "./support.ts"

const BINARY = { type: "string", format: "binary" }
const OBJECT = { type: "object" }
const FILE = { base64: "AAH/", filename: "a.bin" }

async function sent(operation: JsonObject, args: JsonObject, root?: JsonObject): Promise<Received> {
  const { confirm, requests } = await serve(documentOf({ "POST /t": operation }, root))
  const { text } = await confirm("op", args)
  if (!requests[0]) throw new Error(text)
  return requests[0]
}

const formOf = (bytes: Uint8Array, type = "") =>
  new Response(bytes, { headers: { "content-type": type } }).formData()

describe("a body", () => {
  it.each<[string, JsonObject, Json, string, string]>([
    ["application/vnd.api+json", OBJECT, { a: null }, "application/vnd.api+json", '{"a":null}'],
    ["application/json", STRING, "a", "application/json", '"a"'],
    ["application/json", { type: "boolean" }, false, "application/json", "false"],
    ["*/*", OBJECT, {}, "application/json", "{}"],
    ["application/*+json", OBJECT, {}, "application/json", "{}"],
    ["application/xml", OBJECT, "<a>é</a>", "application/xml", "<a>é</a>"],
    ["application/x-ndjson", STRING, "1\n2\n", "application/x-ndjson", "1\n2\n"],
    ["application/yaml", OBJECT, { a: 1 }, "application/yaml", '{"a":1}'],
    ["image/*", BINARY, { base64: "aGk=", content_type: "image/png" }, "image/png", "hi"],
    ["application/pdf", BINARY, { base64: "aGk" }, "application/pdf", "hi"],
    [
      "application/x-www-form-urlencoded",
      OBJECT,
      { b: { c: 1 }, a: [1, 2] },
      "application/x-www-form-urlencoded",
      "a=1&a=2&b=%7B%22c%22%3A1%7D",
    ],
  ])("declared as %s is sent as its kind asks", async (declared, schema, body, type, text) => {
    expect(await sent(jsonBody(schema, declared), { body })).toMatchObject({
      headers: { "content-type": type },
      text,
    })
  })

  it("is refused when a file is not base64, or its type is no media type", async () => {
    await expect(
      sent(jsonBody(BINARY, "application/zip"), { body: { base64: "not base64!" } }),
    ).rejects.toThrow("body.base64 is not base64")
    await expect(
      sent(jsonBody(BINARY, "image/*"), { body: { ...FILE, content_type: "a/b\r\nX: 1" } }),
    ).rejects.toThrow("must be a media type")
  })
})

describe("a choice of media types", () => {
  const choice = (...types: Array<string>) => ({
    requestBody: { content: Object.fromEntries(types.map((type) => [type, { schema: OBJECT }])) },
  })
  const patches = choice(
    "application/json-patch+json",
    "application/merge-patch+json",
    "application/strategic-merge-patch+json",
  )

  it("is JSON unless the caller says otherwise", async () => {
    const operation = choice("application/xml", "application/x-www-form-urlencoded", "application/json")
    expect((await sent(operation, { body: { a: 1 } })).text).toBe('{"a":1}')
    expect((await sent(operation, { body: "<a/>", content_type: "application/xml" })).text).toBe("<a/>")
    expect((await sent(operation, { body: '{"a":1}' })).headers["content-type"]).toBe("application/json")
    await expect(sent(operation, { body: "<a/>" })).rejects.toThrow("body must be object")
  })

  it("is never guessed among patches that do different things", async () => {
    await expect(sent(patches, { body: {} })).rejects.toThrow("content_type is required")
    expect((await sent(patches, { body: [] })).headers["content-type"]).toBe("application/json-patch+json")
  })

  it("is part of what is confirmed, and the order of keys is not", async () => {
    const { call, requests } = await serve(documentOf({ "PATCH /t": patches }))
    const content_type = "application/merge-patch+json"
    const { confirmation_token } = (await call("op", { content_type, body: { a: 1, b: 2 } })).structured
    const other = await call("op", {
      content_type: "application/strategic-merge-patch+json",
      body: { a: 1, b: 2 },
      confirmation_token,
    })
    expect([other.structured.code, requests.length]).toEqual(["invalid_confirmation", 0])
    await call("op", { body: { b: 2, a: 1 }, content_type, confirmation_token })
    expect(requests).toHaveLength(1)
  })
})

describe("multipart", () => {
  it("finds files behind references and in lists", async () => {
    const upload = { allOf: [{ $ref: "#/components/schemas/Upload" }] }
    const schemas = {
      File: BINARY,
      Upload: {
        type: "object",
        properties: {
          files: { type: "array", items: { $ref: "#/components/schemas/File" } },
          tags: { type: "array" },
        },
      },
    }
    const { bytes, headers } = await sent(
      jsonBody(upload, "multipart/form-data"),
      { body: { files: [FILE, { base64: "" }], tags: ["a", "b"] } },
      { components: { schemas } },
    )
    const form = await formOf(bytes, headers["content-type"])
    const files = form.getAll("files") as Array<File>
    expect([form.getAll("tags"), files.map(({ name }) => name)]).toEqual([
      ["a", "b"],
      ["a.bin", "files"],
    ])
    expect(await files[0]?.bytes()).toEqual(Uint8Array.of(0, 1, 255))
  })

  it("takes OpenAPI 3.1's file, and the type that the encoding names", async () => {
    const content = {
      "multipart/form-data": {
        schema: { properties: { logo: { contentMediaType: "image/png" } } },
        encoding: { logo: { contentType: "image/png, image/gif" } },
      },
    }
    expect(
      (await sent({ requestBody: { content } }, { body: { logo: FILE } }, { openapi: "3.1.0" })).text,
    ).toContain("Content-Type: image/png\r\n")
  })

  it("gives any bytes back through a standard parser, under any file name", async () => {
    const part = fc.record({
      name: fc.constant("f"),
      filename: fc.string({ unit: "grapheme", minLength: 1 }).map((name) => `${name}"\r\n--`),
      bytes: fc.uint8Array(),
    })
    await fc.assert(
      fc.asyncProperty(fc.array(part, { minLength: 1 }), async (parts) => {
        const { boundary, bytes } = atOnce(encodeMultipart(parts))
        const files = (await formOf(bytes, `multipart/form-data; boundary=${boundary}`)).getAll(
          "f",
        ) as Array<File>
        expect(await Promise.all(files.map((file) => file.bytes()))).toEqual(parts.map((one) => one.bytes))
      }),
      { seed: 1, numRuns: 60 },
    )
  })
})

describe("Swagger 2", () => {
  const swagger = { swagger: "2.0" }

  it("joins lists as collectionFormat says, in a query and a form", async () => {
    const list = (place: string, name: string, collectionFormat?: string) => ({
      name,
      in: place,
      type: "array",
      items: STRING,
      collectionFormat,
    })
    const parameters = [
      list("query", "t", "tsv"),
      list("header", "X-P", "pipes"),
      list("formData", "c"),
      list("formData", "m", "multi"),
    ]
    const pair = ["a", "b"]
    expect(
      await sent(
        { parameters },
        { query: { t: pair }, headers: { "X-P": pair }, body: { c: pair, m: pair } },
        swagger,
      ),
    ).toMatchObject({
      path: "/t?t=a%09b",
      headers: { "x-p": "a|b" },
      text: "c=a,b&m=a&m=b",
    })
  })

  it("needs the form when a field is required, and takes a body from shared parameters", async () => {
    await expect(
      sent({ parameters: [{ name: "a", in: "formData", type: "string", required: true }] }, {}, swagger),
    ).rejects.toThrow("body is required")
    const root = {
      ...swagger,
      consumes: ["text/plain", "application/json"],
      parameters: { Body: { name: "b", in: "body", schema: OBJECT } },
    }
    expect(await sent({ parameters: [{ $ref: "#/parameters/Body" }] }, { body: {} }, root)).toMatchObject({
      headers: { "content-type": "application/json" },
    })
  })
})
