import { Effect, Exit, Fiber } from "effect"
import { describe, expect, test } from "vitest"
import { type JsonObject, jsonReply, ToolRefused } from "../src/index.ts"
import { alice, bob, deleteRoom, requestOf, sending, serverOf, toolOf } from "./support/harness.ts"

const [first, second] = [requestOf(), requestOf({ path: "/rooms/2" })]
const create = requestOf({ method: "POST", kind: "create" })

describe("the write guard", () => {
  test.each([
    ["read", first],
    ["read", create],
    ["create", first],
  ] as const)("a %s tool cannot send more than its effect", async (effect, request) => {
    const server = serverOf({ tools: [toolOf(() => sending(undefined, [request]), { effect })] })
    expect(await server.call()).toMatchObject({ code: "write_not_cleared" })
    expect(server.sent).toEqual([])
  })

  test("a preview cannot write", async () => {
    const tool = toolOf(() => ({
      ...sending(first),
      look: (context) => Effect.as(sending(first).run(context), {}),
    }))
    const server = serverOf({ tools: [tool] })
    expect(await server.call()).toMatchObject({ code: "write_not_cleared" })
    expect(server.sent).toEqual([])
  })

  test.each([first, second])("a confirmed tool sends what was sealed, once", async (extra) => {
    const server = serverOf({ tools: [toolOf(() => sending(first, [first, extra]))] })
    expect(await server.confirm()).toMatchObject({
      code: "write_not_cleared",
      _response: { outcome: { state: "succeeded" } },
    })
    expect(server.sent).toEqual([first])
  })
})

test("a client that leaves aborts a read", async () => {
  const read = toolOf(() => sending(requestOf({ kind: "read" })), { effect: "read" })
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
    tools: [deleteRoom, toolOf(() => sending(create), { name: "add", effect: "create" })],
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
    const server = serverOf({ tools: [toolOf((input) => ({ args: input, input, run: () => run }))] })
    expect(JSON.stringify(await server.confirm())).not.toContain("private cause")
    expect([server.audits, server.defects]).toMatchObject([[{ outcome }], defects])
  },
)

test("the history is filtered and paged, and a plan is one entry that can be opened", async () => {
  const server = serverOf()
  const status = (args: JsonObject) => server.call(args, { name: "confirmation_status" })
  for (const room of [1, 2, 3]) await server.confirm({ room })
  const [rooms, name] = [[4, 5], "delete_rooms"]
  await server.answer(await server.ask({ rooms }, name), "yes", { rooms }, name)
  const page = await status({ limit: 2 })
  expect(page).toMatchObject({ outcomes: [{ tool: name, steps: 2 }, { path: "/rooms/3" }] })
  expect(await status({ cursor: page.next_cursor })).toEqual({
    outcomes: [2, 1].map((room) => expect.objectContaining({ path: `/rooms/${room}` })),
  })
  expect(await status({ id: server.audits.at(-1)?.confirmation })).toMatchObject({
    steps: [{ path: "/rooms/5" }, { path: "/rooms/4" }],
  })
  expect([await status({ state: "failed" }), await status({ until: "1h" })]).toEqual([
    { outcomes: [] },
    { outcomes: [] },
  ])
  expect(await status({ since: "today" })).toMatchObject({ code: "invalid_arguments" })
})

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
