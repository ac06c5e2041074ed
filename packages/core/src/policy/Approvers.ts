import { distinctBy } from "../groupedBy.ts"
import { type Json, type JsonObject, memberOf, valueAt } from "../json.ts"

/** One rule's claims and their values. A person who has any one of them meets it. */
export type Approvers = Readonly<Record<string, string | ReadonlyArray<string> | undefined>>

export const valuesOf = (approvers: Approvers): Array<[claim: string, values: Array<string>]> =>
  Object.entries(approvers).map(([claim, values = []]) => [claim, [values].flat()])

const keyOf = (approvers: Approvers): string =>
  JSON.stringify(
    valuesOf(approvers)
      .map(([claim, values]) => JSON.stringify([claim, values.toSorted()]))
      .toSorted(),
  )

export const distinct = (all: ReadonlyArray<Approvers>): Array<Approvers> => distinctBy(all, keyOf)

/** Whether all that is needed is among what was met. */
export const covers = (met: ReadonlyArray<Approvers> = [], needed: ReadonlyArray<Approvers> = []): boolean =>
  needed.every((one) => met.some((other) => keyOf(other) === keyOf(one)))

/** A claim's name may itself hold dots, as a URL does, so the whole name is tried before the path. */
const claimAt = (claims: JsonObject, name: string): Json | undefined =>
  memberOf(claims, name) ?? valueAt(claims, name.split("."))

/** A claim's name, and one value of it. */
export type Claim = readonly [name: string, value: string]

export const claimsOf = (approvers: Approvers): Array<Claim> =>
  valuesOf(approvers).flatMap(([name, values]) => values.map((value) => [name, value] as const))

function holds(claims: JsonObject, [name, wanted]: Claim): boolean {
  const held = [claimAt(claims, name)]
    .flat()
    .flatMap((value) => (value === undefined || typeof value === "object" ? [] : [String(value)]))
  if (name !== "email") return held.includes(wanted)
  // Some issuers send this flag as text.
  const isVerified = claims.email_verified === true || claims.email_verified === "true"
  return isVerified && held.some((email) => email.toLowerCase() === wanted.toLowerCase())
}

/** By which of these approvers' claims a person is one of them. */
export const claimsMet = (approvers: Approvers, claims: JsonObject): Array<Claim> =>
  claimsOf(approvers).filter((claim) => holds(claims, claim))

/** The claims that these approvers go by, and of which a person has no value at all. */
export const claimsLacked = (all: ReadonlyArray<Approvers>, claims: JsonObject): Array<string> =>
  [...new Set(all.flatMap(Object.keys))].filter((name) => claimAt(claims, name) === undefined)

/** Such as `someone with groups ops or sre, and someone with email lead@example.com`. */
export const describeApprovers = (all: ReadonlyArray<Approvers>): string =>
  all
    .map((one) => valuesOf(one).map(([claim, values]) => `${claim} ${values.join(" or ")}`))
    .map((claims) => `someone with ${claims.join(", or with ")}`)
    .join(", and ")
