import * as Effect from "effect/Effect"
import { timeLeft } from "../ApiRequest.ts"
import type { CallScope } from "../CallScope.ts"
import type { LedgerUnavailable } from "../errors.ts"
import { type DetailedEntry, withDetails } from "../ledger/Details.ts"
import { jsonReply, type Reply } from "../result/Reply.ts"
import { countOf, readReport, type Report } from "./Report.ts"
import { summaryOf } from "./summary.ts"

const POLL_MS = 200
const POLLS_PER_PROGRESS = 5

/** How long a call waits for a job, which leaves it time to say that the job is still running. */
export const patienceOf = ({ deadline }: CallScope): number => timeLeft(deadline) * 0.85

export const replyTo = (scope: CallScope, report: Report, more?: { repeat: string }): Effect.Effect<Reply> =>
  Effect.map(summaryOf(scope, report), (summary) => ({
    ...jsonReply({ ...summary, ...more }),
    isError: "error" in summary,
  }))

/** Waits for a job that was begun before, here or on another replica, and tells how it stands. It sends nothing. */
export const followJob = Effect.fnUntraced(
  function* (scope: CallScope, begun: DetailedEntry): Effect.fn.Return<Reply, LedgerUnavailable> {
    const { ledger, safe, writes } = scope.services
    const until = performance.now() + patienceOf(scope)
    let [entry, told] = [begun, 0]
    for (let poll = 0; entry.state === "dispatched" && performance.now() < until; poll++) {
      if (scope.call.onProgress && poll % POLLS_PER_PROGRESS === 0) {
        const progress = countOf(yield* readReport(scope, entry), "succeeded")
        if (progress > told) scope.call.onProgress({ progress: (told = progress), total: entry.steps ?? 0 })
      }
      yield* Effect.sleep(POLL_MS)
      const found = yield* ledger.find(begun.id)
      if (found) entry = yield* withDetails(found, safe)
      if (writes.isEnding()) break
    }
    const repeat = "This plan was taken up before, so this call sent nothing."
    return yield* replyTo(scope, yield* readReport(scope, entry), { repeat })
  },
  // Whoever cancels the wait means the plan.
  (following, { services }, { id }) =>
    Effect.onInterrupt(following, () => Effect.ignore(services.ledger.stop(id))),
)
