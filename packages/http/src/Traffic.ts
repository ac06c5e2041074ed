import type * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { LRUCache } from "lru-cache"
import { type Refusal, unavailable } from "./Refusal.ts"

export interface Limits {
  readonly bodyBytes: number
  /** Each message of a batch counts. */
  readonly callsInFlight: number
  readonly callsInFlightPerCaller: number
  /** Request bodies, and answers that have not left yet. */
  readonly bytesInFlight: number
  readonly bytesInFlightPerCaller: number
  /** For each caller, on each replica. */
  readonly callsPerSecond: number
  /** What a caller who has been quiet may send at once. */
  readonly burst: number
}

const MIB = 1024 * 1024

export const defaultLimits: Limits = {
  bodyBytes: 4 * MIB,
  callsInFlight: 2048,
  callsInFlightPerCaller: 256,
  bytesInFlight: 256 * MIB,
  bytesInFlightPerCaller: 64 * MIB,
  callsPerSecond: 2000,
  burst: 10_000,
}

/** Made-up credentials push quiet callers out, who lose nothing by it: they come back with a full allowance. */
const REMEMBERED_CALLERS = 20_000

interface Load {
  calls: number
  bytes: number
}

interface Account extends Load {
  allowance: number
  refilledAt: number
}

/** One request's share of the server, from before it is authenticated until it ends. */
export interface Ticket {
  /** Puts the request on a caller's account. */
  assign(key: string): Refusal | undefined
  addCalls(calls: number): Refusal | undefined
  /** The bytes count even when they are refused: an answer is never dropped, but holds later requests back. */
  readonly addBytes: (bytes: number) => Refusal | undefined
  readonly release: () => void
}

export interface Traffic {
  /** Nothing when the server is full. */
  enter(): Ticket | undefined
  readonly idle: Effect.Effect<void>
}

export const BUSY: Refusal = unavailable("The server is busy. Try again shortly.")
const TOO_MUCH: Refusal = {
  status: 429,
  message: "This caller has too much in flight. Wait for some answers.",
}

export function makeTraffic(limits: Limits): Traffic {
  const total: Load = { calls: 0, bytes: 0 }
  const accounts = new LRUCache<string, Account>({ max: REMEMBERED_CALLERS })
  const idle = Latch.makeUnsafe(true)

  function accountOf(key: string): Account {
    const known = accounts.get(key)
    if (known) return known
    const account = { calls: 0, bytes: 0, allowance: limits.burst, refilledAt: performance.now() }
    accounts.set(key, account)
    return account
  }

  function spend(account: Account, calls: number): Refusal | undefined {
    const now = performance.now()
    const earned = ((now - account.refilledAt) / 1000) * limits.callsPerSecond
    account.allowance = Math.min(limits.burst, account.allowance + earned)
    account.refilledAt = now
    if (account.allowance < calls) {
      return {
        status: 429,
        message: `This caller is over the limit of ${limits.callsPerSecond} calls a second.`,
        retryAfterSeconds: (calls - account.allowance) / limits.callsPerSecond,
      }
    }
    account.allowance -= calls
    return undefined
  }

  function enter(): Ticket | undefined {
    if (total.calls >= limits.callsInFlight || total.bytes > limits.bytesInFlight) return undefined
    const held: Load = { calls: 0, bytes: 0 }
    let account: Account | undefined
    let released = false

    function add(calls: number, bytes: number): Refusal | undefined {
      if (released) return undefined
      for (const load of account ? [held, total, account] : [held, total]) {
        load.calls += calls
        load.bytes += bytes
      }
      if (
        account &&
        (account.calls > limits.callsInFlightPerCaller || account.bytes > limits.bytesInFlightPerCaller)
      )
        return TOO_MUCH
      return total.calls > limits.callsInFlight || total.bytes > limits.bytesInFlight ? BUSY : undefined
    }

    add(1, 0)
    idle.closeUnsafe()
    return {
      assign(key) {
        add(-1, 0)
        account = accountOf(key)
        return add(1, 0) ?? spend(account, 1)
      },
      addCalls(calls) {
        const refusal = add(calls, 0) ?? (account && spend(account, calls))
        // A refused batch runs nothing, so it must not fill the server while its refusal is on the way.
        if (refusal) add(-calls, 0)
        return refusal
      },
      addBytes: (bytes) => add(0, bytes),
      release() {
        add(-held.calls, -held.bytes)
        released = true
        if (total.calls === 0) idle.openUnsafe()
      },
    }
  }

  return { enter, idle: idle.await }
}
