import { Ledger, type LedgerStore, makeLedger } from "countersign"
import { Layer } from "effect"

export const sharedLedger = (store: LedgerStore): Layer.Layer<Ledger> =>
  Layer.succeed(Ledger, makeLedger(store, { kind: "replicas" }))
