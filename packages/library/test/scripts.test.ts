import { describe, expect, it } from "vitest"
import * as z from "zod"
import { documentOf, jsonBody } from "../../openapi/test/support.ts"
import { defineTool } from "../src/index.ts"
import { everyone } from "./support.ts"
import { CLOSE_ALL, trackerOf } from "./tracker.ts"

describe("a script that reads", () => {
  it("gives only what it returns or logs, and may be TypeScript", async () => {
    const { script } = await trackerOf().serve()
    const code = `
      interface Issue { number: number; title: string }
      const issues: Issue[] = await Promise.all([1, 2].map((number) => api.get({ path: { number } })))
      console.log("read", issues.length, new Set([1n]))
      return new Map<number, string>(issues.map(({ number, title }) => [number, title]))`
    expect(await script(code)).toEqual({ result: { 1: "Issue 1", 2: "Issue 2" }, logs: ['read 2 ["1"]'] })
  })

  it("gets a body uncut, with big integers as strings", async () => {
    const tracker = trackerOf()
    const text = `{"id":9007199254740993,"text":"${"x".repeat(500_000)}"}`
    tracker.meddle = () => new Response(text, { headers: { "content-type": "application/json" } })
    const { script } = await tracker.serve()
    const code = "const { id, text } = await api.get({ path: { number: 1 } }); return [id, text.length]"
    expect(await script(code)).toEqual({ result: ["9007199254740993", 500_000] })
  })

  it("gets a long error's body uncut, and a short message", async () => {
    const tracker = trackerOf()
    tracker.meddle = () => Response.json({ trace: "x".repeat(500_000), reason: "Full" }, { status: 400 })
    const { script } = await tracker.serve()
    const code = "return api.get({ path: { number: 1 } }).catch((e) => [e.body.trace.length, e.message])"
    expect(await script(code)).toEqual({
      result: [500_000, expect.stringMatching(/^get answered 400: .{100,1000}"reason":"Full"}}$/)],
    })
  })

  it("can log a text that begins with a byte order mark", async () => {
    const { script } = await trackerOf().serve()
    expect(await script('console.log("\\uFEFFid,name"); return 1')).toMatchObject({ result: 1 })
  })

  it.each([
    ["[".repeat(100_000), /^get: The answer is nested over 1000 deep/],
    ['{"a":"\xff"}', /^get: The answer has bytes that are not valid text/],
  ])("is told why it cannot have an answer (%#)", async (text, reason) => {
    const tracker = trackerOf()
    tracker.meddle = () =>
      new Response(Buffer.from(text, "latin1"), { headers: { "content-type": "application/json" } })
    const { script } = await tracker.serve()
    const { result } = await script("return api.get({ path: { number: 1 } }).catch((e) => e.message)")
    expect(result).toMatch(reason)
  })

  it("keeps the plan when its result is cut to the budget", async () => {
    const { script } = await trackerOf().serve({ resultBudget: 2000 })
    const told = await script(`${CLOSE_ALL}; return Array(9000).fill("a long line")`)
    expect(told).toMatchObject({
      plan: { steps: 6 },
      _response: { cut: { how_to_get: "Have the script return less." } },
    })
    expect(JSON.stringify(told).length).toBeLessThan(2000)
  })

  it("can catch an API's error, a denial and a read that needs a yes, and sees masked values masked", async () => {
    const rules = [
      { match: "get", when: "args.path.number == 2.0", confirm: "ask" as const },
      { match: "get", when: "args.path.number == 3.0", deny: true },
      { match: "get", redact: ["$.title"] },
    ]
    const tracker = trackerOf()
    const { script, audit } = await tracker.serve({ rules })
    const { result } = await script(`
      const read = (number) => api.get({ path: { number } }).then((issue) => issue.title, (e) => [e.code, e.status, e.body])
      return Promise.all([1, 2, 3, 4].map(read))`)
    expect(result).toEqual([
      "[redacted]",
      ["needs_confirmation", null, null],
      ["denied", null, null],
      ["api_error", 404, { message: "No such issue" }],
    ])
    expect(tracker.api.requests).toHaveLength(2)
    expect(audit.map(({ reason }) => reason)).toEqual(
      expect.arrayContaining(["needs_confirmation", "denied"]),
    )
  })

  it("is told, and so is the person, when a list has more pages", async () => {
    const { script, plan, apply, questions } = await trackerOf(25).serve()
    const onPageOne = "const [first] = await api.list(); await api.remove({ path: { number: first.number } })"
    expect((await script(onPageOne)).warnings).toEqual([expect.stringMatching(/only part of a list: list/)])
    expect(await script("return (await api.list({ pages: 50 })).length")).toEqual({ result: 25 })
    const byHand =
      "let all = 0; for (const page of [1, 2, 3]) all += (await api.list({ query: { page } })).length; return all"
    expect(await script(byHand)).toEqual({ result: 25 })
    await apply(await plan(onPageOne))
    expect(questions.join()).toContain("The script read only part of a list")
  })

  it("has no way out, and nothing of an earlier script", async () => {
    const { script } = await trackerOf().serve()
    await script("globalThis.left = 1; Array.prototype.map = null")
    const names = "[typeof left, typeof fetch, typeof process, typeof require, typeof std].map(String)"
    expect((await script(`return ${names}`)).result).toEqual(Array(5).fill("undefined"))
    expect((await script("await import('node:fs')")).code).toBe("script_failed")
    expect((await script("await api.apply_plan({ steps: [] })")).error).toContain(
      "cannot be called from a script",
    )
  })
})

