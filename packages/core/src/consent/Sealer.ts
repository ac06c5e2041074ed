import { createHmac, hkdfSync, randomBytes, timingSafeEqual } from "node:crypto"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { InvalidSettings } from "../errors.ts"
import type { Stored } from "../ledger/LedgerStore.ts"
import type { Precondition } from "../plan/Precondition.ts"
import type { Level } from "../policy/Level.ts"
import type { Challenge, Channel, Sealed } from "./Challenge.ts"

const KEY_BYTES = 32
const MIN_SECRET_BYTES = 16

type Carried = [
  id: string,
  level: Level,
  channel: Channel,
  expiresAt: number,
  preconditions: ReadonlyArray<Precondition> | null,
]

const hmac = (key: Uint8Array, text: string): string =>
  createHmac("sha256", key).update(text).digest("base64url")

const sameText = (a: string, b: string): boolean => {
  const [left, right] = [Buffer.from(a), Buffer.from(b)]
  return left.length === right.length && timingSafeEqual(left, right)
}

/** A key for one purpose from a secret that has other uses, such as an application's own. */
export function deriveKey(secret: string | Uint8Array, purpose = "seal"): Uint8Array {
  if (Buffer.byteLength(secret) < MIN_SECRET_BYTES) {
    throw new InvalidSettings({
      message: `A secret to derive a key from needs ${MIN_SECRET_BYTES} bytes or more.`,
    })
  }
  return new Uint8Array(hkdfSync("sha256", secret, "", `countersign ${purpose}`, KEY_BYTES))
}

/** A key of the ring, derived for one purpose, under a name that says nothing of it. */
export interface NamedKey {
  readonly id: string
  readonly key: Uint8Array
}

/** What a text that was given as a sealed challenge turns out to be. */
export type Opened =
  | { readonly kind: "valid"; readonly challenge: Challenge }
  /** One of our keys is named, and did not seal it for this. */
  | { readonly kind: "mismatch" }
  /** It was sealed, if at all, with a key that we do not have, as after a restart that kept none. */
  | { readonly kind: "foreign" }
  | { readonly kind: "malformed" }

const idOf = (key: Uint8Array): string => hmac(key, "key id").slice(0, 6)

const macOf = (key: Uint8Array, payload: string, { binding, tool, digest }: Sealed): string =>
  hmac(key, JSON.stringify([idOf(key), payload, binding, tool, digest]))

/** The id that a sealed challenge claims to have. Nothing vouches for it. */
export const claimedIdOf = (text: string): string | undefined =>
  /^\["([\da-f]{32})/.exec(
    Buffer.from(text.split(".", 2)[1]?.slice(0, 60) ?? "", "base64url").toString(),
  )?.[1]

function open(text: string, sealed: Sealed, keys: ReadonlyArray<Uint8Array>): Opened {
  const [keyId, payload = "", mac, surplus] = text.split(".", 4)
  if (!mac || surplus !== undefined || !claimedIdOf(text)) return { kind: "malformed" }
  const key = keys.find((one) => idOf(one) === keyId)
  if (!key) return { kind: "foreign" }
  if (!sameText(mac, macOf(key, payload, sealed))) return { kind: "mismatch" }
  const [id, level, channel, expiresAt, preconditions]: Carried = JSON.parse(
    Buffer.from(payload, "base64url").toString(),
  )
  return {
    kind: "valid",
    challenge: { id, level, channel, expiresAt, preconditions: preconditions ?? undefined },
  }
}

type Ring = readonly [Uint8Array, ...Array<Uint8Array>]

const make = (ring: Stored<Ring>): Sealer["Service"] => ({
  seal: ({ id, level, channel, expiresAt, preconditions = null }, sealed) =>
    Effect.map(ring, ([key]) => {
      const carried: Carried = [id, level, channel, expiresAt, preconditions]
      const payload = Buffer.from(JSON.stringify(carried)).toString("base64url")
      return `${idOf(key)}.${payload}.${macOf(key, payload, sealed)}`
    }),
  open: (text, sealed) => Effect.map(ring, (keys) => open(text, sealed, keys)),
  keysFor: (purpose) =>
    Effect.map(ring, (keys) => keys.map((key) => ({ id: idOf(key), key: deriveKey(key, purpose) }))),
})

/** The service that signs a confirmation's challenge, and checks it when it comes back. */
export class Sealer extends Context.Service<
  Sealer,
  {
    seal(challenge: Challenge, sealed: Sealed): Stored<string>
    /** Expiry is the ledger's to judge. */
    open(text: string, sealed: Sealed): Stored<Opened>
    /** The ring, derived for another use. The first key is the current one. */
    keysFor(purpose: string): Stored<ReadonlyArray<NamedKey>>
  }
>()("countersign/Sealer") {
  /** With a key that is fetched when first needed, and again after a failure. */
  static readonly layerStored = (fetchKey: Stored<Uint8Array>): Layer.Layer<Sealer> =>
    Layer.sync(Sealer, () => {
      let ring: Ring | undefined
      return make(
        Effect.suspend(() => (ring ? Effect.succeed(ring) : Effect.map(fetchKey, (key) => (ring = [key])))),
      )
    })

  /** For one process: a restart voids every pending challenge. */
  static readonly layerRandom: Layer.Layer<Sealer> = Sealer.layerStored(
    Effect.sync(() => randomBytes(KEY_BYTES)),
  )

  /** The first key seals and all open, so a rotation loses no pending confirmation. */
  static readonly layerKeys = (keys: ReadonlyArray<Uint8Array>): Layer.Layer<Sealer, InvalidSettings> =>
    Layer.effect(
      Sealer,
      Effect.suspend(() => {
        const [first, ...others] = keys
        const short = keys.findIndex((key) => key.length < KEY_BYTES)
        if (first && short < 0) return Effect.succeed(make(Effect.succeed([first, ...others])))
        const problem = first
          ? `Seal key ${short + 1} is shorter than ${KEY_BYTES} bytes.`
          : "The key ring is empty."
        return Effect.fail(
          new InvalidSettings({ message: `${problem} Make a key with: openssl rand -base64 32` }),
        )
      }),
    )
}
