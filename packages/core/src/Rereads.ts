import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { Scope } from "effect/Scope"
import type { Catalog, Toolset } from "./Catalog.ts"
import { type Listeners, makeListeners } from "./Listeners.ts"

const PERIOD_MS = 10_000
const MOST_IN_A_PERIOD = 3
/** A slower document is still read to its end, and the call goes on with the tools that it has. */
const LONGEST_WAIT = "5 seconds"

/** Reads the catalog again for calls that may need a newer one, but not often. */
export interface Rereads {
  /** The newest tools that can be had, for a call that did not find what it wants among these. */
  after(stale: Toolset): Effect.Effect<Toolset>
  /** A write may have added operations, so the next call that looks for one is not held back. */
  readonly noteWrite: () => void
  readonly onChange: Listeners["add"]
}

export const makeRereads = Effect.fnUntraced(function* ({
  current,
  reread,
  onChange,
}: Catalog["Service"]): Effect.fn.Return<Rereads | undefined, never, Scope> {
  if (!reread) return undefined
  const [scope, listeners] = [yield* Effect.scope, makeListeners()]
  let [periodEnd, left] = [0, 0]
  let running: Fiber.Fiber<void> | undefined

  onChange?.(listeners.tell)
  const readAndTell = Effect.gen(function* () {
    const before = yield* current
    yield* reread
    if ((yield* current) !== before) listeners.tell()
  }).pipe(Effect.ignore)

  const after = Effect.fnUntraced(function* (stale: Toolset) {
    const now = yield* Clock.currentTimeMillis
    if (now >= periodEnd) [periodEnd, left] = [now + PERIOD_MS, MOST_IN_A_PERIOD]
    if (left > 0 && (!running || running.pollUnsafe())) {
      left--
      running = yield* Effect.forkIn(readAndTell, scope)
    }
    if (running) yield* Effect.timeoutOption(Fiber.await(running), LONGEST_WAIT)
    return yield* Effect.orElseSucceed(current, () => stale)
  })

  return { after, noteWrite: () => void (periodEnd = 0), onChange: listeners.add }
})
