import type { Entry } from "@countersign/core"
import { type Arrival, refundOf } from "./CountingApi.ts"
import { type Order, ordersOf } from "./orders.ts"
import { type CallOn, type LedgerKind, type Report, sideBySide, stage, until } from "./Stage.ts"
import type { Result } from "./StdioProcess.ts"
import { entryIdOf, orderIdOf } from "./violations.ts"

const CLIENTS = 8
const MOST_STEPS = 9

type Told = NonNullable<Result["structuredContent"]>

const told = (result: Result | undefined): Told => result?.structuredContent ?? {}
const hasEnded = ({ counts, outcome }: Told) => counts !== undefined && outcome?.state !== "dispatched"

/** Races the plan's confirmation, perhaps with a stop. Gives every final word on it. */
async function apply(
  plan: string,
  { issuer, racers }: Order,
  stops: boolean,
  call: CallOn,
): Promise<Array<Told>> {
  const { confirmation_token } = told(
    await until(
      () => call(issuer, "apply_plan", { plan }),
      (result) => Boolean(told(result).confirmation_token),
    ),
  )
  const words: Array<Told> = []
  // A stop that comes before the plan has begun stops nothing, so it is sent again.
  async function stop(racer: Order["racers"][number], tries = 10): ReturnType<CallOn> {
    const result = await call(racer, "apply_plan", { plan, stop: true })
    return told(result).code === "not_found" && tries > 1 ? stop(racer, tries - 1) : result
  }
  async function race() {
    const results = await Promise.all([
      ...racers.map((racer) => call(racer, "apply_plan", { plan, confirmation_token })),
      ...(stops ? racers.map((racer) => stop(racer)) : []),
    ])
    words.push(...results.map(told).filter(hasEnded))
    return results.slice(0, racers.length)
  }
  await until(race, (results) => results.every((one) => hasEnded(told(one))))
  return words
}

/** Makes a plan of the orders by a script, and applies it and then whatever remains of it. */
async function work(job: readonly [Order, ...Array<Order>], call: CallOn, words: Array<Told>): Promise<void> {
  const [first] = job
  const code = job
    .map(({ id, cents }) => `await api.refund(${JSON.stringify(refundOf(id, cents))})`)
    .join("\n")
  let { plan } = told(
    await until(
      () => call(first.issuer, "run_script", { code }),
      (result) => Boolean(told(result).plan),
    ),
  )
  for (let stops = first.id % 3 === 0; plan; stops = false) {
    const last = await apply(plan.id, first, stops, call)
    words.push(...last)
    plan = last.findLast((word) => word.plan)?.plan
  }
}

/** Every way in which what arrived differs from what a client was told when a plan had ended. */
export function planViolationsOf(
  orders: ReadonlyArray<Order>,
  words: ReadonlyArray<Told>,
  arrivals: ReadonlyArray<Arrival>,
  entries: ReadonlyArray<Entry>,
): Array<string> {
  const rows = new Map(entries.map((entry) => [entry.id, entry]))
  const places = new Map(orders.map(({ id }, place) => [id, place]))
  const byPlan = new Map<string | undefined, Array<Arrival>>()
  for (const arrival of arrivals) {
    const plan = rows.get(entryIdOf(arrival))?.plan
    byPlan.set(plan, [...(byPlan.get(plan) ?? []), arrival])
  }
  const miscounted = words.flatMap(({ outcome, counts: { succeeded = 0, unknown = 0 } = {} }) => {
    const { length } = byPlan.get(outcome?.id) ?? []
    const isTrue = length >= succeeded && length <= succeeded + unknown
    return isTrue
      ? []
      : [`${outcome?.id}: ${length} steps arrived, and ${succeeded} + ${unknown} were counted`]
  })
  const disordered = [...byPlan].flatMap(([plan, arrived]) => {
    const sequence = arrived.map((arrival) => places.get(orderIdOf(arrival)) ?? 0)
    const wentOn = arrived.slice(0, -1).some((arrival) => rows.get(entryIdOf(arrival))?.state !== "succeeded")
    return [
      ...(sequence.some((place, at) => place < (sequence[at - 1] ?? 0)) ? [`${plan}: out of order`] : []),
      ...(wentOn ? [`${plan}: a step arrived after one that did not succeed`] : []),
    ]
  })
  return [...new Set([...miscounted, ...disordered])]
}

/** The writes go as plans of up to nine steps. */
export function planRun(ledger: LedgerKind, seed: number, steps: number): Promise<Report> {
  const orders = ordersOf(seed, steps).filter(({ confirmed }) => confirmed)
  const jobs: Array<[Order, ...Array<Order>]> = []
  for (const order of orders) {
    const last = jobs.at(-1)
    if (last && last.length < 2 + (last[0].cents % (MOST_STEPS - 1))) last.push(order)
    else jobs.push([order])
  }
  const words: Array<Told> = []
  return stage(ledger, {
    orders,
    felt: ["stopped", "outcome_succeeded"],
    act: (call) => sideBySide(jobs, CLIENTS, (job) => work(job, call, words)),
    judge: (arrivals, entries) => planViolationsOf(orders, words, arrivals, entries),
  })
}
