import type { Json, JsonObject } from "@countersign/core"
import { Ajv2020 } from "ajv/dist/2020.js"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { parseOpenApiDocument } from "../src/model/Document.ts"
import { convertersOf } from "../src/model/schema/Converter.ts"
import { portablePattern } from "../src/model/schema/patterns.ts"
import { boundedSchema, wholeSchema } from "../src/model/schema/standalone.ts"
import { catalogOf, documentOf, INTEGER, jsonBody, ref, serve, STRING } from "./support.ts"

const accepts = (schema: JsonObject | undefined, value: Json) =>
  new Ajv2020({ strict: false, logger: false }).validate(schema ?? false, value)

const schemas = {
  Id: { type: "string", readOnly: true },
  Base: { properties: { id: ref("Id") } },
  Needs: { required: ["id", "kind"] },
  Pet: {
    type: "object",
    required: ["kind"],
    oneOf: [ref("Cat"), ref("Dog")],
    discriminator: { propertyName: "kind" },
  },
  Cat: { allOf: [ref("Pet"), { properties: { lives: INTEGER } }] },
  Dog: { allOf: [ref("Pet"), { properties: { lives: INTEGER } }] },
  Closed: { properties: { a: STRING }, additionalProperties: false },
  Self: { anyOf: [ref("Self"), STRING] },
  "a/b c": { $anchor: "slashed", type: "boolean" },
}

