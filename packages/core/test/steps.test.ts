import canonicalize from "canonicalize"
import { Effect } from "effect"
import fc from "fast-check"
import { expect, it } from "vitest"
import {
  atOnce,
  callerWithKey,
  canonicalJson,
  inRotation,
  inSlices,
  inTurn,
  type Json,
  JsonTooLarge,
  locationOf,
  parseInSteps,
  parseJson,
  printInSteps,
  printJson,
  printPlainJson,
  REDACTED,
  Share,
  walk,
  withCohort,
  withoutSecrets,
} from "../src/index.ts"
import { replaceInSteps, SEARCH_STEP } from "../src/searchInSteps.ts"
import { sortInSteps } from "../src/sortInSteps.ts"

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
    String.raw`{"a long key":"é😀\u00e9\ud83d\ude00\\\"€", "b" :  ["\n\n\n\n"]}`,
    String.raw`"a text \u12" alone"`,
    '["one text" "another"]',
  ]
  fc.assert(agrees, {
    seed: 1,
    numRuns: 3000,
    examples: odd.map((text) => [text, 0, 0, "", 2] as [string, number, number, "", number]),
  })
})

it("pauses within one long text of JSON", () => {
  const parsing = parseInSteps(JSON.stringify({ log: "é\n".repeat(1_000_000) }), JSON.parse)
  expect([...parsing].length).toBeGreaterThan(50)
})

it("replaces in steps just what it replaces at once, wherever a step ends", () => {
  const pattern = /<(\w+)>[^<]*|^start|end$/g
  const part = fc.oneof(
    fc.constantFrom("<a>", "<name>text", "start", "end", "<", " "),
    fc.integer({ min: -9, max: 9 }).map((more) => " ".repeat(SEARCH_STEP + more)),
  )
  const agrees = fc.property(fc.array(part, { maxLength: 8 }), (parts) => {
    const text = parts.join("")
    const replaced = atOnce(replaceInSteps(text, pattern, ([whole, name]) => `(${name} ${whole.length})`))
    return replaced === text.replace(pattern, (whole, name: string) => `(${name} ${whole.length})`)
  })
  fc.assert(agrees, { seed: 1, numRuns: 300 })
})

it("prints in steps just what it prints at once", () => {
  const agrees = fc.property(fc.jsonValue({ depthSize: "large" }), fc.nat(40), (generated, step) => {
    const value = {
      exact: parseJson("[9007199254740993]"),
      absent: undefined,
      text: "a😀\n😀😀".repeat(9),
      generated: generated as Json,
    }
    for (const print of [printJson, printPlainJson, canonicalJson])
      expect(atOnce(printInSteps(value, print, step))).toBe(print(value))
  })
  fc.assert(agrees, { seed: 1, numRuns: 500 })
})

it("prints what RFC 8785 says, on which stored digests rest, and also half of a surrogate pair", () => {
  const agrees = fc.property(fc.jsonValue({ depthSize: "large", stringUnit: "binary" }), (value) => {
    expect(canonicalJson(value as Json)).toBe(canonicalize(value))
  })
  fc.assert(agrees, { seed: 1, numRuns: 500 })
  expect(canonicalJson({ b: "\ud83d", 10: 1, 9: [-0], a: undefined })).toBe('{"10":1,"9":[0],"b":"\\ud83d"}')
})

it("runs work of a limited size while heavy work has the turn", async () => {
  function* lasting(ms: number) {
    for (const end = performance.now() + ms; performance.now() < end;) yield
    return "done"
  }
  expect(await Effect.runPromise(inTurn(inRotation(() => lasting(20))))).toBe("done")
})

it("pauses within many short pieces of such work", async () => {
  let hasPaused = false
  setImmediate(() => (hasPaused = true))
  const piece = inRotation(function* () {
    for (const end = performance.now() + 0.5; performance.now() < end;) yield
    return hasPaused
  })
  expect(await Effect.runPromise(Effect.all(Array.from({ length: 30 }, () => piece)))).toContain(true)
})

it("rests a caller's calls in order after a slice, also past their first wait, and no other caller's", async () => {
  const [noisy, order] = [new Share(), new Array<number | string>()]
  function* hold(n: number) {
    order.push(n)
    yield void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5)
  }
  const answered = Effect.promise(async () => {})
  const calls = [1, 2, 3].map((n) =>
    noisy.run(
      Effect.andThen(
        answered,
        inSlices(() => hold(n)),
      ),
    ),
  )
  const other = new Share().run(
    Effect.andThen(
      answered,
      inSlices(function* () {
        yield void order.push("other")
      }),
    ),
  )
  await Effect.runPromise(Effect.all([...calls, other], { concurrency: "unbounded" }))
  expect(order).toEqual([1, "other", 2, 3])
})

it("counts what a call does after its rest, and wakes no other before the next", async () => {
  const [share, order] = [new Share(), new Array<string>()]
  const hold = (name: string) =>
    Effect.sync(() => {
      order.push(name)
      setImmediate(() => order.push("pause"))
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5)
    })
  await Effect.runPromise(share.takeTurn)
  const calls = ["a", "b"].map((name) =>
    Effect.andThen(
      share.work(() => Effect.void),
      hold(name),
    ),
  )
  await Effect.runPromise(Effect.all(calls, { concurrency: "unbounded" }))
  expect(order).toEqual(["a", "pause", "b"])
})