describe("a script that fails makes no plan, and names its line", () => {
  const OPEN = "const made = await api.open({ body: { title: 'New' } })\n"
  it.each([
    ["a syntax error", "const a = 1\nconst = 2", /SyntaxError/],
    ["a throw", `${OPEN}null.field`, /TypeError/],
    ["an unknown tool", `${OPEN}await api.edti({})`, /no tool named "edti"/],
    [
      "invalid arguments",
      `${OPEN}await api.edit({ path: { number: 1 }, body: { state: "shut" } })`,
      /body\.state/,
    ],
    ["a write that nobody awaits", `${OPEN}api.edit({ path: {} })`, /path\.number/],
    ["an API's error", `${OPEN}await api.get({ path: { number: 99 } })`, /404.*No such issue/],
    ["NaN", `${OPEN}await api.edit({ path: { number: 1 }, body: { milestone: NaN } })`, /milestone is NaN/],
    [
      "a test of an answer",
      `${OPEN}if (made.ok) await api.remove({ path: { number: 1 } })`,
      /\{step 1: ok\} is not known/,
    ],
    [
      "an answer in a text",
      `${OPEN}try { \`#\${made.number}\` } catch {}`,
      /\{step 1: number\} is not known/,
    ],
    ["a sum", `${OPEN}return made.number + 1`, /is not known/],
    ["a method", `${OPEN}return made.title.trim()`, /is not known/],
    ["a spread", `${OPEN}return { ...made }`, /is not known/],
    ["its JSON", `${OPEN}return JSON.stringify(made)`, /is not known/],
    [
      "an answer in a read",
      `${OPEN}await api.get({ path: { number: made.number } }).catch(() => {})`,
      /is a read/,
    ],
    ["a whole answer", `${OPEN}await api.edit({ path: { number: 1 }, body: made })`, /no single value/],
    ["a list of an answer", `${OPEN}await api.edit({ path: { number: made.labels } })`, /no single value/],
    [
      "an answer in a header",
      `${OPEN}await api.edit({ path: { number: 1 }, headers: { "X-Note": made.title }, body: {} })`,
      /only path, query and body/,
    ],
    ["a read of what it made", `${OPEN}await api.list().catch(() => {})`, /reads what step 1 writes/],
    [
      "a read of what it changed",
      "await api.remove({ path: { number: 1 } })\nawait api.get({ path: { number: 1 } })",
      /reads what step 1 writes/,
    ],
  ])("%s", async (_, code, cause) => {
    const tracker = trackerOf()
    const told = await (await tracker.serve()).script(code)
    expect(told).toMatchObject({ code: "script_failed", error: expect.stringMatching(cause), line: 2 })
    expect([told.plan, tracker.writes()]).toEqual([undefined, []])
  })

  it.each([
    ["time", "for (;;) await api.get({ path: { number: 1 } }).then(() => { for (;;); })", /ran for over/],
    [
      "a search that cannot be interrupted",
      "const s = 'a'.repeat(3e7); for (;;) s.indexOf('a'.repeat(1e5) + 'b')",
      /ran for over/,
    ],
    [
      "memory",
      "const all = []; for (;;) try { all.push('x'.repeat(1e7) + all.length, new Uint8Array(3e7)) } catch {}",
      /memory/,
    ],
    ["the stack", "const f = () => f() + 1; f()", /stack/i],
    ["steps", "for (;;) await api.open({ body: {} }).catch(() => {})", /over 1000 writes/],
    ["calls that nobody awaits", "for (;;) api.nothing({}).catch(() => {})", /over 5000 calls/],
    ["arguments", "await api.open({ body: { title: 'a'.repeat(9e6) } })", /arguments come to over 8 MB/],
    ["the result", "return 'a'.repeat(9e6)", /returns over 8 MB/],
    ["memory to hand a text over", "return 'é€'.repeat(1e7)", /memory/],
    ["placeholders", `${OPEN}return Array(10_001).fill(made.number)`, /over 10000 placeholders/],
    [
      "placeholders in calls",
      `${OPEN}await api.open({ body: Array(10_001).fill(made.number) })`,
      /10000 placeholders/,
    ],
    ...["{ ...this, at: ['body', 'labels', 2e8] }", "7"].map((forged): [string, string, RegExp] => [
      `a placeholder that prints as ${forged}`,
      `${OPEN}Object.prototype.toJSON = function () { return this.step ? ${forged} : this }
      await api.open({ body: { labels: [made.number] } })`,
      /not where they should be/,
    ]),
    ["a wait without end", "await new Promise(() => {})", /nothing will settle/],
  ])("the limit of %s ends it, and the next one runs", async (limit, code, cause) => {
    const { script } = await trackerOf().serve({ callTimeoutMs: /time|search/.test(limit) ? 1200 : 45_000 })
    expect(await script(code)).toMatchObject({ code: "script_failed", error: expect.stringMatching(cause) })
    expect(await (await trackerOf().serve()).script("return 1")).toEqual({ result: 1 })
  })
})

