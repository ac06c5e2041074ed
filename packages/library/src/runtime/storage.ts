import {
  deriveKey,
  InvalidSettings,
  layerMemoryLedger,
  Ledger,
  type LedgerUnavailable,
  Safe,
  Sealer,
  withDefaults,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import {
  CONFIRMATION_OPTIONS,
  type ConfirmationOptions,
  type CountersignOptions,
  type StartError,
} from "../options.ts"

const NEEDS_LEDGER =
  "Shared seal keys need a shared ledger, or each replica would run a confirmed call once. Give a PostgreSQL ledger too (COUNTERSIGN_DATABASE_URL), or no keys."
const NEEDS_KEYS =
  "A shared ledger needs shared seal keys, or no replica could finish another's confirmation. Give keys too (COUNTERSIGN_SEAL_KEYS, from: openssl rand -base64 32)."
const SEALER_NEEDS_LEDGER =
  "layers.sealer needs layers.ledger. All who share the sealer's keys must share that ledger, or each would run a confirmed call once."

function decodeKey(key: string | Uint8Array, index: number): Uint8Array {
  if (typeof key !== "string") return key
  if (/^[\w+/-]+={0,2}$/.test(key)) return Buffer.from(key, "base64")
  throw new InvalidSettings({
    message: `Seal key ${index + 1} is not base64. Make a key with: openssl rand -base64 32`,
  })
}

function ringOf({ keys, secret }: ConfirmationOptions): ReadonlyArray<Uint8Array> | undefined {
  if (secret === undefined) return keys?.map(decodeKey)
  if (keys)
    throw new InvalidSettings({ message: "Give seal keys or a secret to derive them from, not both." })
  return [secret].flat().map((one) => deriveKey(one))
}

/** How long a person has to decide. */
export const approvalLifetimeOf = (options: ConfirmationOptions | undefined): number =>
  Math.round(withDefaults(CONFIRMATION_OPTIONS, options).approvalTimeoutMs)

/** Only replicas rotate their keys, so only they touch the ledger as they start. */
export const layerInheritKeys: Layer.Layer<never, LedgerUnavailable, Ledger | Safe> = Layer.effectDiscard(
  Ledger.use(({ sharing }) => (sharing.kind === "replicas" ? Safe.use((safe) => safe.inherit) : Effect.void)),
)

/** The ledger and the keys that go with it. Throws `InvalidSettings` for what can be seen without opening it. */
export function layerStorage({
  confirmations = {},
  layers = {},
}: Pick<CountersignOptions, "confirmations" | "layers">): Layer.Layer<Ledger | Sealer | Safe, StartError> {
  if (layers.ledger && confirmations.ledger)
    throw new InvalidSettings({ message: "Give layers.ledger or confirmations.ledger, not both." })
  const [ring, ledger] = [ringOf(confirmations), layers.ledger ?? confirmations.ledger]
  if (layers.sealer) {
    if (ring) throw new InvalidSettings({ message: "Give layers.sealer or seal keys, not both." })
    // We cannot see who shares its keys, so whoever gives it must choose the ledger too.
    if (!ledger) throw new InvalidSettings({ message: SEALER_NEEDS_LEDGER })
    return Layer.provideMerge(Safe.layer, Layer.provideMerge(ledger, layers.sealer))
  }
  if (ring && !ledger) throw new InvalidSettings({ message: NEEDS_LEDGER })
  // Built here, so that a short key is thrown at once.
  const sealer = ring && Effect.runSync(Effect.provide(Sealer, Sealer.layerKeys(ring)))
  const fittingSealer = Ledger.use(({ sharing }) => {
    if ((sharing.kind === "replicas") !== (sealer !== undefined))
      return Effect.fail(new InvalidSettings({ message: sealer ? NEEDS_LEDGER : NEEDS_KEYS }))
    if (sealer) return Effect.succeed(Layer.succeed(Sealer, sealer))
    return Effect.succeed(
      sharing.kind === "machine" ? Sealer.layerStored(sharing.key) : Layer.fresh(Sealer.layerRandom),
    )
  })
  return Layer.provideMerge(
    Safe.layer,
    Layer.provideMerge(Layer.unwrap(fittingSealer), ledger ?? layerMemoryLedger()),
  )
}
