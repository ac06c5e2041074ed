import { type ConfirmationOptions, layerOneCaller, Ledger } from "@countersign/library"
import * as Effect from "effect/Effect"
import { type Finding, ok, warning } from "./Finding.ts"

const check = Effect.gen(function* () {
  const { sharing, unknownCount } = yield* Ledger
  if (sharing.kind === "process") return warning("In memory, so a restart forgets what has run")
  if (sharing.kind === "machine") yield* sharing.key
  const [where, unknown] = [sharing.kind === "machine" ? "A local file" : "PostgreSQL", yield* unknownCount]
  if (unknown > 0)
    return warning(`${where}, with ${unknown} unknown outcomes. See countersign ledger list --state unknown.`)
  return ok(
    sharing.kind === "machine" ? "A local file, which your processes share" : "PostgreSQL, with shared keys",
  )
})

/** Starts as a server would, so it finds what would stop one. */
export const checkLedger = ({ keys, ledger }: ConfirmationOptions): Promise<Finding> =>
  Effect.runPromise(Effect.provide(check, layerOneCaller({ confirmations: { keys, ledger } })))
