import { isQuestion, type Question, type Rejection, type ToolResult } from "@countersign/core"
import * as Cause from "effect/Cause"
import * as Exit from "effect/Exit"

export type Ending = "ok" | "confirmation" | "tool_error" | "rejected" | "cancelled" | "defect"

/** How a call ended, as one fixed word that is safe to use as a label. */
export function endingOf(exit: Exit.Exit<ToolResult | Question, Rejection>): Ending {
  if (Exit.isFailure(exit)) {
    if (Cause.hasInterruptsOnly(exit.cause)) return "cancelled"
    return Cause.hasDies(exit.cause) ? "defect" : "rejected"
  }
  if (isQuestion(exit.value) || exit.value.confirmation) return "confirmation"
  return exit.value.isError ? "tool_error" : "ok"
}
