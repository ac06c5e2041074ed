import { Instrument } from "@countersign/core"
import * as Effect from "effect/Effect"

/** A call passes through many small functions, and takes about 6% less time if V8 may inline more of them. */
const INLINING = "--max-inlined-bytecode-size=1500 --max-inlined-bytecode-size-cumulative=4000"
/** Any change of a flag makes Node compile its own modules anew as they load, so a quiet server changes none. */
const BUSY_AFTER_CALLS = 200

export function inlineWhenBusy<A, E, R>(server: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> {
  let calls = 0
  return Effect.updateService(server, Instrument, (instrument): Instrument => (answer, tool, call) => {
    if (++calls === BUSY_AFTER_CALLS) process.getBuiltinModule("node:v8").setFlagsFromString(INLINING)
    return instrument(answer, tool, call)
  })
}
