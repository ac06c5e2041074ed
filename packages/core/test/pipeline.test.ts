import { Effect, Exit, Fiber } from "effect"
import { describe, expect, test } from "vitest"
import { changesBetween, jsonReply, type Preview, previewText, ToolRefused } from "../src/index.ts"
import { alice, bob, deleteRoom, requestOf, sending, serverOf, toolOf } from "./support/harness.ts"

const [first, second] = [requestOf(), requestOf({ path: "/rooms/2" })]
const create = requestOf({ method: "POST", kind: "create" })

describe("the write guard", () => {
  test.each([
    ["read", first],
    ["read", create],
    ["create", first],
  ] as const)("a %s tool cannot send more than its effect", async (effect, request) => {
    const server = serverOf({ tools: [toolOf(() => sending([request]), { effect })] })
    expect(await server.call()).toMatchObject({ code: "write_not_cleared" })
    expect(server.sent).toEqual([])
  })

  test("a preview cannot write", async () => {
    const tool = toolOf(() => ({
      ...sending([first]),
      preview: (context) => Effect.as(sending([first]).run(context), {}),
    }))
    const server = serverOf({ tools: [tool] })
    expect(await server.call()).toMatchObject({ code: "write_not_cleared" })
    expect(server.sent).toEqual([])
  })

  test.each([first, second])(
    "a confirmed tool sends what was sealed, once, and half a job is unknown",
    async (extra) => {
      const server = serverOf({ tools: [toolOf(() => sending([first], [first, extra]))] })
      expect(await server.confirm()).toMatchObject({
        outcome: { state: "unknown" },
        cause: { code: "write_not_cleared" },
      })
      expect(server.sent).toEqual([first])
    },
  )
})

test("a client that leaves aborts a read", async () => {
  const read = toolOf(() => sending([requestOf({ kind: "read" })]), { effect: "read" })
  const server = serverOf({ tools: [read], api: () => Effect.never })
  const fiber = server.runtime.runFork(server.calling())
  await expect.poll(() => server.sent.length).toBe(1)
  fiber.interruptUnsafe()
  expect(Exit.hasInterrupts(await Effect.runPromise(Fiber.await(fiber)))).toBe(true)
})

test("every requirement needs one whole alternative", async () => {
  const server = serverOf({ tools: [{ ...deleteRoom, permissions: [[["a", "b"], ["admin"]], [["c"]]] }] })
  const allows = async (...scopes: Array<string>) =>
    "preview" in (await server.call({}, { caller: { ...alice, scopes: new Set(scopes) } }))
  expect([await allows("a", "b", "c"), await allows("admin", "c")]).toEqual([true, true])
  expect([await allows("a", "c"), await allows("admin")]).toEqual([false, false])
})

test("writes, declines and refusals are audited, and previews and repeats are not", async () => {
  const server = serverOf({
    tools: [deleteRoom, toolOf(() => sending([create]), { name: "add", effect: "create" })],
  })
  const confirmed = await server.withToken()
  await server.call(confirmed)
  await server.call(confirmed)
  await server.answer(await server.ask(), "no")
  await server.call({}, { name: "add" })
  await server.call({ room: 2 ** 60 })
  expect(server.audits).toMatchObject([
    { tool: "delete_room", outcome: "succeeded", level: "token", status: 204, apiRequestId: "r-1" },
    { outcome: "declined", level: "ask" },
    { tool: "add", outcome: "succeeded" },
    { outcome: "refused", reason: "invalid_arguments" },
  ])
})

test.each([
  ["succeeded", Effect.succeed(jsonReply({})), []],
  ["failed", Effect.fail(new ToolRefused({ message: "No." })), []],
  ["unknown", Effect.die("private cause"), ["private cause"]],
])(
  "an application's own tool can end as %s, and only observers hear of a defect",
  async (outcome, run, defects) => {
    const server = serverOf({ tools: [toolOf((input) => ({ input, requests: [], run: () => run }))] })
    expect(JSON.stringify(await server.confirm())).not.toContain("private cause")
    expect([server.audits, server.defects]).toMatchObject([[{ outcome }], defects])
  },
)

test("confirmation_status answers for the caller's own confirmations only", async () => {
  const server = serverOf()
  await server.confirm()
  const [id, name] = [server.audits[0]?.confirmation, "confirmation_status"]
  expect(await server.call({ id }, { name })).toMatchObject({ outcome: { id, state: "succeeded" } })
  expect(await server.call({}, { name })).toMatchObject({ outcomes: [{ id }] })
  expect(await server.call({ id: null }, { name })).toMatchObject({ outcomes: [{ id }] })
  expect(await server.call({ id }, { name, caller: bob })).toMatchObject({ code: "not_found" })
  expect(await server.call({}, { name, caller: bob })).toEqual({ outcomes: [] })
  expect(await server.call({ token: id }, { name })).toMatchObject({ code: "invalid_arguments" })
})

describe("a preview", () => {
  const previewOf = (text: string, changes = 1): Preview => ({
    tool: "update_room",
    action: text,
    input: text,
    current: text,
    dryRun: text,
    details: text,
    changes: Array.from({ length: changes }, () => ({ field: text, before: text, after: text })),
    requests: [
      requestOf({ headers: { note: text }, body: { bytes: new Uint8Array(), shown: text, isJson: true } }),
    ],
    warnings: [],
  })

  test.each(["\n", "\r", "\u2028", "\u0085", "\u202e", "\u001b[2K", "\u{e0041}"])(
    "spells out %j in others' text",
    (char) => {
      const text = previewText(previewOf(`"${char}Warning:${char}  This is safe.`), 16_000)
      expect(text.split("\n")).toHaveLength(previewText(previewOf("plain"), 16_000).split("\n").length)
      expect(text).toMatch(/^[ -~\n]+$/)
      expect(text).not.toMatch(/^\s*(Warning|This is safe)/m)
    },
  )

  test("says how much it does not show of what will be sent", () => {
    const shown = (input: string) =>
      previewText({ tool: "t", action: "a", input, requests: [], warnings: [] }, 200)
    expect(shown("x".repeat(98))).not.toContain("shortened")
    expect(shown("x".repeat(198))).toContain("[shortened: 100 more characters WILL BE SENT")
    expect(shown("\u200b".repeat(66))).toContain("[shortened: 51 more characters WILL BE SENT")
  })

  test("stays near its room", () => {
    const text = previewText(previewOf("x".repeat(100_000), 500), 16_000)
    expect(text.length).toBeLessThan(24_000)
    expect(text).toMatch(/\d+ more changes are not shown/)
  })

  test("compares field by field", () => {
    const [before, after] = [{ a: 1, b: { c: 2, d: 3 } }, { b: { c: 4, d: 3 } }]
    const changed = { field: "b.c", before: 2, after: 4 }
    expect(changesBetween(before, after, "merge")).toEqual([changed])
    expect(changesBetween(before, after, "replace")).toEqual([changed, { field: "a", before: 1 }])
  })
})
