import type { Approvers, Fetch } from "@countersign/core"

/** Our OpenID Connect client. Its redirect URI is the resource's URL and `/approvals/callback`. */
export interface ApprovalClient {
  /** The client id that the issuer gave the approval page. */
  readonly id: string
  /** Absent for a public client. */
  readonly secret?: string | undefined
  /** The claim of an ID token that names the tenant, where access tokens have one. */
  readonly tenantClaim?: string | undefined
}

export interface SignInOptions {
  readonly issuer: string
  readonly client: ApprovalClient
  /** Those of every rule. */
  readonly approvers: ReadonlyArray<Approvers>
  readonly fetch?: Fetch | undefined
}

export interface WebOptions {
  /** Absent when nobody can sign in with OpenID Connect. */
  readonly signIn?: SignInOptions | undefined
  /** The endpoint's URL, in place of the one that a request shows. */
  readonly publicUrl?: string | undefined
  /** Set when the application chooses which requests to hand over, and may hand over only the endpoint's. */
  readonly anyPath: boolean
  readonly lifetimeMs: number
  readonly approversLifetimeMs: number
}