describe("a schema is published and checked alike", () => {
  it.each<[string, JsonObject, Array<Json>, Array<Json>]>([
    ["nullable beside a reference", { ...ref("a~1b%20c"), nullable: true }, [null, true], [1]],
    [
      "nullable on allOf and enum",
      { nullable: true, allOf: [{ type: "string", enum: ["a"] }] },
      [null, "a"],
      ["b"],
    ],
    ["x-nullable", { type: "integer", "x-nullable": true }, [null], ["a"]],
    ["int-or-string", { type: "string", format: "int-or-string" }, [1, "25%"], [1.5]],
    ["int64", { type: "integer", format: "int64" }, [1, "9007199254740993"], ["1.5", "a"]],
    [
      "readOnly in another part",
      { allOf: [ref("Base"), ref("Needs")] },
      [{ kind: 1 }, { kind: 1, id: "x" }],
      [{}],
    ],
    [
      "a parent that lists its children",
      ref("Pet"),
      [{ kind: "Cat", lives: 9 }],
      [{}, { kind: "Cat", lives: "x" }],
    ],
    [
      "a closed parent beside a closed part",
      { allOf: [ref("Closed"), { properties: { b: INTEGER }, additionalProperties: false }] },
      [{ a: "x", b: 1 }],
      [{ a: [] }, { b: "x" }, { c: 1 }],
    ],
    [
      "a closed child of a closed parent",
      { allOf: [ref("Closed")], properties: { b: INTEGER }, additionalProperties: false },
      [{ a: "x", b: 1 }],
      [{ a: [] }, { c: 1 }],
    ],
    ["a union that holds itself", ref("Self"), ["a"], []],
    [
      "alternatives that overlap",
      { oneOf: [{ properties: { a: STRING } }, { properties: { b: STRING } }] },
      [{ a: "x" }],
      [{ a: [], b: [] }],
    ],
    [
      "one field or the other",
      { oneOf: [{ required: ["a"] }, { required: ["b"] }] },
      [{ a: 1 }],
      [{ a: 1, b: 1 }, {}],
    ],
    ["numbers where words belong", { type: "string", enum: [1, 2], maxLength: "1" }, ["1"], [3, "3"]],
    ["words where numbers belong", { type: "integer", enum: ["1"] }, [1], [2]],
    ["an unknown type", { type: "int", required: true }, [1, "a"], []],
    [
      "a decimal step",
      { type: "number", minimum: 0, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: false },
      [5, 0.1],
      [0],
    ],
    [
      "a tuple in the old form",
      { type: "array", items: [STRING], additionalItems: false },
      [["a"]],
      [[1], ["a", "b"]],
    ],
    [
      "a pattern of another dialect",
      { type: "string", pattern: "(?i)a", not: { pattern: "\\Aa" } },
      ["b"],
      [1.5],
    ],
    [
      "a reference that is broken deep down",
      { properties: { a: ref("Missing") }, required: ["a"] },
      [{ a: 1 }],
      [{}],
    ],
    ["an anchor", { properties: { a: { $ref: "#slashed" } } }, [{ a: true }], [{ a: 1 }]],
    [
      "not, and if",
      { not: { required: ["x"] }, if: { required: ["a"] }, ["then" as string]: { required: ["b"] } },
      [{ a: 1, b: 1 }],
      [{ x: 1 }, { a: 1 }],
    ],
  ])("%s", async (_, schema, good, bad) => {
    const document = documentOf(
      { "POST /t": { "x-effect": "create", ...jsonBody(schema) } },
      { components: { schemas } },
    )
    const { client, call } = await serve(document)
    const published = (await client.listTools()).tools[0]?.inputSchema as JsonObject
    for (const [values, valid] of [
      [good, true],
      [bad, false],
    ] as const) {
      for (const body of values)
        expect([body, accepts(published, { body }), !(await call("op", { body })).isError]).toEqual([
          body,
          valid,
          valid,
        ])
    }
  })

  it("takes a multiple that floating point does not divide, and needs no field from the prototype", async () => {
    const { call } = await serve(
      documentOf({
        "POST /t": jsonBody({ properties: { price: { multipleOf: 0.01 } }, required: ["constructor"] }),
      }),
    )
    expect((await call("op", { body: { price: 19.99, constructor: 1 } })).isError).toBe(false)
    expect((await call("op", { body: {} })).text).toContain("body.constructor is required")
  })

  it("takes null for any field of a merge patch, but not in a list", async () => {
    const part = { type: "object", properties: { name: STRING } }
    const schema = { properties: { name: STRING, part, parts: { type: "array", items: part } } }
    const { call, client, requests } = await serve(
      documentOf({
        "POST /t": { "x-effect": "create", ...jsonBody(schema, "application/merge-patch+json") },
        "POST /plain": { operationId: "plain", ...jsonBody(schema) },
      }),
    )
    const body = { name: null, part: { name: null } }
    expect((await call("op", { body: { parts: [{ name: null }] } })).text).toContain(
      "body.parts[0].name must be",
    )
    expect(accepts((await client.listTools()).tools[0]?.inputSchema as JsonObject, { body })).toBe(true)
    expect((await call("plain", { body })).text).toContain("body.part.name must be string")
    expect((await call("op", { body })).isError).toBe(false)
    expect(requests).toHaveLength(1)
  })

  it("carries only the components that it reaches, and no keyword that a client chokes on", () => {
    const [tool] = catalogOf(
      { "POST /t": jsonBody({ ...ref("Self"), "x-mcp-header": "!", xml: {} }) },
      { components: { schemas } },
    ).tools
    expect(Object.keys(tool?.inputSchema.$defs ?? {})).toEqual(["Self"])
    expect(JSON.stringify(tool?.inputSchema)).not.toContain('"x-')
  })
})

