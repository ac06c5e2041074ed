import { Effect, Fiber, Latch } from "effect"
import { describe, expect, test } from "vitest"
import {
  callerWithKey,
  type Decided,
  Desk,
  NO_VENUE,
  identityOf,
  LedgerUnavailable,
  makeLedger,
  makeMemoryStore,
  NoAnswer,
  Pipeline,
  Safe,
  ToolRefused,
} from "../src/index.ts"
import {
  bob,
  deleteRoom,
  FORM,
  keyOf,
  memoryTimeline,
  requestOf,
  responseOf,
  sending,
  serverOf,
  toolOf,
} from "./support/harness.ts"

const DONE = { done: true, _response: { outcome: { id: expect.any(String), state: "succeeded" } } }
const INVALID = { code: "invalid_confirmation" }
const inState = (state: string) => ({ outcome: { state } })
const down = () => Effect.fail(new LedgerUnavailable({ message: "It is down." }))

/** A server whose API answers only once the latch is open. */
function slowServer() {
  const latch = Latch.makeUnsafe()
  const server = serverOf({ api: () => Effect.andThen(latch.await, responseOf(204)) })
  return { ...server, latch, arrived: () => expect.poll(() => server.sent.length).toBe(1) }
}

describe("1. the challenge", () => {
  test("stores nothing, and is good for its own tool and arguments only", async () => {
    const server = serverOf({ tools: [deleteRoom, { ...deleteRoom, name: "other" }] })
    const confirmed = await server.withToken({ room: 1 })
    expect(await server.withToken({ room: 1 })).not.toEqual(confirmed)
    expect(await server.call({ ...confirmed, room: 2 })).toMatchObject(INVALID)
    expect(await server.call(confirmed, { name: "other" })).toMatchObject(INVALID)
    expect([server.sent, Effect.runSync(server.ledger.list({ limit: 1 }))]).toEqual([[], []])
    expect(await server.call(confirmed)).toEqual(DONE)
  })

  test("holds for any order of keys, and no other value", async () => {
    const server = serverOf({ tools: [toolOf((input) => ({ ...sending(undefined), input }))] })
    const { confirmation_token } = await server.withToken({ a: 1, b: 2 })
    expect(await server.call({ a: "1", b: 2, confirmation_token })).toMatchObject(INVALID)
    expect(await server.call({ b: 2, a: 1, confirmation_token })).toEqual({ done: true })
  })
})

describe("2. the binding", () => {
  test("matches the same key, and never another", async () => {
    const server = serverOf()
    const confirmed = await server.withToken()
    expect(await server.call(confirmed, { caller: bob })).toMatchObject(INVALID)
    expect(await server.call(confirmed, { caller: callerWithKey("key-of-caller-1") })).toEqual(DONE)
  })

  test("matches a refreshed token, and not another tenant", async () => {
    const server = serverOf()
    const at = (tenant: string) => ({ caller: { identity: identityOf("user", ["issuer", "user", tenant]) } })
    const { confirmation_token } = await server.call({}, at("a"))
    expect(await server.call({ confirmation_token }, at("b"))).toMatchObject(INVALID)
    expect(await server.call({ confirmation_token }, at("a"))).toEqual(DONE)
  })
})

describe("3. a verified challenge and an explicit yes", () => {
  test("no state, a made-up state or no answer runs nothing", async () => {
    const server = serverOf()
    const question = await server.ask()
    expect(await server.answer({ state: "" }, "yes")).toEqual({ failure: "InvalidChallenge" })
    expect(await server.answer(question, undefined)).toMatchObject({ kind: "form" })
    expect(await server.call({ confirmation_token: true })).toMatchObject(INVALID)
    expect(await server.call({ confirmation_token: null })).toHaveProperty("preview")
    expect(server.sent).toEqual([])
    expect(await server.answer(question, "yes")).toEqual(DONE)
  })

  test("a token and a person's answer do not stand in for each other", async () => {
    const server = serverOf()
    const [confirmed, question] = [await server.withToken(), await server.ask()]
    expect(await server.ask(confirmed)).toMatchObject(INVALID)
    expect(await server.call({ confirmation_token: question.state })).toMatchObject(INVALID)
    expect(await server.answer({ state: confirmed.confirmation_token }, "yes")).toEqual({
      failure: "InvalidChallenge",
    })
    expect(server.sent).toEqual([])
  })

  test("a fixed level never falls down", async () => {
    expect(await serverOf({ settings: { confirm: "ask" } }).call()).toMatchObject({ code: "no_person" })
    expect(await serverOf({ tools: [{ ...deleteRoom, confirm: "approval" }] }).ask()).toMatchObject({
      code: "no_person",
    })
    expect(await serverOf({ settings: { confirm: "token" } }).ask()).toHaveProperty("confirmation_token")
  })
})

