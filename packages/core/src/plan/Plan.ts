import { hash } from "node:crypto"
import * as Effect from "effect/Effect"
import type { Caller, Identity } from "../Caller.ts"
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
  readonly label?: string | undefined
}

export const actorOf = ({ identity, person, label }: Caller): Effect.Effect<Actor> =>
  Effect.map(identity, (known) => ({
    ...known,
    label,
    owner: person
      ? hash("sha256", JSON.stringify(["person", person.issuer, person.subject, person.tenant]))
      : known.binding,
  }))
