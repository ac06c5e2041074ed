import { randomBytes } from "node:crypto"
import { Desk, type Ledger, type Safe } from "@countersign/core"
import { layerStorage } from "@countersign/library"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Environment } from "./settings/Flag.ts"
import { ledgerOptions } from "./settings/ledgerOptions.ts"

/** Runs a command on the ledger that this user's servers have. */
export async function withStorage<A, E>(
  env: Environment,
  command: Effect.Effect<A, E, Ledger | Safe | Desk>,
): Promise<A> {
  const { keys, ledger } = await ledgerOptions(env)
  // Without the servers' keys, what is not encrypted can still be read and settled.
  const ring = keys ?? (env.COUNTERSIGN_DATABASE_URL ? [randomBytes(32)] : undefined)
  const storage = layerStorage({ confirmations: { keys: ring, ledger } })
  return Effect.runPromise(Effect.provide(command, Layer.provideMerge(Desk.layer, storage)))
}
