import type { Json, JsonObject } from "@countersign/core"
import { Ajv2020 } from "ajv/dist/2020.js"
import fc from "fast-check"
import { expect, it } from "vitest"
import { parseOpenApiDocument } from "../src/model/Document.ts"
import { checkerFor } from "../src/model/schema/checker.ts"
import { convertersOf } from "../src/model/schema/Converter.ts"
import { wholeSchema } from "../src/model/schema/standalone.ts"
import { INTEGER, ref, STRING } from "./support.ts"

function compiled(root: JsonObject, schemas: JsonObject = {}) {
  const { check } = convertersOf(parseOpenApiDocument({ openapi: "3.1.0", components: { schemas } }))
  const converted = check.convert(root)
  return { errorsIn: checkerFor(check)(converted), whole: () => wholeSchema(check, converted) ?? {} }
}

const SCHEMAS = {
  A: { type: "object", properties: { a: STRING }, required: ["a"] },
  B: { type: "object", properties: { b: INTEGER } },
  Either: { anyOf: [ref("A"), ref("B")] },
  Open: { additionalProperties: INTEGER },
  Key: { enum: ["a", "b"] },
  Tree: { properties: { a: ref("Tree"), b: { items: ref("Tree") }, c: ref("A") } },
}

const { value: values } = fc.letrec<{ value: Json }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom<Json>("s", 1, "1", null),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(fc.constantFrom("a", "b", "c"), tie("value"), { noNullPrototype: true }),
  ),
}))

it.each<JsonObject>([
  ref("Tree"),
  { items: ref("Either"), uniqueItems: true },
  { contains: ref("A"), propertyNames: ref("Key") },
  { ...ref("A"), properties: { c: {} }, unevaluatedProperties: false },
  { ...ref("Either"), unevaluatedProperties: false },
  { allOf: [ref("A"), ref("B")], unevaluatedProperties: STRING },
  { anyOf: [{ ...ref("B"), required: ["c"] }, ref("A")], unevaluatedProperties: false },
  { oneOf: [ref("A"), { ...ref("B"), required: ["b"] }], unevaluatedProperties: false },
  { if: { required: ["a"] }, else: ref("B"), properties: { a: {} }, unevaluatedProperties: false },
  { allOf: [ref("Open")], unevaluatedProperties: false },
  { items: { anyOf: [ref("A"), ref("B")], unevaluatedProperties: false } },
  {
    properties: {
      a: { ...ref("B"), properties: { c: {} } },
      b: { ...ref("B"), unevaluatedProperties: false },
    },
  },
])("judges values as Ajv does the whole of %j", (root) => {
  const { errorsIn, whole } = compiled(root, SCHEMAS)
  const isValid = new Ajv2020({ strict: false, allErrors: true }).compile(whole())
  const agrees = fc.property(values, (value) => (errorsIn(value).length === 0) === isValid(value))
  fc.assert(agrees, {
    seed: 1,
    numRuns: 1500,
    examples: [[{ a: { c: 1 }, b: { c: 1 } }], [{ a: "s", c: 1 }]],
  })
  expect(fc.sample(values, { seed: 1, numRuns: 1500 }).some((value) => !isValid(value))).toBe(true)
})

it("checks a schema that reaches thousands of others, and names the whole path", () => {
  const links = Array.from({ length: 5000 }, (_, n) => [
    `T${n}`,
    { properties: { size: INTEGER, next: ref(`T${(n + 1) % 5000}`) } },
  ])
  const { errorsIn } = compiled(ref("T0"), Object.fromEntries(links))
  expect(errorsIn({ next: { next: { size: 1 } } })).toEqual([])
  expect(errorsIn({ next: { next: { size: "1" } } })).toMatchObject([
    { keyword: "type", instancePath: "/next/next/size" },
  ])
})

it("finds a repeat among many objects, whatever the order of its keys", () => {
  const { errorsIn } = compiled({ type: "array", uniqueItems: true })
  const items = Array.from({ length: 50_000 }, (_, a) => ({ a, b: 1 }))
  expect(errorsIn([...items, { b: 1, a: 7 }])).toMatchObject([
    { message: "must NOT have duplicate items (items 7 and 50000 are identical)" },
  ])
})
