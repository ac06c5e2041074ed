/** Our OpenID Connect client. Its redirect URI is the resource's URL and `/approvals/callback`. */
export interface ApprovalClient {
  readonly id: string
  /** Absent for a public client. */
  readonly secret?: string | undefined
  /** The claim of an ID token that names the tenant, where access tokens have one. */
  readonly tenantClaim?: string | undefined
}

export interface SignInOptions {
  readonly issuer: string
  readonly client: ApprovalClient
}
