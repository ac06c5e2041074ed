import { Share } from "@countersign/core"
import type * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { LRUCache } from "lru-cache"
import { Allowance } from "./Allowance.ts"
import type { KeyStanding } from "./auth/Standing.ts"
import { defaultLimits, type Limits } from "./Limits.ts"
import { type Refusal, unavailable } from "./Refusal.ts"

/** Made-up credentials push quiet callers out, who lose nothing by it: they come back with a full allowance. */
const REMEMBERED_CALLERS = 20_000
/** The SDK's limit. */
const MAX_BATCH = 100

interface Load {
  calls: number
  bytes: number
}

interface Use extends Load {
  /** What the bodies have become once they are parsed and encoded. It has the same limits as their bytes. */
  memory: number
}

/** The limits of one caller, or those that a group of keys share. */
interface Account extends Use {
  readonly most: Load
  readonly rate: Allowance
  readonly thread: Share
  readonly tooMuch: Refusal
  readonly tooFast: string
}

interface CallerAccount extends Account {
  /** The writes that it took from a shared allowance, which gets them back if the key turns out to be real. */
  owes?: { readonly allowance: Allowance; readonly writes: number } | undefined
}

interface SharedAccount extends Account {
  /** Each may leave a row in the ledger. */
  readonly writes: Allowance
}

