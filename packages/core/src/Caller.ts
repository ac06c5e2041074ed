import { createHash, createHmac, pbkdf2, randomBytes } from "node:crypto"
import { promisify } from "node:util"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Semaphore from "effect/Semaphore"
import type { ToolRefused } from "./errors.ts"
import type { JsonObject } from "./json.ts"
import { lazily } from "./memo.ts"

/** A source of the caller's secret for the API, asked before each request. */
export interface Credential {
  /** The secret to send now. */
  readonly get: Effect.Effect<Redacted.Redacted, ToolRefused>
  /** The API answered 401 to this secret, so a source that can should get another. */
  readonly rejected?: (secret: Redacted.Redacted) => void
  /** What the model is told after a 401, in place of how the secret was sent. */
  readonly adviceOn401?: string | undefined
}

/** A function that sends a request, as the global `fetch` does. */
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

/** A caller at one API. */
export interface Account {
  readonly credential?: Credential | undefined
  /** Set where the credential is all that we know of them. Their history at this API then goes by it. */
  readonly identity?: Effect.Effect<Identity> | undefined
  readonly sharesCredential?: boolean | undefined
  readonly fetch?: Fetch | undefined
}

/** Who is calling. Nothing in it may be shown to another caller. */
export interface Caller {
  /** Lazy, because only writes and refusals need it. */
  readonly identity: Effect.Effect<Identity>
  /** A name that a person would know them by, such as an email. It proves nothing, and is stored encrypted. */
  readonly label?: string | undefined
  /** For a server's only API. It never goes to one that has a name, and neither does `fetch`. */
  readonly credential?: Credential | undefined
  /** Who they are at each API of a server that has several. */
  readonly atApis?: Readonly<Record<string, Account>> | undefined
  /** Told of each status from the API, and whether the request carried the credential. */
  readonly onApiAnswer?: ((status: number, hadCredential: boolean) => void) | undefined
  /** Carries an already verified identity to the API, in place of the network. */
  readonly fetch?: Fetch | undefined
  /** What the caller's token grants. Absent when the API decides. */
  readonly scopes?: ReadonlySet<string> | undefined
  /** The credential is the server's own, so the API cannot tell callers apart and ours is the only check. */
  readonly sharesCredential?: boolean | undefined
  /** Values for top-level arguments that a tool takes and the call leaves out, such as a workspace. */
  readonly defaults?: JsonObject | undefined
  readonly person?: Person | undefined
  /** Set for a caller whose API key can sign them in on the page. It gives the endpoint's URL as they reached it. */
  readonly keySignIn?: (() => string) | undefined
  /** The URL at which this caller reached us. */
  readonly resource?: string | undefined
  /** What an application's authenticator made of the request, for its own tools. */
  readonly principal?: unknown
  /** The name of the authenticator that matched. */
  readonly authenticator?: string | undefined
}

/** An account is for one API, so its credential cannot reach another. */
export const accountAt = (caller: Caller, api: string | undefined): Account =>
  api ? (caller.atApis?.[api] ?? {}) : caller

export const fixedCredential = (secret: string): Credential => ({
  get: Effect.succeed(Redacted.make(secret)),
})

/** An identity made of facts that are no secret, such as a token's issuer and subject. */
export const identityOf = (name: string, facts: ReadonlyArray<string | undefined>): Effect.Effect<Identity> =>
  Effect.sync(() => ({ name, binding: createHash("sha256").update(JSON.stringify(facts)).digest("hex") }))

// A person chose a `user:password`, so whoever reads the ledger must not be able to try guesses quickly.
const PASSWORD_ROUNDS = 100_000
const REMEMBERED_PASSWORDS = 10_000

const derive = (key: string, rounds: number): Effect.Effect<Identity> =>
  Effect.promise(async () => {
    const binding = (await promisify(pbkdf2)(key, "countersign caller", rounds, 32, "sha256")).toString("hex")
    return { binding, name: `key:${binding.slice(0, 12)}` }
  })

/** By each password's digest under a secret of this process. The least recently used comes first. */
const stretched = new Map<string, Identity>()
const digestKey = lazily(() => randomBytes(32))
/** Stretching runs on Node's four worker threads, which DNS and decompression need too. */
const oneAtATime = Semaphore.makeUnsafe(1)

function identityOfPassword(key: string): Effect.Effect<Identity> {
  const digest = createHmac("sha256", digestKey()).update(key).digest("base64")
  const knownOr = (otherwise: Effect.Effect<Identity>) =>
    Effect.suspend(() => {
      const known = stretched.get(digest)
      return known ? Effect.succeed(known) : otherwise
    })
  const stretch = Effect.uninterruptible(Effect.map(derive(key, PASSWORD_ROUNDS), remember))
  function remember(identity: Identity): Identity {
    stretched.delete(digest)
    stretched.set(digest, identity)
    if (stretched.size > REMEMBERED_PASSWORDS) stretched.delete(stretched.keys().next().value ?? "")
    return identity
  }
  return Effect.map(knownOr(oneAtATime.withPermit(knownOr(stretch))), remember)
}

/** A caller who is known only by an API key. The key itself keys the hash, so a seal key rotation leaves it alone. */
export function callerWithKey(key: string): Caller {
  let known: Identity | undefined
  const identity = Effect.suspend(() =>
    known
      ? Effect.succeed(known)
      : Effect.map(key.includes(":") ? identityOfPassword(key) : derive(key, 1), (found) => (known = found)),
  )
  return { identity, credential: fixedCredential(key) }
}

export const anonymousCaller: Caller = { identity: identityOf("anonymous", []) }
