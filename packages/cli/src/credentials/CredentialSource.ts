import { singleFlight } from "@countersign/core"

/** A credential that can change while the server runs. Errors from `get` never hold a secret. */
export interface CredentialSource {
  /** Stable across refreshes. Holds no secret. */
  readonly identity: string
  get(): Promise<string>
  /** The API refused this value: get another next time. */
  rejected(value: string): void
}

export interface Token {
  readonly value: string
  /** In milliseconds since the epoch. Without it, the token is used until the API refuses it. */
  readonly renewAt?: number | undefined
}

export const isFresh = (token: Token): boolean => Date.now() < (token.renewAt ?? Infinity)

/** Keeps the token that `obtain` gives until it is due or refused. A failure is not kept. */
export const renewingSource = (identity: string, obtain: () => Promise<Token>): CredentialSource => {
  let token: Token | undefined
  const renew = singleFlight(async () => (token = await obtain()))
  return {
    identity,
    get: async () => (token && isFresh(token) ? token : await renew()).value,
    rejected(value) {
      if (token?.value === value) token = undefined
    },
  }
}
