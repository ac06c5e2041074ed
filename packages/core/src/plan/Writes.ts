import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { ToolRefused } from "../errors.ts"

/** The writes that are under way, which neither a client that leaves nor a shutdown may cut short. */
export interface Writes {
  /** Runs a write to its end, unless the server is already shutting down. */
  begin<A, E>(write: Effect.Effect<A, E>): Effect.Effect<A, E | ToolRefused>
  /** Runs a part of a write that has begun to its end, also during a shutdown. */
  readonly finish: <A, E>(part: Effect.Effect<A, E>) => Effect.Effect<A, E>
  /** Whether the server is on its way out, so that a plan must stop before its next step. */
  isEnding(): boolean
  /** Says that it is. Calls in flight may still write. */
  readonly end: Effect.Effect<void>
  /** Refuses new writes, and waits for the rest. */
  readonly drain: Effect.Effect<void>
}

const shuttingDown = () =>
  new ToolRefused({
    code: "shutting_down",
    message: "The server is shutting down, so nothing was sent. Make the same call again.",
  })

export function makeWrites(): Writes {
  const idle = Latch.makeUnsafe(true)
  let running = 0
  let [ending, closing] = [false, false]
  const enter = Effect.sync(() => {
    running++
    idle.closeUnsafe()
  })
  const leave = Effect.sync(() => {
    if (--running === 0) idle.openUnsafe()
  })
  const finish: Writes["finish"] = (part) =>
    Effect.uninterruptible(Effect.andThen(enter, Effect.ensuring(part, leave)))
  return {
    finish,
    begin: <A, E>(write: Effect.Effect<A, E>) =>
      finish(Effect.suspend((): Effect.Effect<A, E | ToolRefused> => (closing ? shuttingDown() : write))),
    isEnding: () => ending || closing,
    end: Effect.sync(() => void (ending = true)),
    drain: Effect.suspend(() => {
      closing = true
      return idle.await
    }),
  }
}
