import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { identity } from "effect/Function"
import * as Semaphore from "effect/Semaphore"

/** How long work may hold the thread before other calls get it. */
export const SLICE_MS = 4

/** A call needs the thread several times. After a long hold the pause is long enough for all of them. */
export function afterPause(heldMs: number, next: () => void): void {
  if (heldMs < 3 * SLICE_MS) setImmediate(next)
  else setTimeout(next, heldMs / 3)
}

/** Work that has begun holds memory while it waits for its turn. */
const MOST_BEGUN = 8

interface ShareOptions {
  /** Whether the caller has no other call in flight. */
  readonly isAlone?: (() => boolean) | undefined
  readonly onHeld?: ((ms: number) => void) | undefined
}

/**
 * One caller's share of the thread. Each call may hold it for a moment, and a hundred at once would hold it for long.
 * So after each slice's worth all of the caller's calls rest, and no other caller waits in line behind them.
 */
export class Share {
  readonly #waiting = new Set<() => void>()
  readonly #begun = Semaphore.makeUnsafe(MOST_BEGUN)
  readonly #options: ShareOptions
  #isResting = false
  /** Since the last rest, and in all. */
  #heldMs = 0
  #countedMs = 0

  constructor(options: ShareOptions = {}) {
    this.#options = options
  }

  /** Runs a call. What counts is its work until it first waits, and the start of each `inShare` in it. */
  run<A, E>(call: Effect.Effect<A, E>): Effect.Effect<A, E> {
    const own = Effect.provideService(call, CurrentShare, this)
    return this.#spend(Effect.forkChild(own, { startImmediately: true }), Fiber.join)
  }

  /** As `run`, in a new fiber. A caller's only call is just timed, which spares a plain read a twentieth of its cost. */
  start<A, E>(
    call: Effect.Effect<A, E>,
    fork: (call: Effect.Effect<A, E>) => Fiber.Fiber<A, E>,
  ): Fiber.Fiber<A, E> {
    if (this.#isResting || !this.#options.isAlone?.()) return fork(this.run(call))
    const began = this.#clock()
    const fiber = fork(call)
    this.#countSince(began)
    return fiber
  }

  /** Makes an effect that does the rest of some long work, and runs it. */
  work<A, E>(begin: () => Effect.Effect<A, E>): Effect.Effect<A, E> {
    return this.#begun.withPermit(this.#spend(Effect.sync(begin), identity))
  }

  /** Once the caller has rested, runs `begin`, which must not wait, and counts its time. */
  #spend<B, A, E>(begin: Effect.Effect<B>, finish: (begun: B) => Effect.Effect<A, E>): Effect.Effect<A, E> {
    return Effect.suspend(() => {
      if (this.#isResting) return Effect.andThen(this.#woken, this.#spend(begin, finish))
      const began = this.#clock()
      return Effect.flatMap(begin, (begun) => {
        this.#countSince(began)
        return finish(begun)
      })
    })
  }

  /** For work that goes on in promises, and so cannot be timed. The rest of this turn of the event loop counts. */
  readonly takeTurn: Effect.Effect<void> = Effect.suspend(() => {
    if (this.#isResting) return Effect.andThen(this.#woken, this.takeTurn)
    this.#isResting = true
    const began = performance.now()
    setImmediate(() => {
      this.#heldMs += performance.now() - began
      this.#rest()
    })
    return Effect.void
  })

  /** It skips what has been counted, so that work within other work counts once. */
  #clock(): number {
    return performance.now() - this.#countedMs
  }

  #countSince(began: number): void {
    const ms = this.#clock() - began
    this.#countedMs += ms
    this.#options.onHeld?.(ms)
    this.#heldMs += ms
    if (this.#heldMs >= SLICE_MS && !this.#isResting) this.#rest()
  }

  #rest(): void {
    this.#isResting = true
    afterPause(this.#heldMs, () => (this.#heldMs >= SLICE_MS ? this.#rest() : this.#wake()))
    this.#heldMs = 0
  }

  readonly #woken = Effect.callback<void>((resume) => {
    const goOn = () => resume(Effect.void)
    this.#waiting.add(goOn)
    return Effect.sync(() => this.#waiting.delete(goOn))
  })

  /** Unlike a latch, it wakes one call at a time, and counts all that each does before it waits again. */
  #wake(): void {
    this.#isResting = false
    for (const goOn of this.#waiting) {
      if (this.#isResting) return
      this.#waiting.delete(goOn)
      const began = this.#clock()
      goOn()
      this.#countSince(began)
    }
  }
}

const CurrentShare = Context.Reference<Share | undefined>("countersign/CurrentShare", {
  defaultValue: () => undefined,
})

/** Makes the effect within the caller's share of the thread, if it has one. */
export const inShare = <A, E>(begin: () => Effect.Effect<A, E>): Effect.Effect<A, E> =>
  Effect.withFiber((fiber) => fiber.getRef(CurrentShare)?.work(begin) ?? begin())
