import type { Entry } from "@countersign/core"
import type { Arrival } from "./CountingApi.ts"
import type { Fault, Order } from "./orders.ts"

export const orderIdOf = ({ url }: Arrival): number => Number(/^\/orders\/(\d+)\/refund$/.exec(url)?.[1])

export const entryIdOf = ({ headers }: Arrival): string =>
  String(headers["idempotency-key"]).replaceAll("-", "")

const hidesOutcome = (fault: Fault | undefined): boolean => fault !== undefined && fault !== "database"

/** Every way in which what the API received breaks the promise. */
export function violationsOf(
  all: ReadonlyArray<Order>,
  arrivals: ReadonlyArray<Arrival>,
  entries: ReadonlyArray<Entry>,
): Array<string> {
  const orders = new Map(all.map((order) => [order.id, order]))
  const rows = new Map(entries.map((entry) => [entry.id, entry]))
  const arrived = new Set<number>()
  const rowOf = (arrival: Arrival) => rows.get(entryIdOf(arrival))

  function problemWith(arrival: Arrival): string | undefined {
    const [order, state] = [orders.get(orderIdOf(arrival)), rowOf(arrival)?.state]
    if (!order?.confirmed) return "arrived unconfirmed"
    if (arrived.has(order.id)) return "arrived twice"
    arrived.add(order.id)
    // A process that is killed between the headers and the body leaves the body out.
    if (arrival.method !== "POST" || ![JSON.stringify({ cents: order.cents }), ""].includes(arrival.body))
      return "arrived altered"
    if (!state || ["failed", "declined", "not_sent"].includes(state))
      return `has the row ${state ?? "missing"}`
    return hidesOutcome(order.fault) && state === "succeeded" ? `succeeded despite ${order.fault}` : undefined
  }

  const backed = new Set(arrivals.map(rowOf))
  return [
    ...arrivals.flatMap((arrival) => {
      const problem = problemWith(arrival)
      return problem ? [`${arrival.url} ${problem}`] : []
    }),
    ...entries
      .filter((entry) => entry.state === "succeeded" && !backed.has(entry))
      .map(({ id }) => `${id} succeeded, and nothing arrived`),
  ]
}
