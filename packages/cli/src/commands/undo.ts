import * as Effect from "effect/Effect"
import type { Invocation } from "../Command.ts"
import { atTheShell, planAndApply } from "../shell.ts"
import { UsageError } from "../UsageError.ts"

export async function run(invocation: Invocation): Promise<number> {
  const [id] = invocation.positionals
  if (id === undefined)
    throw new UsageError("Name the id of a write or a plan. countersign ledger list shows them.")
  return atTheShell(invocation, (call) =>
    Effect.map(planAndApply(call, "plan_undo", { id }), (ended) => {
      const madeNoPlan = ended?.result.structured?.irreversible !== undefined
      return madeNoPlan ? { ...ended, result: { ...ended.result, isError: true } } : ended
    }),
  )
}
