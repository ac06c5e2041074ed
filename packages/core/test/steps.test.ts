import { Effect } from "effect"
import fc from "fast-check"
import { expect, it } from "vitest"
import { atOnce, callerWithKey, inSlices, JsonTooLarge, parseInSteps } from "../src/index.ts"

function outcome(parse: () => unknown): string {
  try {
    return JSON.stringify(parse())
  } catch (error) {
    return error instanceof SyntaxError ? "refused" : String(error)
  }
}

it("parses in steps just what JSON.parse does, whole or damaged", () => {
  const texts = fc
    .tuple(fc.jsonValue({ depthSize: "large" }), fc.nat(2))
    .map(([value, indent]) => JSON.stringify(value, null, indent))
  const damage = fc.constantFrom("", ",", "]", "}", "[", "{", '"', "\\", ":", "1", " ")
  const agrees = fc.property(
    texts,
    fc.nat(),
    fc.nat(1),
    damage,
    fc.integer({ min: 1, max: 40 }),
    (whole, place, cut, added, step) => {
      const at = place % (whole.length + 1)
      for (const text of [whole, whole.slice(0, at) + added + whole.slice(at + cut)])
        expect(outcome(() => atOnce(parseInSteps(text, JSON.parse, step)))).toBe(
          outcome(() => JSON.parse(text)),
        )
    },
  )
  const odd = [
    '{"__proto__":{"a":[1,2]},"b":1,"b":[3,4],"1":0}',
    "[1,[2,3],]",
    "[,1]",
    "[1[2,3]]",
    "[[1,2] [3]]",
    "[[] [1,2,3]]",
    '{"a":[1,2]]',
  ]
  fc.assert(agrees, {
    seed: 1,
    numRuns: 3000,
    examples: odd.map((text) => [text, 0, 0, "", 2] as [string, number, number, "", number]),
  })
})

it.each([`[${"0,".repeat(5_100_000)}0]`, "[".repeat(200_000)])(
  "refuses JSON that would fill the heap or the stack (%#)",
  (text) => {
    expect(() => atOnce(parseInSteps(text, JSON.parse))).toThrow(JsonTooLarge)
  },
)

it("lets timers run during long work, and stops the work when it is interrupted", async () => {
  let steps = 0
  const endless = inSlices(function* () {
    for (; ; steps++) yield
  })
  expect(await Effect.runPromise(Effect.raceFirst(endless, Effect.as(Effect.sleep(30), "served")))).toBe(
    "served",
  )
  const taken = steps
  await Effect.runPromise(Effect.sleep(20))
  expect(steps).toBe(taken)
})

it("stretches a password once, however many requests bring it", async () => {
  const identityOf = (key: string) => Effect.runPromise(callerWithKey(key).identity)
  const [first, second, other] = await Promise.all(["ann:secret", "ann:secret", "ann:other"].map(identityOf))
  expect(second).toBe(first)
  expect(other).not.toEqual(first)
  expect(Effect.runSync(callerWithKey("ann:secret").identity)).toBe(first)
})
