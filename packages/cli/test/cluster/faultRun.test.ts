import type { Entry } from "@countersign/core"
import { expect, it } from "vitest"
import { faultRun } from "../../scripts/faultRun/faultRun.ts"
import type { Order } from "../../scripts/faultRun/plan.ts"
import { violationsOf } from "../../scripts/faultRun/violations.ts"

const bin = process.env.TEST_POSTGRES_BIN ?? ""

it.skipIf(!bin)(
  "keeps the promise while processes, the database and the API fail",
  { timeout: 120_000 },
  async () => {
    expect((await faultRun(bin, 1, 300)).problems).toEqual([])
  },
)

it("sees each way of breaking the promise", () => {
  const plan = [1, 2, 3, 4, 5, 6].map(
    (id) => ({ id, cents: 5, confirmed: id !== 2, fault: id === 6 ? "503" : undefined }) as Order,
  )
  const arrival = (id: number, cents = 5) => ({
    method: "POST",
    url: `/orders/${id}/refund`,
    headers: { "idempotency-key": `c${id}` },
    body: JSON.stringify({ cents }),
  })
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
