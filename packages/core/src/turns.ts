import * as Effect from "effect/Effect"
import * as Semaphore from "effect/Semaphore"

/** Long work that can pause at each `yield`. Between two of them it takes a few milliseconds at most. */
export type Steps<A> = Generator<void, A>

/** How long work may hold the thread before other calls get it. */
const SLICE_MS = 8

// One for the process, since all of its servers share one thread and one heap.
const lane = Semaphore.makeUnsafe(1)

/** Runs heavy work after the heavy work that came before it, so that only one piece of it grows the heap at a time. */
export const inTurn = <A, E>(work: Effect.Effect<A, E>): Effect.Effect<A, E> => lane.withPermit(work)

/** Effect's own `yieldNow` may resume before the sockets are read. */
export const letOthersRun: Effect.Effect<void> = Effect.callback<void>(
  (resume) => void setImmediate(resume, Effect.void),
)

function slice<A>(steps: Steps<A>): IteratorResult<void, A> {
  const end = performance.now() + SLICE_MS
  let step = steps.next()
  while (!step.done && performance.now() < end) step = steps.next()
  return step
}

/** Runs short work at once. Longer work waits for its turn, and pauses often so that other calls are served. */
export function inSlices<A>(start: () => Steps<A>): Effect.Effect<A> {
  return Effect.suspend(() => {
    const steps = start()
    const first = slice(steps)
    if (first.done) return Effect.succeed(first.value)
    const rest: Effect.Effect<A> = Effect.flatMap(letOthersRun, () => {
      const step = slice(steps)
      return step.done ? Effect.succeed(step.value) : rest
    })
    return inTurn(rest)
  })
}

/** Runs the work without a pause. */
export function atOnce<A>(steps: Steps<A>): A {
  for (;;) {
    const step = steps.next()
    if (step.done) return step.value
  }
}
