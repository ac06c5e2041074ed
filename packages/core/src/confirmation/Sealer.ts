import { createHmac, hkdfSync, randomBytes, timingSafeEqual } from "node:crypto"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { InvalidSettings } from "../errors.ts"
import type { Challenge, Level, Subject } from "./Challenge.ts"

const KEY_BYTES = 32
const MIN_SECRET_BYTES = 16

type Carried = [id: string, level: Level, expiresAt: number, etag: string, lifts: string]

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

function make(first: Uint8Array, others: ReadonlyArray<Uint8Array>): Sealer["Service"] {
  const idOf = (key: Uint8Array) => hmac(key, "key id").slice(0, 6)
  const keys = [first, ...others]
  const byId = new Map(keys.map((key) => [idOf(key), key]))
  const macOf = (key: Uint8Array, payload: string, { binding, tool, digest }: Subject) =>
    hmac(key, JSON.stringify([idOf(key), payload, binding, tool, digest]))
  return {
    seal({ id, level, expiresAt, etag = "", lifts = "" }, subject) {
      const carried: Carried = [id, level, expiresAt, etag, lifts]
      const payload = Buffer.from(JSON.stringify(carried)).toString("base64url")
      return `${idOf(first)}.${payload}.${macOf(first, payload, subject)}`
    },
    open(sealed, subject) {
      const [keyId = "", payload = "", mac = "", surplus] = sealed.split(".", 4)
      const key = byId.get(keyId)
      if (!key || surplus !== undefined || !sameText(mac, macOf(key, payload, subject))) return undefined
      const [id, level, expiresAt, etag, lifts]: Carried = JSON.parse(
        Buffer.from(payload, "base64url").toString(),
      )
      return { id, level, expiresAt, etag: etag || undefined, lifts: lifts || undefined }
    },
    keysFor: (purpose) => keys.map((key) => deriveKey(key, purpose)),
  }
}

export class Sealer extends Context.Service<
  Sealer,
  {
    seal(challenge: Challenge, subject: Subject): string
    /** Nothing unless one of our keys sealed it for this very subject. Expiry is the ledger's to judge. */
    open(sealed: string, subject: Subject): Challenge | undefined
    /** The ring, derived for another use. The first key is the current one. */
    keysFor(purpose: string): ReadonlyArray<Uint8Array>
  }
>()("countersign/Sealer") {
  /** For one process: a restart voids every pending challenge. */
  static readonly layerRandom: Layer.Layer<Sealer> = Layer.sync(Sealer, () =>
    make(randomBytes(KEY_BYTES), []),
  )

  /** The first key seals and all open, so a rotation loses no pending confirmation. */
  static readonly layerKeys = (keys: ReadonlyArray<Uint8Array>): Layer.Layer<Sealer, InvalidSettings> =>
    Layer.effect(
      Sealer,
      Effect.suspend(() => {
        const [first, ...others] = keys
        const short = keys.findIndex((key) => key.length < KEY_BYTES)
        if (first && short < 0) return Effect.succeed(make(first, others))
        const problem = first
          ? `Seal key ${short + 1} is shorter than ${KEY_BYTES} bytes.`
          : "The key ring is empty."
        return Effect.fail(
          new InvalidSettings({ message: `${problem} Make a key with: openssl rand -base64 32` }),
        )
      }),
    )
}
