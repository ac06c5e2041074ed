import type { Entry } from "@countersign/core"
import { expect, it } from "vitest"
import { faultRun } from "../../scripts/faultRun/faultRun.ts"
import type { Order } from "../../scripts/faultRun/orders.ts"
import { planRun, planViolationsOf } from "../../scripts/faultRun/planRun.ts"
import { violationsOf } from "../../scripts/faultRun/violations.ts"

const postgresBin = process.env.TEST_POSTGRES_BIN ?? ""

// They take a while, so they run only where PostgreSQL is set up, as in CI.
it.skipIf(!postgresBin).each([
  ["calls", "PostgreSQL", faultRun, { postgresBin }],
  ["calls", "the local ledger", faultRun, "local"],
  ["plans", "PostgreSQL", planRun, { postgresBin }],
  ["plans", "the local ledger", planRun, "local"],
] as const)(
  "keeps the promise for %s while processes, %s and the API fail",
  { timeout: 180_000 },
  async (_what, _where, run, ledger) => {
    expect((await run(ledger, 1, 300)).problems).toEqual([])
  },
)

const arrival = (id: number, cents = 5) => ({
  method: "POST",
  url: `/orders/${id}/refund`,
  headers: { "idempotency-key": `c${id}` },
  body: JSON.stringify({ cents }),
})

it("sees each way in which a plan can break it", () => {
  const orders = [1, 2].map((id) => ({ id }) as Order)
  const entries = [
    { id: "c1", state: "succeeded" },
    { id: "c2", state: "unknown" },
  ].map((row) => ({ ...row, plan: "p" }) as Entry)
  const words = [{ outcome: { id: "p", state: "failed" }, counts: { succeeded: 1 } }]
  expect(planViolationsOf(orders, words, [arrival(2), arrival(1)], entries)).toEqual([
    "p: 2 steps arrived, and 1 + 0 were counted",
    "p: out of order",
    "p: a step arrived after one that did not succeed",
  ])
})

it("sees each way of breaking the promise", () => {
  const plan = [1, 2, 3, 4, 5, 6].map(
    (id) => ({ id, cents: 5, confirmed: id !== 2, fault: id === 6 ? "503" : undefined }) as Order,
  )
  const entries = Object.entries({ c1: "succeeded", c4: "failed", c6: "succeeded", c7: "succeeded" }).map(
    ([id, state]) => ({ id, state }) as Entry,
  )
  const arrivals = [arrival(1), arrival(1), arrival(2), arrival(3, 6), arrival(4), arrival(5), arrival(6)]
  expect(violationsOf(plan, arrivals, entries)).toEqual([
    "/orders/1/refund arrived twice",
    "/orders/2/refund arrived unconfirmed",
    "/orders/3/refund arrived altered",
    "/orders/4/refund has the row failed",
    "/orders/5/refund has the row missing",
    "/orders/6/refund succeeded despite 503",
    "c7 succeeded, and nothing arrived",
  ])
})
