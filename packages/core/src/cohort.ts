// The code of one call is larger than the processor's caches. Calls that pass each part of it one right after the
// other find that part there, and take about a sixth less time.
import { MixedScheduler } from "effect/Scheduler"

const STAGES = { request: 0, apiAnswer: 1 }

/** One for the process. It runs its tasks after the sockets are read, in the order of their stages. */
const dispatcher = new MixedScheduler().makeDispatcher()

/**
 * Goes on with the other calls that reach this stage in this turn of the event loop. It waits for no call that comes
 * later. `next` runs in the async context of any of them, so whatever belongs to an application must be in a fiber, which keeps its own.
 */
export const withCohort = (stage: keyof typeof STAGES, next: () => void): void =>
  dispatcher.scheduleTask(next, STAGES[stage])
