import { type ConfirmationOptions, layerOneCaller, Ledger } from "@countersign/library"
import * as Effect from "effect/Effect"
import { type Finding, ok, warning } from "./Finding.ts"

const check = Effect.gen(function* () {
  const { shared, unknownCount } = yield* Ledger
  if (!shared) return ok("In memory, which suits one process")
  const unknown = yield* unknownCount
  return unknown > 0
    ? warning(`PostgreSQL, with ${unknown} unknown outcomes. See countersign ledger list --state unknown.`)
    : ok("PostgreSQL, with shared keys")
})

/** Starts as a server would, so it finds what would stop one. */
export const checkLedger = ({ keys, ledger }: ConfirmationOptions): Promise<Finding> =>
  Effect.runPromise(Effect.provide(check, layerOneCaller({ confirmations: { keys, ledger } })))
