// How a job stands, as the process that runs it knows, or as any other reads it from the ledger.
import * as Effect from "effect/Effect"
import type { CallScope } from "../CallScope.ts"
import type { LedgerUnavailable } from "../errors.ts"
import { type DetailedEntry, type Details, stepEntriesOf } from "../ledger/Details.ts"
import type { State } from "../ledger/Entry.ts"

export type StepReport = Pick<
  DetailedEntry,
  "id" | "state" | "number" | "action" | "made" | "status" | "stopped"
>

export interface Report {
  readonly id: string
  readonly state: State
  readonly total: number
  /** Those that were claimed, in order. */
  readonly steps: ReadonlyArray<StepReport>
  /** Why it ended before a step was claimed. */
  readonly stopped?: Details["stopped"]
  readonly reason?: Details["reason"]
}

export const countOf = ({ steps }: Pick<Report, "steps">, ...states: Array<State>): number =>
  steps.filter(({ state }) => states.includes(state)).length

/** The state of a job that has ended. */
export function stateOf(report: Pick<Report, "steps" | "total">): Exclude<State, "dispatched" | "declined"> {
  if (countOf(report, "unknown", "dispatched") > 0) return "unknown"
  if (countOf(report, "succeeded") === report.total) return "succeeded"
  return countOf(report, "succeeded", "failed") > 0 ? "failed" : "not_sent"
}

const INTERRUPTED = { code: "stopped", message: "The server that ran it has ended." } as const

export const readReport = Effect.fnUntraced(function* (
  { services: { ledger, safe } }: CallScope,
  { id, state, steps: total = 0, stopped, reason, ...own }: DetailedEntry,
): Effect.fn.Return<Report, LedgerUnavailable> {
  const steps = yield* stepEntriesOf(id, ledger, safe)
  const report = { id, state, total, steps, stopped, reason }
  if (state !== "unknown" || stateOf(report) === "unknown") return report

  // Its process died between two steps, so every outcome is known after all.
  const ended = { ...report, state: stateOf(report), stopped: stopped ?? INTERRUPTED }
  const { action, callerLabel, rule, isJob } = own
  const details = yield* safe.lock<Details>({ action, callerLabel, rule, isJob, stopped: ended.stopped }, id)
  yield* ledger.settle(id, { state: ended.state }, ended.state === "succeeded" ? undefined : details)
  return ended
})