describe("4. the claim", () => {
  test("accept and decline compete for it", async () => {
    const server = serverOf()
    const question = await server.ask()
    expect(await server.answer(question, "no")).toMatchObject(inState("declined"))
    expect(await server.answer(question, "yes")).toMatchObject(inState("declined"))
    expect(server.sent).toEqual([])
  })

  test("a form that is accepted without a yes declines", async () => {
    const server = serverOf()
    expect(await server.answer(await server.ask(), "accepted")).toMatchObject(inState("declined"))
  })

  test("is recorded before the send, and reads as unknown past its deadline", async () => {
    const { ledger, advance } = memoryTimeline()
    const server = serverOf({ ledger, api: () => Effect.never })
    const confirmed = await server.withToken()
    void server.call(confirmed)
    await expect.poll(() => server.sent.length).toBe(1)
    expect(await server.call(confirmed)).toMatchObject(inState("dispatched"))
    advance(48_000)
    expect(await server.call(confirmed)).toMatchObject(inState("unknown"))
  })

  test("with the ledger down nothing is sent", async () => {
    const server = serverOf({ ledger: { ...memoryTimeline().ledger, claim: down } })
    expect(await server.confirm()).toMatchObject({ code: "ledger_unavailable" })
    expect(server.sent).toEqual([])
  })

  test("an outcome is recorded after a short outage", async () => {
    const { ledger } = memoryTimeline()
    let failures = 1
    const settle: typeof ledger.settle = (id, outcome) =>
      Effect.suspend(() => (failures-- > 0 ? down() : ledger.settle(id, outcome)))
    expect(await serverOf({ ledger: { ...ledger, settle } }).confirm()).toEqual(DONE)
    expect(Effect.runSync(ledger.list({ limit: 1 }))).toMatchObject([{ state: "succeeded" }])
  })
})

describe("5. a dispatched call runs to its end", () => {
  test("when the client leaves", async () => {
    const server = slowServer()
    const confirmed = await server.withToken()
    const fiber = server.runtime.runFork(server.calling(confirmed))
    await server.arrived()
    fiber.interruptUnsafe()
    server.latch.openUnsafe()
    await Effect.runPromise(Fiber.await(fiber))
    expect(await server.call(confirmed)).toMatchObject(inState("succeeded"))
  })

  test("at shutdown, which refuses new writes and waits for it", async () => {
    const server = slowServer()
    const [first, second] = [await server.withToken(), await server.withToken({ room: 2 })]
    const running = server.call(first)
    await server.arrived()
    const drained = server.runtime.runFork(Pipeline.use(({ drain }) => drain))
    expect(await server.call(second)).toMatchObject({ code: "shutting_down" })
    expect(drained.pollUnsafe()).toBeUndefined()
    server.latch.openUnsafe()
    await Effect.runPromise(Fiber.join(drained))
    expect(Effect.runSync(server.ledger.list({ limit: 9 }))).toMatchObject([{ state: "succeeded" }])
    expect(await running).toEqual(DONE)
  })

  test("unless its own timeout ends it", async () => {
    const orElse = () => Effect.fail(new NoAnswer({ message: "Timed out.", mayHaveArrived: true }))
    const server = serverOf({ api: () => Effect.timeoutOrElse(Effect.never, { duration: 1, orElse }) })
    expect(await server.confirm()).toMatchObject(inState("unknown"))
  })
})

describe("6. outcomes", () => {
  const lost = (mayHaveArrived: boolean) =>
    Effect.fail(new NoAnswer({ message: "No answer.", mayHaveArrived }))
  test.each([
    ["204", responseOf(204), "succeeded"],
    ["409", responseOf(409), "failed"],
    ["307", responseOf(307), "unknown"],
    ["421", responseOf(421), "unknown"],
    ["503", responseOf(503), "unknown"],
    ["a reset", lost(true), "unknown"],
    ["a defect", Effect.die("bug"), "unknown"],
    ["no connection", lost(false), "failed"],
  ])("after %s", async (_, answer, state) => {
    const server = serverOf({ api: () => answer })
    const confirmed = await server.withToken()
    expect(JSON.stringify(await server.call(confirmed)).includes("Do not try it again")).toBe(
      state === "unknown",
    )
    expect(await server.call(confirmed)).toMatchObject(inState(state))
    expect(server.sent).toHaveLength(1)
  })

  test("an idempotency key comes from the nonce, unless the caller gave one", async () => {
    const server = serverOf()
    await server.confirm()
    await server.confirm({ headers: { "idempotency-key": "mine" } })
    const [derived, given] = server.sent.map(({ headers }) => headers["idempotency-key"])
    expect(derived).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/)
    expect([derived?.replaceAll("-", ""), given]).toEqual([server.audits[0]?.confirmation, "mine"])
  })
})

