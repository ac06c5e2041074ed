import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { ToolRefused } from "../errors.ts"

/** The writes that are under way, which neither a client that leaves nor a shutdown may cut short. */
export class Writes extends Context.Service<
  Writes,
  {
    toTheEnd<A, E, R>(write: Effect.Effect<A, E, R>): Effect.Effect<A, E | ToolRefused, R>
    /** Refuses new writes, and waits for the rest. */
    readonly drain: Effect.Effect<void>
  }
>()("countersign/Writes") {}

export function makeWrites(): Writes["Service"] {
  const idle = Latch.makeUnsafe(true)
  let running = 0
  let closing = false
  const leave = Effect.sync(() => {
    if (--running === 0) idle.openUnsafe()
  })
  return {
    toTheEnd: <A, E, R>(write: Effect.Effect<A, E, R>) =>
      Effect.uninterruptible(
        Effect.suspend((): Effect.Effect<A, E | ToolRefused, R> => {
          if (closing) {
            const message = "The server is shutting down, so nothing was sent. Make the same call again."
            return Effect.fail(new ToolRefused({ code: "shutting_down", message }))
          }
          running++
          idle.closeUnsafe()
          return Effect.ensuring(write, leave)
        }),
      ),
    drain: Effect.suspend(() => {
      closing = true
      return idle.await
    }),
  }
}
