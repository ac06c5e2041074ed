import { randomBytes } from "node:crypto"
import { layerMemoryLedger, Ledger } from "@countersign/core"
import type { ConfirmationOptions } from "@countersign/library"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"

/** One key and one ledger, for servers in this process that are to act as replicas of each other. */
export function sharedConfirmations(): ConfirmationOptions {
  const ledger = Effect.runSync(Effect.provide(Ledger, layerMemoryLedger()))
  return {
    keys: [randomBytes(32)],
    ledger: Layer.succeed(Ledger, { ...ledger, sharing: { kind: "replicas" } }),
  }
}
