// How much V8's optimizer may inline. While a flag is changed, Node compiles its own modules anew as they load, so
// a quiet server with a small document changes none.
import { Instrument } from "@countersign/core"
import * as Effect from "effect/Effect"

/** A large document is read once, and compiling that code with inlining takes a core that the start needs. */
const WHILE_READING = "--no-turbo-inlining"
const USUAL = "--turbo-inlining"
/** A call passes through many small functions, and takes about 6% less time if more of them are inlined. */
const WHEN_BUSY = "--max-inlined-bytecode-size=1500 --max-inlined-bytecode-size-cumulative=4000"
const BUSY_AFTER_CALLS = 200

const setFlags = (flags: string): void => process.getBuiltinModule("node:v8").setFlagsFromString(flags)

/** `readsMuch` says that the server begins by reading a large document. */
export const tuneInlining =
  (readsMuch = false) =>
  <A, E, R>(server: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> => {
    let calls = 0
    if (readsMuch) setFlags(WHILE_READING)
    return Effect.updateService(server, Instrument, (instrument): Instrument => (answer, tool, call) => {
      if (++calls === 1 && readsMuch) setFlags(USUAL)
      if (calls === BUSY_AFTER_CALLS) setFlags(WHEN_BUSY)
      return instrument(answer, tool, call)
    })
  }
