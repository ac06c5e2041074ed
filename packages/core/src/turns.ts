import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"
import { afterPause, inShare, SLICE_MS } from "./Share.ts"

/** Long work that can pause at each `yield`. Between two of them it takes a few milliseconds at most. */
export type Steps<A> = Generator<void, A>

/** An input of this many bytes may take a millisecond or more. */
export const SIZABLE = 32 * 1024

// One of each for the process, since all of its servers share one thread and one heap.
const lane = Semaphore.makeUnsafe(1)
const turnstile = Semaphore.makeUnsafe(1)

/** Runs heavy work after the heavy work that came before it, so that only one piece of it grows the heap at a time. */
export const inTurn = <A, E>(work: Effect.Effect<A, E>): Effect.Effect<A, E> => lane.withPermit(work)

/** Effect's own `yieldNow` may resume before the sockets are read. */
export const letOthersRun: Effect.Effect<void> = Effect.callback<void>(
  (resume) => void setImmediate(resume, Effect.void),
)

/** Sizable inputs that arrive together begin their work one by one, so that other calls are served between them. */
export const paced = <A, E>(bytes: number, work: Effect.Effect<A, E>): Effect.Effect<A, E> =>
  bytes < SIZABLE ? work : Effect.andThen(turnstile.withPermit(letOthersRun), work)

const pauseAfter = (heldMs: number): Effect.Effect<void> =>
  Effect.callback<void>((resume) => afterPause(heldMs, () => resume(Effect.void)))

function slice<A>(steps: Steps<A>): IteratorResult<void, A> {
  const end = performance.now() + SLICE_MS
  let step = steps.next()
  while (!step.done && performance.now() < end) step = steps.next()
  return step
}

/** Runs work that has its turn already, and pauses before each slice. `heldMs` is how long it has just run. */
export function withPauses<A>(steps: Steps<A>, heldMs = 0): Effect.Effect<A> {
  return Effect.flatMap(turnstile.withPermit(pauseAfter(heldMs)), () => goOn(steps))
}

/** How long sliced work has held the thread since the sockets were last read. */
let heldInThisTurnMs = 0

function goOn<A>(steps: Steps<A>): Effect.Effect<A> {
  if (heldInThisTurnMs === 0) setImmediate(() => (heldInThisTurnMs = 0))
  const began = performance.now()
  const step = slice(steps)
  heldInThisTurnMs += performance.now() - began
  return step.done ? Effect.succeed(step.value) : withPauses(steps, heldInThisTurnMs)
}

/** As `inSlices`, but the work begins now, so what it gives is to be run once. */
export function beginInSlices<A>(steps: Steps<A>): Effect.Effect<A> {
  const began = performance.now()
  let step = slice(steps)
  // Short work that the system has held up gets a second slice, or it would wait for all the long work.
  if (!step.done) step = slice(steps)
  return step.done ? Effect.succeed(step.value) : inTurn(withPauses(steps, performance.now() - began))
}

/** Runs short work at once. Longer work waits for its turn, and pauses often so that other calls are served. */
export const inSlices = <A>(start: () => Steps<A>): Effect.Effect<A> => inShare(() => beginInSlices(start()))

/**
 * As `inSlices`, for work of a limited size. It needs no turn, so it runs between the slices of heavy work. Many short
 * pieces in a row, such as those of a plan, pause as one long one does.
 */
export const inRotation = <A>(start: () => Steps<A>): Effect.Effect<A> =>
  Effect.suspend(() => (heldInThisTurnMs < SLICE_MS ? goOn(start()) : withPauses(start(), heldInThisTurnMs)))

export function* mapInSteps<A, B>(items: Iterable<A>, change: (item: A) => B): Steps<Array<B>> {
  const changed: Array<B> = []
  for (const item of items) {
    changed.push(change(item))
    yield
  }
  return changed
}

export function* filterInSteps<A>(items: Iterable<A>, keeps: (item: A) => boolean): Steps<Array<A>> {
  const kept: Array<A> = []
  for (const item of items) {
    if (keeps(item)) kept.push(item)
    yield
  }
  return kept
}

export function* someInSteps<A>(items: Iterable<A>, holds: (item: A) => boolean): Steps<boolean> {
  for (const item of items) {
    if (holds(item)) return true
    yield
  }
  return false
}

/** Keeps what the steps give for a key. Run ahead in slices, they can later be run `atOnce` for nothing. */
export function keptSteps<K extends object, A>(work: (key: K) => Steps<A>): (key: K) => Steps<A> {
  const kept = new WeakMap<K, A>()
  return function* (key) {
    const value = kept.get(key) ?? (yield* work(key))
    kept.set(key, value)
    return value
  }
}

/** Runs the work without a pause. */
export function atOnce<A>(steps: Steps<A>): A {
  for (;;) {
    const step = steps.next()
    if (step.done) return step.value
  }
}