/** One request's share of the server, from before it is authenticated until it ends. */
export interface Ticket {
  /** Puts the request on a caller's account, and on the shared one too if the API has not accepted the key. */
  assign(key: string, standing?: () => KeyStanding): Refusal | undefined
  /** All the messages of its body, of which one is counted already. */
  addMessages(messages: number): Refusal | undefined
  /** These three count only against a shared account. */
  addSize(bytes: number): Refusal | undefined
  addWrites(writes: number): Refusal | undefined
  readonly addBusyTime: (ms: number) => void
  /** The bytes count even when they are refused: an answer is never dropped, but holds later requests back. */
  readonly addBytes: (bytes: number) => Refusal | undefined
  /** For what its body has become in memory. Only other requests can leave no room, so a retry can succeed. */
  addMemory(bytes: number): Refusal | undefined
  /** The share of the thread in which its calls run. */
  share(): Share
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
const UNPROVEN =
  "Keys that the API has not accepted yet share a small allowance, and it is used up. A read that succeeds lifts this for its key."
/** A body of this size counts as one more call against a shared account, and so does a millisecond of work. */
const BYTES_PER_CALL = 16 * 1024

/** Waiting would not help, so its status is one that carries no `Retry-After`. */
const neverFits = (most: number, of: string): Refusal => ({
  status: 413,
  message: `A batch may hold at most ${Math.floor(most)} ${of}. Send fewer in each request.`,
})

function callerAccount(limits: Limits): CallerAccount {
  const account: CallerAccount = {
    calls: 0,
    bytes: 0,
    memory: 0,
    most: { calls: limits.callsInFlightPerCaller, bytes: limits.bytesInFlightPerCaller },
    rate: new Allowance(limits.callsPerSecond, limits.burst),
    thread: new Share({ isAlone: () => account.calls === 1 }),
    tooMuch: TOO_MUCH,
    tooFast: `This caller is over the limit of ${limits.callsPerSecond} calls a second.`,
  }
  return account
}

/** `part` is how much it has of the server's limits on what is in flight. */
function sharedAccount(limits: Limits, part: number, writes: number): SharedAccount {
  const perSecond = Math.max(limits.callsPerSecond, defaultLimits.callsPerSecond) / 10
  const rate = new Allowance(perSecond, 10 * perSecond)
  return {
    calls: 0,
    bytes: 0,
    memory: 0,
    most: {
      calls: Math.ceil(limits.callsInFlight * part),
      bytes: Math.max(limits.bytesInFlight * part, limits.bodyBytes),
    },
    rate,
    thread: new Share({ onHeld: (ms) => rate.add(-ms) }),
    writes: new Allowance(writes / 1000, writes),
    tooMuch: { status: 429, message: UNPROVEN },
    tooFast: UNPROVEN,
  }
}

function spend(allowance: Allowance, amount: number, message: string): Refusal | undefined {
  const retryAfterSeconds = allowance.spend(amount)
  return retryAfterSeconds > 0 ? { status: 429, message, retryAfterSeconds } : undefined
}

const isOver = (load: Load, most: Load): boolean => load.calls > most.calls || load.bytes > most.bytes

export function makeTraffic(limits: Limits): Traffic {
  const total: Use = { calls: 0, bytes: 0, memory: 0 }
  const capacity: Load = { calls: limits.callsInFlight, bytes: limits.bytesInFlight }
  const accounts = new LRUCache<string, CallerAccount>({ max: REMEMBERED_CALLERS })
  // Rejected keys have their own, so that they do not keep a new caller from its first call.
  const groups: Partial<Record<KeyStanding, SharedAccount>> = {
    untried: sharedAccount(limits, 1 / 4, 100),
    rejected: sharedAccount(limits, 1 / 32, 10),
  }
  const largestBatch = Math.min(MAX_BATCH, limits.callsInFlight, limits.callsInFlightPerCaller, limits.burst)
  const idle = Latch.makeUnsafe(true)

  function accountOf(key: string): CallerAccount {
    let account = accounts.get(key)
    if (!account) accounts.set(key, (account = callerAccount(limits)))
    return account
  }

  function enter(): Ticket | undefined {
    if (total.calls >= capacity.calls || total.bytes > capacity.bytes) return undefined
    const held: Use = { calls: 0, bytes: 0, memory: 0 }
    const loads: Array<Use> = [held, total]
    let own: CallerAccount | undefined
    let shared: SharedAccount | undefined
    let standingNow: (() => KeyStanding) | undefined
    let released = false

    function add(calls: number, bytes: number, memory = 0): Refusal | undefined {
      if (released) return undefined
      for (const load of loads) {
        load.calls += calls
        load.bytes += bytes
        load.memory += memory
      }
      if (own && isOver(own, own.most)) return own.tooMuch
      if (shared && isOver(shared, shared.most)) return shared.tooMuch
      return isOver(total, capacity) ? BUSY : undefined
    }

    const spendOwn = (calls: number) => own && spend(own.rate, calls, own.tooFast)
    const spendShared = (calls: number) =>
      shared && spend(shared.rate, Math.min(calls, shared.rate.most / 2), shared.tooFast)

    add(1, 0)
    idle.closeUnsafe()
    return {
      assign(key, standing) {
        add(-1, 0)
        standingNow = standing
        loads.push((own = accountOf(key)))
        shared = standing && groups[standing()]
        if (shared) loads.push(shared)
        return add(1, 0) ?? spendOwn(1) ?? spendShared(1)
      },
      addMessages(messages) {
        const others = messages - 1
        if (others === 0) return undefined
        if (messages > largestBatch) return neverFits(largestBatch, "messages")
        if (shared && messages > shared.most.calls)
          return neverFits(shared.most.calls, "messages until the API accepts its key")
        const refusal = add(others, 0) ?? spendOwn(others) ?? spendShared(others)
        // A refused batch runs nothing, so it must not fill the server while its refusal is on the way.
        if (refusal) add(-others, 0)
        return refusal
      },
      addSize: (bytes) => spendShared(bytes / BYTES_PER_CALL),
      addWrites(writes) {
        if (!own || !shared || writes === 0) return undefined
        const allowance = shared.writes
        if (writes > allowance.most) return neverFits(allowance.most, "writes until the API accepts its key")
        const refusal = spend(allowance, writes, UNPROVEN)
        if (!refusal)
          own.owes = { allowance, writes: writes + (own.owes?.allowance === allowance ? own.owes.writes : 0) }
        return refusal
      },
      addBusyTime: (ms) => shared?.rate.add(-ms),
      addBytes: (bytes) => add(0, bytes),
      addMemory(bytes) {
        if (released) return undefined
        const full = [own, shared].find(
          (account) => account && account.memory - held.memory > account.most.bytes,
        )
        if (full) return full.tooMuch
        if (total.memory > held.memory && total.memory + bytes > capacity.bytes) return BUSY
        add(0, 0, bytes)
        return undefined
      },
      share: () => (shared ?? own)?.thread ?? new Share(),
      release() {
        add(-held.calls, -held.bytes, -held.memory)
        released = true
        if (own?.owes && standingNow?.() === "accepted") {
          own.owes.allowance.add(own.owes.writes)
          own.owes = undefined
        }
        if (total.calls === 0) idle.openUnsafe()
      },
    }
  }

  return { enter, idle: idle.await }
}
