import { refundOf } from "./CountingApi.ts"
import { type Order, ordersOf } from "./orders.ts"
import {
  type CallOn,
  isInconclusive,
  type LedgerKind,
  type Report,
  sideBySide,
  stage,
  until,
} from "./Stage.ts"
import type { Result } from "./StdioProcess.ts"

const CLIENTS = 12

const tokenIn = (result: Result | undefined) => result?.structuredContent?.confirmation_token

/** An impatient client: it races its confirmation, and repeats it until every racer has answered. */
async function place({ id, cents, issuer, ...order }: Order, call: CallOn): Promise<void> {
  const refund = (replica: number, amount: number, token?: string) =>
    call(replica, "refund", refundOf(id, amount, token))
  const token = tokenIn(
    await until(
      () => refund(issuer, cents),
      (one) => Boolean(tokenIn(one)),
    ),
  )
  const race = () =>
    Promise.all([
      ...(order.tampered ? [refund(issuer, cents + 1, token)] : []),
      ...(order.confirmed ? order.racers.map((racer) => refund(racer, cents, token)) : []),
    ])
  await until(race, (results) => !results.some(isInconclusive))
}

/** Each write is confirmed by itself. */
export function faultRun(ledger: LedgerKind, seed: number, confirmations: number): Promise<Report> {
  const orders = ordersOf(seed, confirmations)
  return stage(ledger, {
    orders,
    felt: ["invalid_confirmation"],
    act: (call) => sideBySide(orders, CLIENTS, (order) => place(order, call)),
  })
}