it("gives a script long answers whole, however their pieces cross", async () => {
  const tracker = trackerOf()
  tracker.meddle = ({ path }) => Array.from({ length: 20_000 }, (_, n) => `${path} ${n} 😀`)
  const { result } = await (
    await tracker.serve()
  ).script(`
    const lists = await Promise.all([1, 2, 3].map((number) => api.get({ path: { number } })))
    return lists.map((list, at) => list.filter((item, n) => item === \`/issues/\${at + 1} \${n} 😀\`).length)`)
  expect(result).toEqual([20_000, 20_000, 20_000])
})

it("fills thousands of placeholders in one write, under any key", async () => {
  const openapi = documentOf({
    "POST /things": { operationId: "make", "x-effect": "create", ...jsonBody({}) },
  })
  const tracker = trackerOf()
  tracker.meddle = () => ({ id: 7 })
  const { plan, apply } = await tracker.serve({ openapi })
  await apply(
    await plan(`
      const { id } = await api.make({ body: {} })
      await api.make({ body: { ids: Array(5000).fill(id), ["__proto__"]: [{ id, n: 1 }] } })`),
  )
  expect(tracker.writes()[1]).toBe(
    `POST /things {"ids":[${Array(5000).fill(7).join()}],"__proto__":[{"id":7,"n":1}]}`,
  )
})

it("warns of pages only where the document shows some", async () => {
  const tracker = trackerOf()
  tracker.meddle = () => ({ number: 1, labels: [{ name: "stale" }] })
  expect(await (await tracker.serve()).script("await api.get({ path: { number: 1 } }); return 1")).toEqual({
    result: 1,
  })
})

it("refuses a caller's fifth script at once, and runs another caller's", async () => {
  const tracker = trackerOf()
  const releases: Array<() => void> = []
  tracker.meddle = () => new Promise<void>((resolve) => releases.push(resolve))
  const { script, connect } = await tracker.serve()
  const waiting = [1, 2, 3, 4].map(() => script("return (await api.get({ path: { number: 1 } })).number"))
  await expect.poll(() => releases.length, { timeout: 20_000 }).toBe(4)
  expect((await script("return 1")).code).toBe("too_many_scripts")
  expect(
    (await (await connect({ token: "other" })).call("run_script", { code: "return 2" })).structured,
  ).toEqual({ result: 2 })
  for (const release of releases) release()
  expect(await Promise.all(waiting)).toEqual(Array(4).fill({ result: 1 }))
})

it("lists the tools that the settings leave", async () => {
  const namesWith = async (options: Parameters<ReturnType<typeof trackerOf>["serve"]>[0]) => {
    const { tools } = await (await trackerOf().serve({ listing: "search", ...options })).client.listTools()
    expect(JSON.stringify(tools).length).toBeLessThan(6000)
    return tools.map(({ name }) => name).filter((name) => /script|plan/.test(name))
  }
  const own = defineTool({
    name: "run_script",
    description: "Ours",
    input: z.object({}),
    effect: "read",
    handler: () => 1,
  })
  expect(await namesWith({})).toEqual(["run_script", "apply_plan", "plan_undo"])
  expect(await namesWith({ readOnly: true })).toEqual(["run_script"])
  expect(await namesWith({ noPlans: true })).toEqual([])
  expect(await namesWith({ tools: [own], authenticate: everyone })).toEqual(["run_script"])
})
