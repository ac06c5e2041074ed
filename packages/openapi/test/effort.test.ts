import type { Json, JsonObject } from "@countersign/core"
import { expect, it } from "vitest"
import { parseOpenApiDocument } from "../src/model/Document.ts"
import { convertersOf } from "../src/model/schema/Converter.ts"
import { compileValidator } from "../src/model/schema/validate.ts"
import { INTEGER, ref, STRING } from "./support.ts"

/** Each line of the refusal, and none for a valid body. */
function problemsIn(body: Json, schema: JsonObject, schemas: JsonObject = {}): Array<string> {
  const { check } = convertersOf(parseOpenApiDocument({ openapi: "3.1.0", components: { schemas } }))
  const verdict = compileValidator(check, { properties: { body: schema } }, false)({ body })
  return "problems" in verdict ? verdict.problems.map(({ field, problem }) => `${field} ${problem}`) : []
}

const many = <A>(length: number, make: (index: number) => A) =>
  Array.from({ length }, (_, index) => make(index))
const exactly = (properties: JsonObject) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
})

const FILTERS = {
  Filter: {
    oneOf: [
      ...["and", "or", "not"].map((op) =>
        exactly({ op: { const: op }, of: { type: "array", items: ref("Filter") } }),
      ),
      exactly({ field: STRING }),
    ],
  },
}
const nested = (depth: number, leaf: Json): Json =>
  depth === 0 ? leaf : { op: "not", of: [nested(depth - 1, leaf)] }

it("accepts a deep value of a recursive union, and names a slip at its bottom first", () => {
  expect(problemsIn(nested(60, { field: "a" }), ref("Filter"), FILTERS)).toEqual([])
  const problems = problemsIn(nested(14, { fields: "a" }), ref("Filter"), FILTERS)
  expect(problems.slice(0, 20).join()).toContain(
    `body${".of[0]".repeat(14)}.fields is not known. Did you mean field?`,
  )
})

it("is not slowed by definitions that each name the next twice", () => {
  const chain = many(60, (n) => [
    `D${n}`,
    { anyOf: [ref(`D${n + 1}`), { ...ref(`D${n + 1}`), minLength: 1 }] },
  ])
  const schemas = { ...Object.fromEntries(chain), D60: INTEGER }
  expect(problemsIn(1, ref("D0"), schemas)).toEqual([])
  expect(problemsIn("a", ref("D0"), schemas).join()).toContain("body must be integer")
})

const LINE = exactly(Object.fromEntries(many(20, (n) => [`field${n}`, STRING])))
const EMPTIES = many(300_000, () => ({}))
const MAP = Object.fromEntries(many(100_000, (n) => [`k${n}`, {}]))

it.each<[string, JsonObject, Json]>([
  ["body must NOT have more than 100 items", { type: "array", maxItems: 100, items: LINE }, EMPTIES],
  ["body[0].field0 is required", { type: "array", items: ref("Line") }, EMPTIES],
  ["body[0][0].field0 is required", { items: { items: LINE } }, many(50_000, () => [{}, {}])],
  ["body must contain at least 1", { type: "array", contains: LINE }, EMPTIES.slice(0, 20_000)],
  ["body.k0.field0 is required", { additionalProperties: LINE }, MAP],
  ["body.k0.field0 is required", { patternProperties: { "^k": ref("Line") } }, MAP],
  ["body.k0 is not known", { additionalProperties: false }, MAP],
  ["body.k0 is not known", { unevaluatedProperties: false }, MAP],
  ["body must NOT have more than 1 characters", { propertyNames: { maxLength: 1 } }, MAP],
])("stops collecting errors in a huge value, and says: %s", (expected, schema, body) => {
  expect(problemsIn(body, schema, { Line: LINE }).join()).toContain(expected)
})

it("accepts a long list that fits only the last form of a union", () => {
  const schema = { anyOf: [{ items: LINE }, { items: { type: "object", maxProperties: 0 } }] }
  expect(problemsIn(EMPTIES, schema)).toEqual([])
  expect(problemsIn([...EMPTIES, 1], schema)).not.toEqual([])
})

it("stops a pattern that would run for minutes, and still judges short texts by it", () => {
  const password = { type: "string", maxLength: 64, pattern: String.raw`(?=.*\d)(?=.*[A-Z])(\w+)+$` }
  expect(problemsIn("a".repeat(400_000), password)).toEqual(["body must NOT have more than 64 characters"])
  expect(problemsIn("secret", password).join()).toContain("must match pattern")
  expect(problemsIn("Secret1", password)).toEqual([])
  expect(problemsIn(`A1${"a".repeat(60)}!`, password)).toEqual([])
})

it("judges a text of megabytes by a simple pattern", () => {
  const base64 = { type: "string", pattern: "^[A-Za-z0-9+/]*=*$" }
  expect(problemsIn("a".repeat(1e6), base64)).toEqual([])
  expect(problemsIn(`!${"a".repeat(1e6)}`, base64)).toHaveLength(1)
})