test("7. a repeat answers the outcome to a caller who is still allowed, from identifiers only", async () => {
  const server = serverOf({ tools: [{ ...deleteRoom, permissions: [[["rooms:write"]]] }] })
  const confirmed = await server.withToken({ headers: { note: "private words" } })
  await server.call(confirmed)
  expect(await server.call(confirmed)).toMatchObject({
    outcome: { state: "succeeded", status: 204, request_id: "r-1" },
  })
  const demoted = { ...callerWithKey("key-of-caller-1"), scopes: new Set<string>() }
  expect(await server.call(confirmed, { caller: demoted })).toEqual({ failure: "InsufficientScope" })
  const stored = Effect.runSync(server.ledger.list({ limit: 9 }))
  expect(JSON.stringify(stored)).not.toMatch(/private words|key-of-caller|\/rooms/)
  // The audit trail says what was done to what.
  expect(JSON.stringify(server.audits)).not.toMatch(/private words|key-of-caller/)
})

describe("8. the block", () => {
  async function afterUnknown() {
    const { ledger, advance } = memoryTimeline()
    const first = serverOf({ ledger, api: () => responseOf(503) })
    const early = await first.withToken()
    await first.confirm()
    const id = first.audits[0]?.confirmation ?? ""
    return { server: serverOf({ ledger, keys: [keyOf(2), keyOf(1)] }), early, id, advance }
  }

  test("holds while the call is in flight, even against a person", async () => {
    const server = slowServer()
    const early = await server.withToken()
    const running = server.confirm()
    await server.arrived()
    expect([await server.call(early), await server.ask()]).toMatchObject([
      { code: "blocked" },
      { code: "blocked" },
    ])
    server.latch.openUnsafe()
    await running
    expect((await server.call()).preview).toContain("An identical call already succeeded")
  })

  test("holds against the model, across a rotation and new retry headers, for this call only", async () => {
    const { server, early } = await afterUnknown()
    expect(await server.call(early)).toMatchObject({ code: "blocked" })
    expect(await server.call({ headers: { "idempotency-key": "new", "if-match": '"2"' } })).toMatchObject({
      code: "blocked",
    })
    expect(await server.call({}, { caller: bob })).toHaveProperty("confirmation_token")
    expect(await server.confirm({ room: 2 })).toEqual(DONE)
  })

  test("is lifted by a person who was warned", async () => {
    const { server, id } = await afterUnknown()
    const question = await server.ask()
    expect(question.message).toContain("MAY ALREADY HAVE RUN")
    expect(question.preview).toContain(id)
    expect(await server.answer(question, "yes")).toEqual(DONE)
  })

  test("is lifted by an operator", async () => {
    const { server, id } = await afterUnknown()
    Effect.runSync(server.ledger.resolve(id, "failed", "operator"))
    expect(await server.confirm()).toEqual(DONE)
  })

  test("lapses after an hour, and the preview still warns", async () => {
    const { server, advance } = await afterUnknown()
    advance(3_650_000)
    expect((await server.call()).preview).toContain("MAY ALREADY HAVE RUN")
    expect(await server.confirm()).toEqual(DONE)
  })
})

test("9. the ETag that the preview read is the one sent", async () => {
  let etag = '"1"'
  const prepared = {
    ...sending(requestOf({ takesIfMatch: true })),
    look: () => Effect.succeed({ etag }),
  }
  const server = serverOf({ tools: [toolOf(() => prepared)] })
  const confirmed = await server.withToken()
  etag = '"2"'
  await server.call(confirmed)
  expect(server.sent).toMatchObject([{ headers: { "if-match": '"1"' } }])
})

describe("10. expiry and keys", () => {
  test("expiry is on the ledger's clock, and an entry outlives its challenge", async () => {
    const { ledger, advance } = memoryTimeline()
    const server = serverOf({ ledger })
    const [used, late] = [await server.withToken(), await server.withToken()]
    advance(599_999)
    expect(await server.call(used)).toEqual(DONE)
    advance(1)
    expect((await server.call(late)).error).toContain("has expired")
    expect(await server.call(used)).toMatchObject(inState("succeeded"))
  })

  test("a rotation loses no pending confirmation, and a key that is gone voids its own", async () => {
    const { ledger, withToken } = serverOf()
    const confirmed = await withToken()
    expect(await serverOf({ ledger, keys: [keyOf(2)] }).call(confirmed)).toMatchObject({
      ...INVALID,
      error: expect.stringContaining("MAY ALREADY HAVE RUN"),
    })
    expect(await serverOf({ ledger, keys: [keyOf(2), keyOf(1)] }).call(confirmed)).toEqual(DONE)
  })
})

