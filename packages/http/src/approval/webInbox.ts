// The inbox of someone who has signed in over HTTP.
import { type Approvers, claimsMet, TRAYS } from "@countersign/core"
import type { Resource } from "../resource/ProtectedResource.ts"
import type { Reader } from "./inbox.ts"
import { approversMet } from "./roles.ts"
import type { SignedIn } from "./sessions.ts"

/** `rules` are the server's approvers. They say where to look, and each docket then says who may see it. */
export function readerOf(signedIn: SignedIn, resource: Resource, rules: ReadonlyArray<Approvers>): Reader {
  const { owners, vouched, by } = signedIn
  const { url, tenantHost, tenantId } = resource
  const tenants = vouched && rules.length > 0 ? (tenantHost ? [tenantHost, tenantId] : [vouched.tenant]) : []
  const realms = [...new Set(tenants)].map((tenant) => ({ resource: url, tenant }))
  const claims = vouched ? rules.flatMap((approvers) => claimsMet(approvers, vouched.claims)) : []
  const asApprover = realms.flatMap((realm) => claims.map((claim) => TRAYS.decidedBy(realm, claim)))
  return {
    owners,
    waitingTrays: realms.map((realm) => TRAYS.waitingIn(realm)),
    trays: [...new Set([...owners.map((owner) => TRAYS.askedBy(owner)), ...asApprover])],
    isOwn: (docket) => owners.includes(docket.entry.owner) && (by === "key" || docket.resource === url),
    among: (docket) => approversMet(signedIn, docket, resource),
  }
}
