import { randomUUID } from "node:crypto"
import { Effect } from "effect"
import { expect, test } from "vitest"
import { type ApprovalStore, PENDING_PER_OWNER, type PendingApproval } from "../../src/index.ts"

const HOUR = 3_600_000
const RACING = { concurrency: "unbounded" } as const

export const pendingOf = (parts: Partial<PendingApproval> = {}): PendingApproval => ({
  id: randomUUID(),
  owner: randomUUID(),
  expiresAt: Date.now() + HOUR,
  content: "content",
  ...parts,
})

/** What every ApprovalStore must do. */
export function approvalStoreContract(current: () => ApprovalStore): void {
  const check = (name: string, body: (store: ApprovalStore) => Effect.fn.Return<void, unknown>) =>
    test(`approvals: ${name}`, () => Effect.runPromise(Effect.gen(() => body(current()))))

  check("the first of racing decisions wins, and erases the content", function* (store) {
    const id = randomUUID()
    expect(yield* store.add(pendingOf({ id }))).toBe(true)
    expect([yield* store.content(id), (yield* store.status(id))?.decision]).toEqual(["content", undefined])
    expect((yield* store.status(id))?.msLeft).toBeGreaterThan(HOUR / 2)
    const decisions = ["a", "b", "c", "d", "e", "f"]
    const won = yield* Effect.filter(decisions, (decision) => store.decide(id, decision), RACING)
    expect([(yield* store.status(id))?.decision]).toEqual(won)
    expect(yield* store.content(id)).toBeUndefined()
  })

  check("one that has expired, was removed or never was can be neither read nor decided", function* (store) {
    const [expired, removed] = [pendingOf({ expiresAt: Date.now() - 1000 }), pendingOf()]
    yield* Effect.all([store.add(removed), store.add(expired), store.remove(removed.id)])
    for (const { id } of [expired, removed, pendingOf()]) {
      const answers = yield* Effect.all([store.status(id), store.content(id), store.decide(id, "yes")])
      expect(answers).toEqual([undefined, undefined, false])
    }
  })

  check("a caller's undecided ones are bounded, also in a race", function* (store) {
    const owner = randomUUID()
    yield* store.add(pendingOf({ owner, expiresAt: Date.now() - 1000 }))
    const many = Array.from({ length: PENDING_PER_OWNER + 5 }, () => pendingOf({ owner }))
    const kept = yield* Effect.filter(many, (one) => store.add(one), RACING)
    expect(kept).toHaveLength(PENDING_PER_OWNER)
    expect((yield* store.undecided(owner)).toSorted()).toEqual(kept.map(({ id }) => id).toSorted())
    expect(yield* store.undecided()).toEqual(expect.arrayContaining(kept.map(({ id }) => id)))
    expect(yield* store.add(pendingOf())).toBe(true)
    yield* store.decide(kept[0]?.id ?? "", "no")
    expect([yield* store.add(pendingOf({ owner })), yield* store.add(pendingOf({ owner }))]).toEqual([
      true,
      false,
    ])
  })
}
