import { randomBytes, randomUUID } from "node:crypto"
import { Effect } from "effect"
import { expect, test } from "vitest"
import type { Claim, Ledger } from "../../src/index.ts"

const HOUR = 3_600_000

export const claimOf = (parts: Partial<Claim> = {}): Claim => ({
  id: randomUUID(),
  intent: randomUUID(),
  owner: "owner",
  caller: "Caller 1",
  tool: "delete_room",
  digest: "digest",
  level: "ask",
  state: "dispatched",
  expiresAt: Date.now() + HOUR,
  runMs: HOUR,
  blockMs: HOUR,
  ...parts,
})

/** What every Ledger must do. A `runMs` of 0 stands for a process that died after its claim. */
export function ledgerContract(current: () => Ledger["Service"]): void {
  const check = (name: string, body: (ledger: Ledger["Service"]) => Effect.fn.Return<void, unknown>) =>
    test(name, () => Effect.runPromise(Effect.gen(() => body(current()))))

  const won = (parts: Partial<Claim> = {}) =>
    Effect.gen(function* () {
      const claim = claimOf(parts)
      expect(yield* current().claim(claim)).toEqual({ kind: "won" })
      return claim
    })

  const race = (claimAt: (index: number) => Claim) =>
    Effect.forEach(
      Array.from({ length: 16 }, (_, index) => claimAt(index)),
      (claim) => Effect.map(current().claim(claim), ({ kind }) => kind),
      { concurrency: "unbounded" },
    ).pipe(Effect.map((kinds) => kinds.toSorted()))

  check("keeps what was claimed and how it ended, on its own clock", function* (ledger) {
    const before = yield* ledger.now
    const { runMs, blockMs, ...claimed } = yield* won({
      approver: "Approver '1'; -- é",
      upstream: "https://a.example/",
      plan: "plan",
      steps: 2,
      details: "locked",
      blockMs: 2 ** 32,
    })
    yield* ledger.settle(claimed.id, { state: "succeeded", status: 204, requestId: "r-1" })
    const entry = yield* ledger.find(claimed.id)
    const claimedAt = entry?.claimedAt ?? NaN
    expect(claimedAt).toBeGreaterThanOrEqual(before)
    expect(claimedAt).toBeLessThanOrEqual(yield* ledger.now)
    expect(entry).toEqual({
      ...claimed,
      state: "succeeded",
      status: 204,
      requestId: "r-1",
      claimedAt,
      deadline: claimedAt + runMs,
      blocksUntil: claimedAt + runMs + blockMs,
    })
    expect(yield* ledger.find("absent")).toBeUndefined()
  })

  check("of racing accepts and declines of one challenge, one wins", function* () {
    for (let round = 0; round < 5; round++) {
      const claim = claimOf()
      const kinds = yield* race((index) => ({
        ...claim,
        state: (index + round) % 2 ? "declined" : "dispatched",
      }))
      expect(kinds).toEqual([...Array(15).fill("used"), "won"])
    }
  })

  check("of racing challenges for one intent, one wins, also when all lift a block", function* () {
    const oneWinner = [...Array(15).fill("blocked"), "won"]
    for (let round = 0; round < 3; round++) {
      const fresh = randomUUID()
      expect(yield* race(() => claimOf({ intent: fresh }))).toEqual(oneWinner)
      const lost = yield* won({ runMs: 0 })
      expect(yield* race(() => claimOf({ intent: lost.intent, lifts: lost.id }))).toEqual(oneWinner)
      const lapsed = yield* won({ runMs: 0, blockMs: 0 })
      expect(yield* race(() => claimOf({ intent: lapsed.intent }))).toEqual(oneWinner)
    }
  })

  check("answers used before expired, and expired before blocked", function* (ledger) {
    const first = yield* won()
    const expiresAt = yield* ledger.now
    expect(yield* ledger.claim({ ...first, expiresAt })).toMatchObject({
      kind: "used",
      entry: { id: first.id },
    })
    const late = claimOf({ intent: first.intent, expiresAt })
    expect(yield* ledger.claim(late)).toEqual({ kind: "expired" })
    expect(yield* ledger.find(late.id)).toBeUndefined()
  })

  check("refuses a step whose intent has succeeded since it was shown", function* (ledger) {
    const first = yield* won({ knownSuccess: null })
    const { intent } = first
    yield* ledger.settle(first.id, { state: "succeeded" })
    expect(yield* ledger.claim(claimOf({ intent, knownSuccess: null }))).toMatchObject({
      kind: "repeated",
      entry: { id: first.id },
    })
    const second = yield* won({ intent, knownSuccess: first.id })
    yield* ledger.settle(second.id, { state: "succeeded" })
    expect((yield* ledger.claim(claimOf({ intent, knownSuccess: first.id }))).kind).toBe("repeated")
    yield* won({ intent, level: undefined, expiresAt: undefined })
  })

  check("a plan is renewed only while it runs, is in time and was not asked to stop", function* (ledger) {
    const [running, late, ended] = [yield* won({ runMs: 60_000 }), yield* won({ runMs: 0 }), yield* won()]
    yield* ledger.settle(ended.id, { state: "failed" }, "why")
    expect(yield* Effect.forEach([running, late, ended], ({ id }) => ledger.renew(id, HOUR))).toEqual([
      true,
      false,
      false,
    ])
    expect((yield* ledger.find(running.id))?.deadline).toBeGreaterThan((yield* ledger.now) + HOUR / 2)
    expect((yield* ledger.find(ended.id))?.details).toBe("why")
    yield* ledger.stop(running.id)
    expect(yield* ledger.renew(running.id, HOUR)).toBe(false)
  })

  check("keeps a record until it expires, is replaced or is removed", function* ({ records }) {
    const [id, old, owner] = [randomUUID(), randomUUID(), randomUUID()]
    yield* records.put({ id: old, owner, content: "old", expiresAt: Date.now() - 1000 })
    for (const content of ["first", "second"])
      yield* records.put({ id, owner, content, expiresAt: Date.now() + HOUR })
    expect([yield* records.content(id), yield* records.content(old), yield* records.count(owner)]).toEqual([
      "second",
      undefined,
      1,
    ])
    yield* records.remove(id)
    expect(yield* records.content(id)).toBeUndefined()
  })

  check("treats a record of megabytes as any other", function* ({ records }) {
    const [id, owner, expiresAt] = [randomUUID(), randomUUID(), Date.now() + HOUR]
    const [first = "", second = ""] = [1, 2].map(() => randomBytes(800_000).toString("base64url"))
    yield* records.putFor({ id, owner, content: first }, HOUR)
    const [during] = yield* Effect.all(
      [records.content(id), records.put({ id, owner, content: second, expiresAt })],
      { concurrency: 2 },
    )
    expect(during === first || during === second).toBe(true)
    const listed = yield* records.list(owner, 9)
    expect([listed.map(({ content }) => content === second), yield* records.count(owner)]).toEqual([
      [true],
      1,
    ])
    const short = { id, owner, content: "short", expiresAt }
    expect([yield* records.swap(short, first), yield* records.swap(short, second)]).toEqual([false, true])
    expect(yield* records.content(id)).toBe("short")
  })

  check("keeps a record for a time, on its own clock", function* (ledger) {
    const [id, owner, before] = [randomUUID(), randomUUID(), yield* ledger.now]
    yield* ledger.records.putFor({ id, owner, content: "kept" }, 2 ** 32)
    const [kept] = yield* ledger.records.list(owner, 1)
    expect(kept).toMatchObject({ id, content: "kept" })
    expect(kept?.expiresAt).toBeGreaterThanOrEqual(before + 2 ** 32)
    expect(kept?.expiresAt).toBeLessThanOrEqual((yield* ledger.now) + 2 ** 32)
  })

  check("gives the past of a former intent only to an intent that has none", function* (ledger) {
    const [former, own] = [yield* won(), yield* won()]
    expect((yield* ledger.history(randomUUID(), former.intent)).blocker?.id).toBe(former.id)
    expect((yield* ledger.history(own.intent, former.intent)).blocker?.id).toBe(own.id)
  })

  check("lists an owner's live records, the last to expire first", function* ({ records }) {
    const [owner, now] = [randomUUID(), Date.now()]
    for (const hours of [2, -1, 1, 3])
      yield* records.put({ id: randomUUID(), owner, content: `${hours}`, expiresAt: now + hours * HOUR })
    yield* records.put({ id: randomUUID(), owner: randomUUID(), content: "other", expiresAt: now + HOUR })
    const first = yield* records.list(owner, 2)
    expect(first).toMatchObject([{ content: "3", expiresAt: now + 3 * HOUR }, { content: "2" }])
    expect(yield* records.list(owner, 2, first[1]?.expiresAt)).toMatchObject([{ content: "1" }])
  })

  check("lists entries by id", function* (ledger) {
    const [one, , three] = [yield* won(), yield* won(), yield* won()]
    const found = yield* ledger.list({ ids: [one.id, three.id, randomUUID()], limit: 9 })
    expect(found.map(({ id }) => id)).toEqual([three.id, one.id])
  })

  check(
    "of racing swaps of a record one wins, and an expired record counts as none",
    function* ({ records }) {
      const [id, expiresAt] = [randomUUID(), Date.now() + HOUR]
      yield* records.put({ id, content: "old", expiresAt: Date.now() - 1000 })
      const race = (contents: Array<string>, expected: string | undefined) =>
        Effect.filter(contents, (content) => records.swap({ id, content, expiresAt }, expected), {
          concurrency: "unbounded",
        })
      expect(yield* race(["a"], "old")).toEqual([])
      const first = yield* race(["a", "b", "c"], undefined)
      expect([yield* records.content(id)]).toEqual(first)
      const second = yield* race(["d", "e", "f"], first[0])
      expect([yield* records.content(id)]).toEqual(second)
    },
  )

  check("a decline neither heeds, sets nor lifts a block", function* (ledger) {
    const { intent } = yield* won({ state: "declined" })
    const lost = yield* won({ intent, runMs: 0 })
    yield* won({ intent, state: "declined", lifts: lost.id })
    expect(yield* ledger.claim(claimOf({ intent }))).toMatchObject({
      kind: "blocked",
      entry: { id: lost.id },
    })
  })

  check("only an unknown outcome keeps the intent blocked", function* (ledger) {
    for (const state of ["succeeded", "failed", "unknown"] as const) {
      const { id, intent } = yield* won()
      yield* ledger.settle(id, { state })
      expect((yield* ledger.claim(claimOf({ intent }))).kind).toBe(state === "unknown" ? "blocked" : "won")
    }
  })

  check("a lift needs the very entry, unknown, and a claim that wins", function* (ledger) {
    const { id, intent } = yield* won()
    expect((yield* ledger.claim(claimOf({ intent, lifts: id }))).kind).toBe("blocked")
    yield* ledger.settle(id, { state: "unknown" })
    expect((yield* ledger.claim(claimOf({ intent, lifts: id, expiresAt: 0 }))).kind).toBe("expired")
    expect((yield* ledger.claim(claimOf({ intent, lifts: "another" }))).kind).toBe("blocked")
    const second = yield* won({ intent, lifts: id })
    yield* ledger.settle(second.id, { state: "failed" })
    expect((yield* ledger.find(id))?.state).toBe("unknown")
    yield* won({ intent })
  })

  check("an entry past its deadline reads as unknown, and can still be settled once", function* (ledger) {
    const { id } = yield* won({ runMs: 0 })
    expect((yield* ledger.find(id))?.state).toBe("unknown")
    yield* ledger.settle(id, { state: "succeeded" })
    yield* ledger.settle(id, { state: "failed" })
    expect((yield* ledger.find(id))?.state).toBe("succeeded")
  })

  check("a late outcome of a lifted entry leaves its successor's block", function* (ledger) {
    for (const state of ["failed", "unknown"] as const) {
      const { id, intent } = yield* won({ runMs: 0 })
      const next = yield* won({ intent, lifts: id })
      yield* ledger.settle(id, { state })
      expect(yield* ledger.claim(claimOf({ intent }))).toMatchObject({ entry: { id: next.id } })
    }
  })

  check("an operator resolves only what reads as unknown", function* (ledger) {
    const [running, lost] = [yield* won(), yield* won({ runMs: 0 })]
    const unknown = yield* ledger.unknownCount
    expect(yield* ledger.resolve(running.id, "failed", "operator")).toBeUndefined()
    expect(yield* ledger.resolve(lost.id, "failed", "operator")).toMatchObject({
      id: lost.id,
      state: "failed",
      resolvedBy: "operator",
      resolvedAt: expect.any(Number),
    })
    expect(yield* ledger.resolve(lost.id, "succeeded", "operator")).toBeUndefined()
    expect(yield* ledger.unknownCount).toBe(unknown - 1)
    yield* won({ intent: lost.intent })
  })

  check("history gives the latest unsettled and the latest succeeded entry", function* (ledger) {
    const intent = randomUUID()
    expect(yield* ledger.history(intent)).toEqual({ now: expect.any(Number) })
    const ids: Array<string> = []
    for (const state of ["unknown", "succeeded", "unknown", "succeeded", "failed"] as const) {
      const { id } = yield* won({ intent, runMs: 0, blockMs: 0 })
      yield* ledger.settle(id, { state })
      ids.push(id)
    }
    expect(yield* ledger.history(intent)).toMatchObject({
      unsettled: { id: ids[2] },
      succeeded: { id: ids[3] },
    })
  })

  check("lists the newest first, by each filter", function* (ledger) {
    const owner = randomUUID()
    const lost = yield* won({ owner, runMs: 0, tool: "a" })
    const running = yield* won({ owner, upstream: "https://a.example/", plan: lost.id, caller: "Caller 2" })
    const declined = yield* won({ owner, upstream: "https://b.example/", state: "declined" })
    const at = (yield* ledger.find(lost.id))?.claimedAt
    for (const [filter, expected] of [
      [{}, [declined, running, lost]],
      [{ limit: 1 }, [declined]],
      [{ state: "unknown" }, [lost]],
      [{ state: "dispatched" }, [running]],
      [{ state: "declined" }, [declined]],
      [{ tool: "a" }, [lost]],
      [{ caller: "Caller 2" }, [running]],
      [{ since: at }, [declined, running, lost]],
      [{ until: at }, []],
      [{ upstreams: ["https://a.example/"] }, [running, lost]],
      [{ upstreams: ["https://b.example/", "https://a.example/"] }, [declined, running, lost]],
      [{ upstreams: [] }, [lost]],
      [{ plan: lost.id }, [running]],
      [{ plan: null }, [declined, lost]],
      [{ after: declined.id }, [running, lost]],
      [{ after: "absent" }, []],
    ] as const) {
      const entries = yield* ledger.list({ owners: [owner, "another"], limit: 10, ...filter })
      expect(entries.map(({ id }) => id)).toEqual(expected.map(({ id }) => id))
    }
    expect(yield* ledger.list({ limit: 1 })).toMatchObject([{ id: declined.id }])
  })
}
