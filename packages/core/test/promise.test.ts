import { Effect, Fiber, Latch } from "effect"
import { describe, expect, test } from "vitest"
import {
  type ApprovalRequest,
  type Approvals,
  callerWithKey,
  type Decision,
  identityOf,
  LedgerUnavailable,
  NoAnswer,
  Pipeline,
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

const DONE = { done: true }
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
    const server = serverOf({ tools: [toolOf((input) => ({ ...sending([]), input }))] })
    const { confirmation_token } = await server.withToken({ a: 1, b: 2 })
    expect(await server.call({ a: "1", b: 2, confirmation_token })).toMatchObject(INVALID)
    expect(await server.call({ b: 2, a: 1, confirmation_token })).toEqual(DONE)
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
    expect(await server.answer(question, undefined)).toMatchObject({ kind: "question" })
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
  const kept = JSON.stringify([Effect.runSync(server.ledger.list({ limit: 9 })), server.audits])
  expect(kept).not.toMatch(/private words|key-of-caller|\/rooms/)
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
    expect(question.message).toMatch(new RegExp(`MAY ALREADY HAVE RUN.*${id}`))
    expect(await server.answer(question, "yes")).toEqual(DONE)
  })

  test("is lifted by an operator", async () => {
    const { server, id } = await afterUnknown()
    Effect.runSync(server.ledger.resolve(id, "failed"))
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
    ...sending([requestOf({ takesIfMatch: true })]),
    preview: () => Effect.succeed({ etag }),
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
    expect(await serverOf({ ledger, keys: [keyOf(2)] }).call(confirmed)).toMatchObject(INVALID)
    expect(await serverOf({ ledger, keys: [keyOf(2), keyOf(1)] }).call(confirmed)).toEqual(DONE)
  })
})

describe("level approval", () => {
  function withPage(confirm: "ask" | "approval") {
    const page = { decision: { kind: "pending" } as Decision, requests: [] as Array<ApprovalRequest> }
    const approvals: Approvals = {
      lifetimeMs: 60_000,
      reaches: () => true,
      urlOf: (id) => Effect.succeed(`https://approvals.example/${id}`),
      withdraw: () => Effect.void,
      request: (request) => Effect.sync(() => void page.requests.push(request)),
      decision: () => Effect.sync(() => page.decision),
    }
    return { page, server: serverOf({ approvals, settings: { confirm } }) }
  }

  test("the token runs nothing until a person approves, and then once", async () => {
    const { page, server } = withPage("ask")
    const confirmed = await server.withToken()
    expect(page.requests).toMatchObject([
      { challenge: { level: "approval" }, preview: { tool: "delete_room" } },
    ])
    expect(await server.call(confirmed)).toMatchObject({ approval: "pending" })
    page.decision = { kind: "approved", by: "Approver 1" }
    expect([await server.call(confirmed), await server.call(confirmed)]).toMatchObject([
      DONE,
      inState("succeeded"),
    ])
    expect(server.audits).toMatchObject([{ level: "approval", approver: "Approver 1" }])
  })

  test("the client's yes to a link is no approval", async () => {
    const { page, server } = withPage("approval")
    const link = await server.call({}, { reach: { ...FORM, url: true } })
    expect(link.kind).toBe("link")
    expect(await server.answer(link, "yes")).toMatchObject({ approval: "pending" })
    page.decision = { kind: "expired" }
    expect(await server.answer(link, "yes")).toEqual({ failure: "InvalidChallenge" })
    page.decision = { kind: "declined", by: "Approver 1", reason: "Not today" }
    expect(await server.answer(link, "yes")).toMatchObject({
      outcome: { state: "declined", reason: "Not today" },
    })
    expect(server.sent).toEqual([])
  })
})
