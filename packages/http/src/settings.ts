import { InvalidSettings } from "@countersign/core"
import * as Effect from "effect/Effect"

/** Runs code that throws `InvalidSettings`. Anything else that it throws is a defect. */
export const checked = <A>(make: () => A): Effect.Effect<A, InvalidSettings> =>
  Effect.catchDefect(Effect.sync(make), (error) =>
    error instanceof InvalidSettings ? Effect.fail(error) : Effect.die(error),
  )