describe("patterns", () => {
  it.each([
    ["^\\d\\:\\_$", "^\\d:_$"],
    ["^[\\w-.]+\\-$", "^[\\w\\-.]+-$"],
    ["^\\p{L}+$", "^\\p{L}+$"],
    ["/^a$/i", undefined],
    ["\\Aa\\z", undefined],
  ])("%s becomes %s", (pattern, portable) => expect(portablePattern(pattern)).toBe(portable))

  it.each([
    ["^([a-z]+\\s?)*$", "two words", `${"a".repeat(5000)}!`],
    ["^\\s*.*\\s*\\s*x$", " x", " ".repeat(50_000)],
    ["^(?!-)[a-z-]+$", "a-b", "-a"],
    ["^[a-z]{1,2048}$", "a", "A"],
    ["^\\p{L}.$", "é😀", "1a"],
  ])("%s is checked without backtracking for ever", async (pattern, good, bad) => {
    const { call } = await serve(documentOf({ "POST /t": jsonBody({ type: "string", pattern }) }))
    expect((await call("op", { body: good })).isError).toBe(false)
    expect((await call("op", { body: bad })).text).toContain("must match")
  })

  it("are left to the API when only backtracking could check a repeated group", async () => {
    const { call } = await serve(
      documentOf({ "POST /t": jsonBody({ type: "string", pattern: "^(?=a)(a+)*$" }) }),
    )
    expect((await call("op", { body: `${"a".repeat(60)}!` })).isError).toBe(false)
  })

  it("match what they did before their repair", () => {
    const piece = fc.constantFrom(
      "\\_",
      "\\-",
      "\\:",
      "\\.",
      "[\\w-.]",
      "[a\\-c]",
      "[\\_-a]",
      "[.-\\d]",
      "a",
      "\\d+",
      "\\\\",
    )
    fc.assert(
      fc.property(
        fc.array(piece, { minLength: 1, maxLength: 2 }),
        fc.string({ unit: fc.constantFrom(..."ab1_-:.\\`".split("")), maxLength: 3 }),
        (pieces, text) => {
          const pattern = `^${pieces.join("")}$`
          expect(new RegExp(portablePattern(pattern) ?? "", "u").test(text)).toBe(
            new RegExp(pattern).test(text),
          )
        },
      ),
      { seed: 1, numRuns: 2000 },
    )
  })
})

describe("a huge schema", () => {
  it("is published within the budget, and is still checked in full", async () => {
    const level = (depth: number) => ({
      type: "object",
      properties: Object.fromEntries(
        Array.from({ length: 30 }, (_, n) => [
          `field${n}`,
          { ...(depth < 40 ? ref(`L${depth + 1}`) : INTEGER), description: "x".repeat(200) },
        ]),
      ),
    })
    const components = {
      schemas: Object.fromEntries(Array.from({ length: 41 }, (_, depth) => [`L${depth}`, level(depth)])),
    }
    const { client, call } = await serve(documentOf({ "POST /t": jsonBody(ref("L0")) }, { components }))
    const published = (await client.listTools()).tools[0]?.inputSchema as JsonObject
    const body = { field1: { field2: { field3: { field4: 5 } } } }
    expect([
      JSON.stringify(published).length < 16_500,
      accepts(published, { body }),
      accepts(published, { body: { field1: 5 } }),
    ]).toEqual([true, true, false])
    expect((await call("op", { body })).text).toContain("body.field1.field2.field3.field4 must be object")
  })

  it("is never published stricter than it is", () => {
    const { schema } = fc.letrec<{ schema: JsonObject }>((tie) => {
      const inner = tie("schema")
      const members = fc.array(inner, { minLength: 1, maxLength: 3 })
      const fields = fc.dictionary(fc.constantFrom("a", "b"), inner, { noNullPrototype: true })
      const required = fc.subarray(["a", "b"])
      return {
        schema: fc.oneof(
          { maxDepth: 4 },
          fc.constantFrom<JsonObject>(STRING, INTEGER, {}, { not: STRING }),
          fc.record({
            properties: fields,
            required,
            additionalProperties: fc.oneof(fc.boolean(), inner),
            description: fc.constant("x".repeat(99)),
          }),
          fc.record({ oneOf: members, anyOf: members, allOf: members, items: inner }, { requiredKeys: [] }),
        ),
      }
    })
    const { value } = fc.letrec<{ value: Json }>((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom<Json>("s", 1),
        fc.array(tie("value"), { maxLength: 1 }),
        fc.dictionary(fc.constantFrom("a", "b", "c"), tie("value"), { noNullPrototype: true }),
      ),
    }))
    const { input } = convertersOf(parseOpenApiDocument({ openapi: "3.1.0" }))
    const ajv = new Ajv2020({ strict: false, logger: false })
    fc.assert(
      fc.property(
        schema,
        fc.array(value, { minLength: 30, maxLength: 30 }),
        fc.integer({ min: 50, max: 900 }),
        (raw, values, budget) => {
          const root = input.convert(raw)
          const [real, published] = [
            ajv.compile(wholeSchema(input, root) ?? {}),
            ajv.compile(boundedSchema(input, root, budget, () => ({}))),
          ]
          expect(values.filter((one) => real(one) && !published(one))).toEqual([])
        },
      ),
      { seed: 1, numRuns: 250 },
    )
  })
})
