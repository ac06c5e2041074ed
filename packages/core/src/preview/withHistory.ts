import type { Entry } from "../ledger/Entry.ts"
import type { History } from "../ledger/Ledger.ts"
import { plainTime } from "../ledger/time.ts"
import type { Preview } from "./Preview.ts"

const RECENT_MS = 24 * 3_600_000

const sentAt = ({ claimedAt }: Entry) => plainTime(claimedAt)

function warningsFrom({ now, unsettled, succeeded }: History): Array<string> {
  const mayHaveRun = unsettled && unsettled.claimedAt >= (succeeded?.claimedAt ?? 0)
  const hasRun = succeeded && now - succeeded.claimedAt < RECENT_MS
  return [
    ...(mayHaveRun
      ? [`It MAY ALREADY HAVE RUN: sent at ${sentAt(unsettled)}, outcome unknown (${unsettled.id}).`]
      : []),
    ...(hasRun ? [`An identical call already succeeded: at ${sentAt(succeeded)}.`] : []),
  ]
}

/** The preview with what the ledger says of each step, by its place in the plan. */
export function withHistory(preview: Preview, histories: ReadonlyArray<History | undefined>): Preview {
  const told = (position: number) => {
    const history = histories[position]
    return history ? warningsFrom(history) : []
  }
  const general = preview.call ? told(0) : []
  return {
    ...preview,
    warnings: [...general, ...preview.warnings],
    steps: preview.steps.map((step) => ({
      ...step,
      warnings: [
        ...(general.length > 0 && preview.steps.length === 1
          ? []
          : (step.positions ?? [step.number]).flatMap(told)),
        ...step.warnings,
      ],
    })),
  }
}