it("counts work within a call once", async () => {
  let countedMs = 0
  const share = new Share({ onHeld: (ms) => (countedMs += ms) })
  const began = performance.now()
  await Effect.runPromise(
    share.run(
      inSlices(function* () {
        yield void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30)
      }),
    ),
  )
  expect(countedMs).toBeGreaterThan(25)
  expect(countedMs).toBeLessThanOrEqual(performance.now() - began)
})

it("never begins a call that is cancelled while its caller rests", async () => {
  const [share, begun] = [new Share(), new Array<string>()]
  const call = (name: string) => share.run(Effect.sync(() => begun.push(name)))
  await Effect.runPromise(share.takeTurn)
  Effect.runFork(call("cancelled")).interruptUnsafe()
  await Effect.runPromise(call("kept"))
  expect(begun).toEqual(["kept"])
})

it("sorts in steps as a stable sort does", () => {
  const items = Array.from({ length: 20_001 }, (_, n) => ({ n, key: (n * 7919) % 1009 }))
  const byKey = (a: { key: number }, b: { key: number }) => a.key - b.key
  expect(atOnce(sortInSteps(items, byKey))).toEqual(items.toSorted(byKey))
})

it("walks in written order, past what it skips, until it is stopped", () => {
  const visited: Array<string> = []
  const steps = walk({ a: [1, { b: 2 }], c: { d: 3 }, e: {}, f: 4, g: 5 }, (place, depth) => {
    visited.push(`${depth} ${locationOf(place).join(".")}`)
    return place.step === "c" ? "skip" : place.step === "f" ? "stop" : undefined
  })
  atOnce(steps)
  expect(visited).toEqual(["0 ", "1 a", "2 a.0", "2 a.1", "3 a.1.b", "1 c", "1 e", "1 f"])
})

it("does not queue short work that was held up behind long work", async () => {
  const heldUp = inSlices(function* () {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)
    yield
    return "served"
  })
  expect(await Effect.runPromise(Effect.raceFirst(inTurn(Effect.never), heldUp))).toBe("served")
})

const OVER_1_MB = 2 ** 20 + 10

it.each<[string, () => string]>([
  ["over 5,000,000 values", () => `[${"0,".repeat(5_100_000)}0]`],
  ["nested over 1000", () => "[".repeat(200_000)],
  ["over 500,000 keys", () => `{${Array.from({ length: 500_001 }, (_, n) => `"k${n}":0`).join()}}`],
  ["a key, a number or white space", () => `[{"a":1,"${"k".repeat(OVER_1_MB)}":1}]`],
  ["a key, a number or white space", () => `{"a":${"1".repeat(OVER_1_MB)}}`],
  ["a key, a number or white space", () => `[1]${" ".repeat(OVER_1_MB)}`],
])("refuses JSON that would fill the heap or hold the thread: %s (%#)", (cause, make) => {
  const refusal = expect.objectContaining({
    constructor: JsonTooLarge,
    message: expect.stringContaining(cause),
  })
  expect(() => atOnce(parseInSteps(make(), JSON.parse))).toThrow(refusal)
})

it("parses a key of almost 1 MB", () => {
  const value = { a: 1, ["k".repeat(1_000_000)]: ["é".repeat(OVER_1_MB)] }
  expect(atOnce(parseInSteps(JSON.stringify(value), JSON.parse))).toEqual(value)
})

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

it("runs a cohort stage by stage, and leaves a latecomer to the next", async () => {
  const ran: Array<string> = []
  await new Promise<void>((done) => {
    withCohort("apiAnswer", () => ran.push("answer 1"))
    withCohort("request", () => {
      ran.push("request 1")
      withCohort("request", () => done(void ran.push("latecomer")))
    })
    withCohort("apiAnswer", () => ran.push("answer 2"))
    withCohort("request", () => ran.push("request 2"))
  })
  expect(ran).toEqual(["request 1", "request 2", "answer 1", "answer 2", "latecomer"])
})

it.each([
  ["a URL's password", "https://db:hunter2@example.com/"],
  ["a quoted object", 'refused: {"user":"ann","password":"hunter2"} '],
  ["an escaped quote", String.raw`refused: {\"password\":\"hunter2\"} `],
  ["a quote that is cut off", '\n"password": "hunter2",\n'],
  ["a private key", `-----BEGIN PRIVATE KEY-----\n${"hunter2".repeat(9)}\n-----END PRIVATE KEY-----`],
])("masks %s in a long text, also across the end of a step", (_, secret) => {
  for (const before of [SEARCH_STEP - 20, SEARCH_STEP - 1, 3 * SEARCH_STEP]) {
    const [head, tail] = [" ".repeat(before), " ".repeat(4 * SEARCH_STEP)]
    const value = { log: head + secret + tail }
    const steps = withoutSecrets({ kind: "json", value }, { revealed: [], masked: new Set() })
    expect([...steps].length).toBeGreaterThan(4)
    expect(value.log.trim()).toContain(REDACTED)
    expect(value.log.trim()).not.toContain("hunter2")
    expect([value.log.startsWith(head), value.log.endsWith(tail)]).toEqual([true, true])
  }
})