describe("a decision at the desk", () => {
  function withPage(confirm: "ask" | "approval") {
    const { ledger, advance } = memoryTimeline()
    const invite = (id: string) => Effect.succeed(`https://approvals.example/${id}`)
    const venue = { ...NO_VENUE, lifetimeMs: 60_000, takes: () => true, hasPage: () => true, invite }
    const server = serverOf({ ledger, venue, settings: { confirm, callTimeoutMs: 300 } })
    const pending = () => server.runtime.runPromise(Desk.use((desk) => desk.pending()))
    const decide = async (decided: Decided) => {
      for (const filed of await pending())
        await server.runtime.runPromise(Desk.use((desk) => desk.decide(filed, decided)))
    }
    return { server, pending, decide, advance }
  }

  test("the token runs nothing until a person approves, and then once", async () => {
    const { server, pending, decide } = withPage("ask")
    const confirmed = await server.withToken()
    expect(await pending()).toMatchObject([{ level: "ask", preview: { call: { tool: "delete_room" } } }])
    expect(await server.call(confirmed)).toMatchObject({ approval: "pending" })
    await decide({ kind: "approved", by: "Approver 1" })
    expect([await server.call(confirmed), await server.call(confirmed)]).toMatchObject([
      DONE,
      inState("succeeded"),
    ])
    expect(server.audits).toMatchObject([{ level: "ask", approver: "Approver 1" }])
  })

  test("the same call made again joins the approval that waits, and the history lists it", async () => {
    const { server, pending } = withPage("ask")
    expect(await server.withToken()).toEqual(await server.withToken())
    await server.withToken({ room: 2 })
    expect(await pending()).toHaveLength(2)
    expect(await server.call({}, { name: "confirmation_status" })).toMatchObject({
      pending: [{ request: "DELETE /rooms/1" }, { request: "DELETE /rooms/2" }],
    })
  })

  test("the client's yes to a link is no approval", async () => {
    const { server, decide, advance } = withPage("approval")
    const linkFor = (room: number) => server.call({ room }, { reach: { ...FORM, url: true } })
    const link = await linkFor(1)
    expect(link.kind).toBe("link")
    expect(await server.answer(link, "yes")).toMatchObject({ approval: "pending" })
    await decide({ kind: "declined", by: "Approver 1", reason: "Not today" })
    expect(await server.answer(link, "yes")).toMatchObject({
      outcome: { state: "declined", reason: "Not today" },
    })
    const late = await linkFor(2)
    advance(60_000)
    expect(await server.answer(late, "yes", { room: 2 })).toMatchObject({
      error: expect.stringContaining("expired"),
    })
    expect(server.sent).toEqual([])
  })

  test("the question's third answer moves the decision to the page", async () => {
    const { server } = withPage("ask")
    const question = await server.ask()
    expect(question).toMatchObject({ kind: "form", offersPage: true })
    expect(await server.answer(question, "page")).toMatchObject({
      approval: "pending",
      approval_url: expect.any(String),
    })
    expect(server.sent).toEqual([])
  })
})

