import { createHash, pbkdf2 } from "node:crypto"
import { promisify } from "node:util"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type { ToolRefused } from "./errors.ts"
import type { JsonObject } from "./json.ts"

export interface Credential {
  /** The secret to send now. */
  readonly get: Effect.Effect<Redacted.Redacted, ToolRefused>
  /** The API answered 401 to this secret, so a source that can should get another. */
  readonly rejected?: (secret: Redacted.Redacted) => void
}

export type Fetch = (url: string, init: RequestInit) => Promise<Response>

/** A person whom an issuer vouches for, and who can therefore sign in to approve a call. */
export interface Person {
  readonly issuer: string
  readonly subject: string
  readonly tenant?: string | undefined
}

export interface Identity {
  /** Equal for the same caller on every replica and under every seal key, and for nobody else. */
  readonly binding: string
  /** For audit events and the ledger. Holds no secret. */
  readonly name: string
}

/** Who is calling. Nothing in it may be shown to another caller. */
export interface Caller {
  /** Lazy, because only writes and refusals need it. */
  readonly identity: Effect.Effect<Identity>
  readonly credential?: Credential | undefined
  /** Carries an already verified identity to the API, in place of the network. */
  readonly fetch?: Fetch | undefined
  /** What the caller's token grants. Absent when the API decides. */
  readonly scopes?: ReadonlySet<string> | undefined
  /** The credential is the server's own, so the API cannot tell callers apart and ours is the only check. */
  readonly sharesCredential?: boolean | undefined
  /** Values for top-level arguments that a tool takes and the call leaves out, such as a workspace. */
  readonly defaults?: JsonObject | undefined
  readonly person?: Person | undefined
  /** The URL at which this caller reached us. */
  readonly resource?: string | undefined
  /** What an application's authenticator made of the request, for its own tools. */
  readonly principal?: unknown
  /** The name of the authenticator that matched. */
  readonly authenticator?: string | undefined
}

export const fixedCredential = (secret: string): Credential => ({
  get: Effect.succeed(Redacted.make(secret)),
})

/** An identity made of facts that are no secret, such as a token's issuer and subject. */
export const identityOf = (name: string, facts: ReadonlyArray<string | undefined>): Effect.Effect<Identity> =>
  Effect.sync(() => ({ name, binding: createHash("sha256").update(JSON.stringify(facts)).digest("hex") }))

// A person chose a `user:password`, so whoever reads the ledger must not be able to try guesses quickly.
const PASSWORD_ROUNDS = 100_000

async function identityOfKey(key: string): Promise<Identity> {
  const rounds = key.includes(":") ? PASSWORD_ROUNDS : 1
  const binding = (await promisify(pbkdf2)(key, "countersign caller", rounds, 32, "sha256")).toString("hex")
  return { binding, name: `key:${binding.slice(0, 12)}` }
}

/** A caller who is known only by an API key. The key itself keys the hash, so a seal key rotation leaves it alone. */
export function callerWithKey(key: string): Caller {
  let identity: Promise<Identity> | undefined
  return {
    identity: Effect.promise(() => (identity ??= identityOfKey(key))),
    credential: fixedCredential(key),
  }
}

export const anonymousCaller: Caller = { identity: identityOf("anonymous", []) }
