/** From the weakest to the strongest. */
export const LEVELS = ["token", "ask", "approval"] as const
export type Level = (typeof LEVELS)[number]

export const CHALLENGE_LIFETIME_MS = 600_000

/** What a sealed challenge carries. */
export interface Challenge {
  /** The nonce. It names the confirmation in the ledger. */
  readonly id: string
  readonly level: Level
  /** On the ledger's clock. */
  readonly expiresAt: number
  /** To send as `If-Match`. */
  readonly etag?: string | undefined
  /** The `unknown` confirmation that the person was warned of. */
  readonly lifts?: string | undefined
}

/** What a challenge is for. The seal covers it but does not carry it. */
export interface Subject {
  readonly binding: string
  readonly tool: string
  readonly digest: string
}
