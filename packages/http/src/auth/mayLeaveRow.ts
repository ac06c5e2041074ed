import type { Call, Toolset } from "@countersign/core"
import * as Effect from "effect/Effect"

/** Whether a call may write to the ledger: a write, or a read that a person may have to confirm. */
export function mayLeaveRow(
  toolset: Toolset,
  { name, args }: Pick<Call, "name" | "args">,
): Effect.Effect<boolean> {
  const named = toolset.find(name)
  if (!named) return Effect.succeed(false)
  return Effect.match("resolve" in named ? named.resolve(args) : Effect.succeed({ tool: named, args }), {
    onFailure: () => false,
    onSuccess: ({ tool: { effect, confirmed = "never" }, args: { reveal, unchecked } }) =>
      effect !== "read" || confirmed !== "never" || Boolean(reveal) || Boolean(unchecked),
  })
}
