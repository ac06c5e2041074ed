import type { Json, JsonObject } from "@countersign/core"
import { describe, expect, it } from "vitest"
import { documentOf, INTEGER, jsonBody, parameter, serve, STRING } from "./support.ts"

const NUMBER = { type: "number" }

/** The path and body that were sent, or why none were. */
async function sent(method: string, operation: JsonObject, args: JsonObject, options = {}) {
  const { call, requests } = await serve(
    documentOf({ [`${method} /t`]: { "x-effect": "create", ...operation } }),
    options,
  )
  const { text } = await call("op", args)
  return requests[0] ? `${requests[0].path} ${requests[0].text}`.trim() : text
}

const field = (schema: JsonObject, a: Json) =>
  sent("POST", jsonBody({ properties: { a: schema } }), { body: { a } })

describe("a value that spells its type", () => {
  it.each<[JsonObject, Json, string]>([
    [INTEGER, "42", "42"],
    [{ enum: [1, 2] }, "2", "2"],
    [{ type: "boolean" }, "false", "false"],
    [STRING, 42, '"42"'],
    [{ type: "string", enum: ["true"] }, true, '"true"'],
    [NUMBER, 6.02e23, "6.02e+23"],
    [{ ...NUMBER, format: "double" }, 0.1 + 0.2, "0.30000000000000004"],
    [NUMBER, "0.30000000000000004", "0.30000000000000004"],
    [NUMBER, "123456789012345.123456", "123456789012345.123456"],
    [{ type: "array", items: { allOf: [INTEGER] } }, ["1", "9007199254740993"], "[1,9007199254740993]"],
    [{ type: "object", properties: { b: INTEGER } }, '{"b": "1"}', '{"b":1}'],
    [{ anyOf: [INTEGER, STRING] }, "42", '"42"'],
    [{ anyOf: [INTEGER, {}] }, "42", '"42"'],
  ])("%j takes %j", async (schema, value, json) => {
    expect(await field(schema, value)).toBe(`/t {"a":${json}}`)
  })

  it.each<[JsonObject, Json, string]>([
    [INTEGER, "007", "must be integer"],
    [INTEGER, "", "must be integer"],
    [INTEGER, "12345678901234567.5", "must be integer"],
    [{ ...INTEGER, maximum: 5 }, "6", "must be <= 5"],
    [STRING, 1.1, "must be string"],
    [NUMBER, "1e999", "must be number"],
    [NUMBER, JSON.parse("123456789012345.123456"), "may already have been rounded"],
    [NUMBER, JSON.parse("1.123456789012345678"), "may already have been rounded"],
    [INTEGER, 1e20, "may already have been rounded"],
    [{ type: "object" }, '{"id": 9007199254740993}', "must be object"],
  ])("%j refuses %j", async (schema, value, problem) => {
    expect(await field(schema, value)).toContain(problem)
  })

  it("is written in a URL with no exponent", async () => {
    const parameters = [parameter("query", "a", NUMBER), parameter("query", "b", NUMBER)]
    expect(await sent("GET", { parameters }, { query: { a: 3.5e-7, b: 6.02e23 } })).toBe(
      "/t?a=0.00000035&b=602000000000000000000000",
    )
  })

  it("does not get past a hidden field as JSON text", async () => {
    const operation = jsonBody({ type: "object", properties: { admin: STRING } })
    const rules = [{ match: "op", hidden: ["body.admin"] }]
    expect(await sent("POST", operation, { body: '{"admin": "x"}' }, { rules })).toContain(
      "body must be an object",
    )
  })
})

describe("null", () => {
  const properties = { a: STRING, b: INTEGER, c: { ...STRING, nullable: true } }

  it("leaves an optional parameter or group out", async () => {
    const parameters = [parameter("query", "a"), parameter("query", "b", INTEGER), parameter("header", "X")]
    const args = { query: { a: "x", b: null }, headers: null, cookies: null, body: null, content_type: null }
    expect(await sent("GET", { parameters }, args)).toBe("/t?a=x")
  })

  it.each<[string, string, JsonObject, string]>([
    ["POST", "application/json", { a: "x", b: null }, '/t {"a":"x"}'],
    ["PATCH", "application/json", { a: "x", b: null, c: null }, '/t {"a":"x","c":null}'],
    ["PATCH", "application/merge-patch+json", { a: 1, b: null }, '/t {"a":"1","b":null}'],
    ["PATCH", "application/json", { a: "x", b: null }, "body.b must be integer, not null"],
    ["POST", "application/json", { b: null }, "body.b must be integer, not null"],
  ])("in a %s of %s: %j", async (method, type, body, outcome) => {
    expect(await sent(method, jsonBody({ properties }, type), { body })).toContain(outcome)
  })
})
