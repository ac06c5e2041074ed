import { Effect } from "effect"
import { describe, expect, test } from "vitest"
import { layerMemoryLedger, Ledger } from "../src/index.ts"
import { approvalStoreContract } from "./support/approvalStoreContract.ts"
import { memoryTimeline } from "./support/harness.ts"
import { claimOf, ledgerContract } from "./support/ledgerContract.ts"
import { checkModel } from "./support/model.ts"

describe("the contract", () => {
  const ledger = Effect.runSync(Effect.provide(Ledger, layerMemoryLedger()))
  ledgerContract(() => ledger)
  approvalStoreContract(() => ledger.approvals)
})

test("when full, it forgets only settled entries whose challenge has expired", () => {
  const { ledger, advance } = memoryTimeline(3)
  const expiresAt = Effect.runSync(ledger.now) + 1000
  const claims = [
    claimOf({ expiresAt, runMs: 0 }),
    claimOf({ state: "declined" }),
    claimOf({ expiresAt, state: "declined" }),
  ]
  for (const claim of claims) Effect.runSync(ledger.claim(claim))
  expect(Effect.runSync(Effect.flip(ledger.claim(claimOf())))._tag).toBe("LedgerUnavailable")
  advance(1000)
  expect(Effect.runSync(ledger.claim(claimOf())).kind).toBe("won")
  expect(claims.map((claim) => Effect.runSync(ledger.claim(claim)).kind)).toEqual(["used", "used", "expired"])
})

test("no random history breaks the promise", async () => {
  expect(await checkModel(memoryTimeline(), 80)).toBeGreaterThan(160)
})

test("the model notices a claim that is not atomic", async () => {
  const { ledger, advance } = memoryTimeline()
  const careless: Ledger["Service"] = {
    ...ledger,
    claim: Effect.fnUntraced(function* (claim) {
      const before = yield* ledger.find(claim.id)
      yield* Effect.yieldNow
      const verdict = yield* ledger.claim(claim)
      return !before && verdict.kind === "used" ? { kind: "won" as const } : verdict
    }),
  }
  await expect(checkModel({ ledger: careless, advance }, 80)).rejects.toMatchObject({
    cause: { actual: expect.arrayContaining(["sent twice"]) },
  })
})
