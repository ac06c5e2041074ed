import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import type { Caller, Identity } from "../Caller.ts"
import type { Toolset } from "../Catalog.ts"
import type { Step } from "../Tool.ts"

/** What one call will do: the step of the tool that was called, and then those that it will run, in order. */
export type Plan = readonly [Step, ...Array<Step>]

export const planOf = (step: Step): Plan => (step.steps ? [step, ...step.steps.flatMap(planOf)] : [step])

/** The steps directly within the one that was called, each with its place in the plan. */
export function positionsWithin({
  steps = [],
}: Step): Array<{ readonly step: Step; readonly position: number }> {
  let next = 1
  return steps.map((step) => {
    const position = next
    next += planOf(step).length
    return { step, position }
  })
}

/** How many of a plan's steps are looked at at once. */
export const SIDE_BY_SIDE = { concurrency: 8 }

/** The id of a step's entry. The first step has the plan's own, and each other differs from it in its first digits. */
export function stepIdOf(planId: string, position: number): string {
  const first = (Number.parseInt(planId.slice(0, 8), 16) ^ position) >>> 0
  return first.toString(16).padStart(8, "0") + planId.slice(8)
}

/** Who makes a plan. */
export interface Actor extends Identity {
  /** A person is the same through every client, so blocks and history go by this and not by the binding. */
  readonly owner: string
  /** By API, where a credential is all that we know of them. Changing one API's then costs no other its history. */
  readonly ownersAt: Readonly<Record<string, string>>
  readonly label?: string | undefined
}

export const actorOf = Effect.fnUntraced(function* ({
  identity,
  person,
  label,
  atApis = {},
}: Caller): Effect.fn.Return<Actor> {
  const known = yield* identity
  const ownersAt: Record<string, string> = {}
  for (const [api, account] of Object.entries(atApis))
    if (account.identity) ownersAt[api] = (yield* account.identity).binding
  const owner = person
    ? hash("sha256", JSON.stringify(["person", person.issuer, person.subject, person.tenant]))
    : known.binding
  return { ...known, label, owner, ownersAt }
})

/** Every name under which their entries may be filed. Format 1 used the binding of their client. */
export const ownersOf = ({ owner, binding, ownersAt }: Actor): Array<string> => [
  ...new Set([owner, binding, ...Object.values(ownersAt)]),
]

/** Whose a step is, and at which API. A plan belongs where its first request goes. */
export interface Home {
  readonly owner: string
  /** Empty for an application that has no API. */
  readonly baseUrl: string
}

export function homeOf(step: Step, { owner, ownersAt }: Actor, { baseUrls }: Toolset): Home {
  const api = planOf(step).find(({ upstream }) => upstream)?.upstream?.name ?? ""
  return { owner: ownersAt[api] ?? owner, baseUrl: baseUrls[api] ?? "" }
}
