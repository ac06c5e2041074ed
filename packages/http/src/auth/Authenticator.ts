import { hash } from "node:crypto"
import type { Caller } from "@countersign/core"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { EdgeRequest } from "../EdgeRequest.ts"
import type { Refusal } from "../Refusal.ts"
import type { Resource, ResourceKind } from "../resource/ProtectedResource.ts"

export interface Admitted<Principal = unknown> {
  readonly caller: Caller & { readonly principal?: Principal }
  /** Whose limits the request counts against. It is short, and no secret. */
  readonly account: string
  /** Whether the caller could get more scopes by signing in again. */
  readonly oauth: boolean
  /** Set when nobody has checked the credential, so that it may be made up. */
  readonly unchecked?: boolean | undefined
}

type Header = readonly [name: string, value: string]

/** Decides who a request is from. */
export interface Authenticator<Principal = unknown> {
  authenticate(request: EdgeRequest, resource: Resource): Effect.Effect<Admitted<Principal>, Refusal>
  /** Whether refusals carry a `Bearer` challenge even with no protected resource. */
  readonly alwaysChallenges?: boolean | undefined
  /** Set when none of its callers is a person, who could sign in to approve. */
  readonly knowsNoPerson?: boolean | undefined
  /** Each header in which a caller may send this key, to try it when they sign in. Absent if it takes no keys. */
  readonly keyHeaders?: ((key: string) => ReadonlyArray<Header>) | undefined
  /** Throws `InvalidSettings` if it cannot work, or cannot be safe, with this kind of resource. */
  check?(kind: ResourceKind): void
}

export type PrincipalOf<A> = A extends Authenticator<infer Principal> ? Principal : never

export class Authentication extends Context.Service<Authentication, Authenticator>()(
  "countersign/Authentication",
) {
  static readonly layer = (authenticator: Authenticator): Layer.Layer<Authentication> =>
    Layer.succeed(Authentication, authenticator)
}

// Wider than RFC 6750's token, since API keys hold all sorts of punctuation.
const BEARER = /^Bearer +([\x21-\x7e]+)$/i

export const bearerOf = (request: EdgeRequest): string | undefined =>
  BEARER.exec(request.header("authorization") ?? "")?.[1]

export const asBearer = (key: string): ReadonlyArray<Header> => [["authorization", `Bearer ${key}`]]

/** Stands for a secret of any length in a table. */
export const fingerprint = (secret: string): string => hash("sha256", secret, "base64")

export const NO_BEARER: Refusal = {
  status: 401,
  message: "The credential is missing or malformed. Send it as Authorization: Bearer <credential>.",
}

export const NOBODY: Authenticator = { authenticate: () => Effect.fail(NO_BEARER) }

export const lackingScopes = (scopes: ReadonlyArray<string>, oauth: boolean): Refusal => ({
  status: 403,
  message: `The credential lacks a permission that this request needs: ${scopes.join(" ")}.`,
  oauth: oauth ? { error: "insufficient_scope", scopes } : undefined,
})
