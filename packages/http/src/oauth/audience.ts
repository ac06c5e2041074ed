import { type JsonObject, memberOf } from "@countersign/core"
import { listOf, textOf } from "@countersign/oauth"
import type { Resource } from "../resource/ProtectedResource.ts"

export interface AudienceOptions {
  /** An audience to accept beside the resource's own URL. Tenants can share it if `tenantClaim` is set. */
  readonly audience?: string | undefined
  /** The claim that names the tenant. Where each tenant has a host, it must be that host or the tenant's id. */
  readonly tenantClaim?: string | undefined
}

export const tenantOf = (claims: JsonObject, { tenantClaim }: AudienceOptions): string | undefined =>
  tenantClaim === undefined ? undefined : textOf(memberOf(claims, tenantClaim))

export const isTenantOf = ({ tenantHost, tenantId }: Resource, claimed: string): boolean =>
  claimed === tenantId || claimed.toLowerCase() === tenantHost

/** Why a token is not for this resource, if it is not. It completes "The access token …". */
export function audienceFault(
  claims: JsonObject,
  { url, tenantHost, tenantId }: Resource,
  options: AudienceOptions,
): string | undefined {
  const audiences = listOf(claims.aud)
  const namesResource = url !== undefined && audiences.includes(url)
  if (!namesResource && (options.audience === undefined || !audiences.includes(options.audience)))
    return "was issued for another audience"
  if (tenantHost === undefined) return undefined
  const tenant = tenantOf(claims, options)
  return (tenant === undefined ? namesResource : isTenantOf({ tenantHost, tenantId }, tenant))
    ? undefined
    : "is not for this tenant"
}
