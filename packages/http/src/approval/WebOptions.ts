import type { Approvers } from "@countersign/core"
import type { SignInProvider } from "@countersign/oauth"

/** Our OpenID Connect client. Its redirect URI is the resource's URL and `/approvals/callback`. */
export interface ApprovalClient {
  /** The client id that the issuer gave the approval page. */
  readonly id: string
  /** Absent for a public client. */
  readonly secret?: string | undefined
  /** The claim of an ID token that names the tenant, where access tokens have one. */
  readonly tenantClaim?: string | undefined
}

/** How people sign in on the pages. */
export interface PageSignIn {
  readonly issuer: string
  readonly provider: SignInProvider
  readonly tenantClaim?: string | undefined
  /** Those of every rule. */
  readonly approvers: ReadonlyArray<Approvers>
  /** The claims that decide anything here. */
  readonly claims: ReadonlyArray<string>
}

export interface WebOptions {
  /** Absent when nobody can sign in at a provider. */
  readonly signIn?: PageSignIn | undefined
  /** The endpoint's URL, in place of the one that a request shows. */
  readonly publicUrl?: string | undefined
  /** Set when the application chooses which requests to hand over, and may hand over only the endpoint's. */
  readonly anyPath: boolean
  readonly lifetimeMs: number
  readonly approversLifetimeMs: number
}
