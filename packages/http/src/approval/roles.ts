// What someone who has signed in is to an approval: its caller, one of its approvers, or nobody.
import { type Approvers, claimsMet, type Docket } from "@countersign/core"
import { subjectOf, textOf } from "@countersign/oauth"
import { isTenantOf } from "../oauth/audience.ts"
import type { Resource } from "../resource/ProtectedResource.ts"
import type { SignedIn, Vouched } from "./sessions.ts"

/** How old an approver's claims may be at their decision, and when a page is shown, which leaves time to read it. */
const MOST_AGE_MS = { deciding: 15 * 60_000, reading: 5 * 60_000 }

export const hasOldClaims = ({ vouched }: SignedIn, doing: keyof typeof MOST_AGE_MS): boolean =>
  vouched !== undefined && Date.now() - vouched.at > MOST_AGE_MS[doing]

/** An issuer may give one person another subject for each client, so a name in common counts too. */
function mayBeTheCaller({ claims }: Vouched, { person, asker }: Docket): boolean {
  const names = [subjectOf(claims), claims.sub, claims.email, claims.preferred_username]
  return names.some((name) =>
    [person?.subject, asker].some((own) => own && own.toLowerCase() === textOf(name)?.toLowerCase()),
  )
}

/** Anyone can sign in on a tenant's host, so there only a claim shows that they belong to it. */
const isInTenantOf = ({ tenant }: Vouched, docket: Docket, resource: Resource): boolean =>
  docket.resource === resource.url &&
  (resource.tenantHost
    ? tenant !== undefined && isTenantOf(resource, tenant)
    : tenant === docket.person?.tenant)

/** Those of the call's approvers that this person is among. The caller is among none. */
export function approversMet(
  { vouched, owners }: SignedIn,
  docket: Docket,
  resource: Resource,
): Array<Approvers> {
  if (!vouched || owners.includes(docket.entry.owner) || mayBeTheCaller(vouched, docket)) return []
  if (!isInTenantOf(vouched, docket, resource)) return []
  return (docket.approvers ?? []).filter((approvers) => claimsMet(approvers, vouched.claims).length > 0)
}

/** A name can change hands, so the ledger gets the subject too. */
export function approverNameOf({ name, vouched }: SignedIn): string {
  const subject = vouched && subjectOf(vouched.claims)
  return subject && subject !== name ? `${name} (${subject})` : name
}
