import { hash } from "node:crypto"

/** Each strikes when its order's write has just arrived, and so also hits whatever else is under way. */
const SHARES = { kill: 0.005, database: 0.001, reset: 0.02, hang: 0.005, 307: 0.01, 421: 0.01, 503: 0.01 }
const AT_LEAST = 3

export type Fault = `${keyof typeof SHARES}`
export const FAULTS = Object.keys(SHARES) as ReadonlyArray<Fault>
export const PROCESSES = 3

export interface Order {
  readonly id: number
  readonly cents: number
  /** An order that is not confirmed is previewed, and its token is then tried only with other arguments. */
  readonly confirmed: boolean
  /** The process that issues the challenge, and those that get the confirmation at the same moment. */
  readonly issuer: number
  readonly racers: ReadonlyArray<number>
  /** Whether the token also goes in with another amount during the race. */
  readonly tampered: boolean
  readonly fault: Fault | undefined
}

/** The seed fixes every order and fault. Timing is the machine's. */
export function ordersOf(seed: number, confirmations: number): ReadonlyArray<Order> {
  let drawn = 0
  const below = (limit: number) =>
    Number.parseInt(hash("sha256", `${seed} ${drawn++}`).slice(0, 12), 16) % limit
  const faults = FAULTS.flatMap((fault) =>
    Array.from({ length: Math.max(AT_LEAST, Math.round(SHARES[fault] * confirmations)) }, () => fault),
  )
  return Array.from({ length: Math.ceil(confirmations * 1.05) }, (_, id) => {
    const [confirmed, first] = [id < confirmations, below(PROCESSES)]
    return {
      id,
      confirmed,
      cents: 1 + below(100_000),
      issuer: below(PROCESSES),
      racers: Array.from({ length: 2 + below(2) }, (__, step) => (first + step) % PROCESSES),
      tampered: !confirmed || below(10) === 0,
      fault: faults[id],
      position: below(2 ** 32),
    }
  }).toSorted((a, b) => a.position - b.position)
}