describe("no doubled write and no false answer", () => {
  test("a dismissed question is nobody's no, and can still be answered", async () => {
    const server = serverOf()
    const question = await server.ask()
    const { code, error } = await server.answer(question, "dismissed")
    expect([code, error]).toEqual(["unanswered", expect.stringContaining("--confirm token")])
    expect(await server.answer(question, "yes")).toEqual(DONE)
  })

  test("of two previews of one call, only one runs", async () => {
    const server = serverOf()
    const [first, second] = [await server.withToken(), await server.withToken()]
    await server.call(first)
    expect(await server.call(second)).toMatchObject({
      code: "changed",
      error: expect.stringContaining("identical call succeeded"),
    })
    expect(await server.call(second)).toMatchObject(inState("not_sent"))
    expect(await server.confirm()).toEqual(DONE)
    expect(server.sent).toHaveLength(2)
  })

  test("a create has a row and a key, and after a lost answer only a person lets it run again", async () => {
    const add = toolOf(
      () => sending(requestOf({ method: "POST", kind: "create", takesIdempotencyKey: true })),
      { effect: "create" },
    )
    const statuses = [503, 201, 201]
    const server = serverOf({ tools: [add], api: () => responseOf(statuses.shift() ?? 0) })
    const { outcome } = await server.call()
    expect(outcome).toMatchObject({
      state: "unknown",
      id: server.sent[0]?.headers["idempotency-key"]?.replaceAll("-", ""),
    })
    expect(await server.call()).toMatchObject({
      code: "blocked",
      outcome: { method: "POST", path: "/rooms/1" },
    })
    expect([await server.answer(await server.ask(), "yes"), await server.call()]).toEqual([DONE, DONE])
  })

  const form = (text: string) => ({ bytes: Buffer.from(text), shown: text, isJson: false })
  const asForm = { "content-type": "application/x-www-form-urlencoded" }
  test.each([
    ["a query in another order", { path: "/r?f[a]=1&f[b]=2" }, { path: "/r?f[b]=2&f[a]=1" }, "blocked"],
    [
      "a form in another order",
      { headers: asForm, body: form("a=1&b=2") },
      { headers: asForm, body: form("b=2&a=1") },
      "blocked",
    ],
    ["another Accept", { headers: { accept: "text/csv" } }, {}, "blocked"],
    ["a list in another order", { path: "/r?id=1&id=2" }, { path: "/r?id=2&id=1" }, undefined],
  ])("after an unknown outcome, %s by another tool", async (_, first, second, code) => {
    const tools = [
      toolOf(() => sending(requestOf(first))),
      toolOf(() => sending(requestOf(second)), { name: "other" }),
    ]
    const server = serverOf({ tools, api: () => responseOf(503) })
    await server.confirm()
    expect((await server.call({}, { name: "other" })).code).toBe(code)
  })

  test("a person is blocked, and sees their history, through any client", async () => {
    const server = serverOf({ api: () => responseOf(503) })
    const person = { issuer: "https://issuer.example", subject: "user-1" }
    const through = (client: string) => ({ caller: { identity: identityOf("user-1", [client]), person } })
    const { confirmation_token } = await server.call({}, through("a"))
    expect(await server.call({ confirmation_token }, through("b"))).toMatchObject(INVALID)
    await server.call({ confirmation_token }, through("a"))
    expect(await server.call({}, through("b"))).toMatchObject({ code: "blocked" })
    expect(await server.call({}, { ...through("b"), name: "confirmation_status" })).toMatchObject({
      outcomes: [{ state: "unknown" }],
    })
  })

  test.each([
    ["now sends elsewhere", toolOf(() => sending(requestOf({ path: "/v2/rooms/1" })))],
    [
      "now refuses the arguments",
      { ...deleteRoom, prepare: () => new ToolRefused({ message: "Nothing was sent." }) },
    ],
  ])("a used confirmation tells its outcome although the tool %s", async (_, changed) => {
    const { ledger, withToken, call } = serverOf()
    const confirmed = await withToken()
    await call(confirmed)
    const answer = await serverOf({ ledger, tools: [changed] }).call(confirmed)
    expect(answer).toMatchObject({ outcome: { state: "succeeded", path: "/rooms/1" } })
    expect(answer.error).not.toMatch(/nothing was sent/i)
  })

  test("a claim whose answer was lost is taken back, so the repeat runs", async () => {
    const store = makeMemoryStore()
    let failures = 1
    const insertFirst: typeof store.rows.insertFirst = (row) =>
      Effect.tap(store.rows.insertFirst(row), () => (failures-- > 0 ? down() : Effect.void))
    const server = serverOf({
      ledger: makeLedger({ ...store, rows: { ...store.rows, insertFirst } }, { kind: "process" }),
    })
    const confirmed = await server.withToken()
    expect([await server.call(confirmed), await server.call(confirmed)]).toMatchObject([
      { code: "ledger_unavailable" },
      DONE,
    ])
    expect(server.sent).toHaveLength(1)
  })

  test("a target is still told after the key that locked it is retired", async () => {
    const { ledger } = memoryTimeline()
    const started = async (...keys: Array<number>) => {
      const server = serverOf({ ledger, keys: keys.map(keyOf) })
      await server.runtime.runPromise(Safe.use((safe) => safe.inherit))
      return server
    }
    await (await started(1)).confirm()
    for (const ring of [[1, 2], [2, 1], [2], [2, 3], [3, 2]]) await started(...ring)
    const history = async (...keys: Array<number>) =>
      (await (await started(...keys)).call({}, { name: "confirmation_status" })).outcomes
    expect(await history(3)).toMatchObject([{ method: "DELETE", path: "/rooms/1" }])
    expect(await history(4)).toEqual([expect.not.objectContaining({ path: "/rooms/1" })])
  })
})
