import type { Call, Toolset } from "@countersign/core"
import * as Effect from "effect/Effect"

/** They send no write, but store a plan. */
const PLANNERS = new Set(["run_script", "plan_undo"])

/** Whether a call may write to the ledger: a write, a plan, or a read that a person may have to confirm. */
export function mayLeaveRow(
  toolset: Toolset,
  { name, args }: Pick<Call, "name" | "args">,
): Effect.Effect<boolean> {
  const named = toolset.find(name)
  if (!named) return Effect.succeed(false)
  return Effect.match("resolve" in named ? named.resolve(args) : Effect.succeed({ tool: named, args }), {
    onFailure: () => false,
    onSuccess: ({ tool: { name: found, effect, confirmed = "never" }, args: { reveal, unchecked } }) =>
      effect !== "read" ||
      PLANNERS.has(found) ||
      confirmed !== "never" ||
      Boolean(reveal) ||
      Boolean(unchecked),
  })
}
