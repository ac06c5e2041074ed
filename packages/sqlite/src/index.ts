import { Ledger, makeLedger } from "@countersign/core"
import { makeSqlStore } from "@countersign/sql"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type LocalLedgerOptions, makeDatabase, unavailableIn } from "./database.ts"
import { readKey } from "./files.ts"
import { inParts } from "./inParts.ts"

export type { LocalLedgerOptions }

/** A ledger in a SQLite file, which the processes of one user share. Nothing is opened until a write needs it. */
export function layerLocalLedger(options: LocalLedgerOptions): Layer.Layer<Ledger> {
  const key = Effect.try({ try: () => readKey(options.folder), catch: unavailableIn(options) })
  const make = Effect.map(makeDatabase(options), (database) => {
    const store = makeSqlStore(database)
    return makeLedger({ ...store, records: inParts(store.records) }, { kind: "machine", key })
  })
  return Layer.effect(Ledger, make)
}
