import fc from "fast-check"
import { jsonpath, type JSONValue } from "json-p3"
import { expect, it } from "vitest"
import { atOnce, type Json, type Location, locationOf, REDACTED, valueOf, walk, wayTo } from "../src/index.ts"
import { compilePaths } from "../src/policy/paths.ts"
import { compileRedaction } from "../src/policy/redact.ts"

const name = fc.constantFrom("a", "b", "0")
const { value: values } = fc.letrec<{ value: Json }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom<Json>(0, 1, "a", null),
    fc.array(tie("value"), { maxLength: 5 }),
    fc.dictionary(name, tie("value"), { noNullPrototype: true }),
  ),
}))

const index = fc.integer({ min: -6, max: 6 })
const selector = fc.oneof(
  name.map((one) => `'${one}'`),
  index.map(String),
  fc.array(fc.oneof(index, fc.constant("")), { minLength: 2, maxLength: 3 }).map((parts) => parts.join(":")),
  fc.constantFrom("*", "?@.a", "?@ == 1", "?@.a == $.b", "?count(@..*) > 2", "?!@[0]", "?match(@, 'a')"),
)
const segment = fc
  .tuple(fc.constantFrom("", "", ".."), fc.array(selector, { minLength: 1, maxLength: 2 }))
  .map(([dots, selectors]) => `${dots}[${selectors.join(",")}]`)
const expression = fc.array(segment, { maxLength: 3 }).map((segments) => `$${segments.join("")}`)

const isWithin = (inner: Location, outer: Location) => outer.every((step, at) => step === inner[at])

it("matches just the places that the library's own query gives", () => {
  const agrees = fc.property(
    values,
    fc.array(expression, { minLength: 1, maxLength: 2 }),
    (root, expressions) => {
      const paths = compilePaths(expressions)
      const all = expressions.flatMap((one) => jsonpath.query(one, root as JSONValue).locations())
      const [outermost, matched] = [new Array<Location>(), new Array<Location>()]
      atOnce(
        walk(root, (place) => {
          const location = locationOf(place)
          const isCovered = all.some((match) => isWithin(location, match))
          expect(paths.cover(wayTo(place))).toBe(isCovered)
          if (isCovered && !outermost.some((outer) => isWithin(location, outer))) outermost.push(location)
        }),
      )
      atOnce(paths.each(root, (match) => matched.push(locationOf(match))))
      expect(matched).toEqual(outermost)
    },
  )
  fc.assert(agrees, { seed: 1, numRuns: 1000 })
})

const redact = (expressions: Array<string>, value: Json) =>
  compileRedaction(expressions)({ kind: "json", value })

it("judges a filter by the answer as it came, not by what is redacted of it", () => {
  const answer = { me: "ann", items: [{ owner: "ann", note: "mine" }] }
  expect(valueOf({ body: atOnce(redact(["$.me", "$.items[?@.owner == $.me].note"], answer)) })).toEqual({
    me: REDACTED,
    items: [{ owner: "ann", note: REDACTED }],
  })
})

it("redacts a list that is longer than the stack, and pauses as it goes", () => {
  const items = Array.from({ length: 200_000 }, (_, id) => ({ id, email: "ann@example.com" }))
  const pauses = [...redact(["$.items[*].email"], { items })].length
  expect(new Set(items.map(({ email }) => email))).toEqual(new Set([REDACTED]))
  expect(pauses).toBeGreaterThan(100)
})
