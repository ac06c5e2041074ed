import * as Effect from "effect/Effect"
import * as Iterable from "effect/Iterable"
import { urlWithoutQuery } from "../ApiRequest.ts"
import { type CallScope, readContext } from "../CallScope.ts"
import { ToolRefused } from "../errors.ts"
import { lazily } from "../memo.ts"
import type { Findings } from "../preview/Findings.ts"
import type { Reply } from "../result/Reply.ts"
import type { Step } from "../Tool.ts"
import { atOnce, inRotation } from "../turns.ts"
import { withSharedReads } from "./inspect.ts"
import { changedRefusal, nameOfStep } from "./notices.ts"
import { type Plan, SIDE_BY_SIDE } from "./Plan.ts"
import { changeSince, type Precondition, sealFacts } from "./Precondition.ts"

/** What each step of a running plan expects to find. The plan's own writes move that on, and nothing else may. */
export interface Baselines {
  of(position: number): Precondition
  /** Reads the steps' targets again, and refuses if one is not as it was shown. Gives what it found for the first. */
  verify(scope: CallScope, positions: ReadonlyArray<number>): Effect.Effect<Findings | undefined, ToolRefused>
  /** Takes a step off those that wait, and gives the later ones whose targets its write may change. */
  begin(position: number): ReadonlyArray<number>
  /** Takes what a write left behind as the baseline of those later steps. */
  advance(scope: CallScope, written: Step, reply: Reply, affected: ReadonlyArray<number>): Effect.Effect<void>
}

/** A write moves on the baselines of only so many later steps of one target, so that its cost has a bound. */
const LOOK_AHEAD = 4

const sealOfAbsent = lazily(() => atOnce(sealFacts({ exists: false })))

/** The URL and each one above it. */
const upwardFrom = (url: string): Array<string> =>
  url.split("/").map((_, index, segments) => segments.slice(0, segments.length - index).join("/"))

const urlOf = ({ request }: Step): string | undefined => request && urlWithoutQuery(request)

const unverified = (step: Step, { warnings = [] }: Findings) =>
  new ToolRefused({
    code: "unverified",
    message: `${nameOfStep(step)} was not sent, because its target could not be read again to see that it is as it was shown. ${warnings.join(" ")}`,
  })

export function makeBaselines(plan: Plan, sealed: ReadonlyArray<Precondition>): Baselines {
  const expected = [...sealed]
  const written = new Set<string | undefined>()
  /** The resources that the plan has written to, and the steps whose baselines have kept up with that. */
  const [touched, keptUp] = [new Set<string>(), new Set<number>()]
  const waiting = new Map<string, Set<number>>()
  for (const [position, { resource }] of plan.entries())
    if (resource !== undefined)
      waiting.set(resource, (waiting.get(resource) ?? new Set<number>()).add(position))

  const verifyOne = Effect.fnUntraced(function* (scope: CallScope, position: number) {
    const [step, facts] = [plan[position], expected[position]?.facts]
    if (!step?.look || facts === undefined) return undefined
    if (touched.has(step.resource ?? "") && !keptUp.has(position)) return undefined
    const found = yield* step.look(readContext(scope, step), {})
    const now = found.facts
    if (!now) return yield* unverified(step, found)
    const isOursNow =
      facts === sealOfAbsent() && upwardFrom(step.resource ?? "").some((url) => written.has(url))
    const change = isOursNow ? undefined : yield* inRotation(() => changeSince(facts, now))
    return change ? yield* changedRefusal(nameOfStep(step), change) : found
  })

  return {
    of: (position) => expected[position] ?? {},
    verify(given, positions) {
      const scope = withSharedReads(given)
      // The others' findings are let go at once, since they hold all that was read.
      const verified = Effect.forEach(
        positions,
        (position, at) => Effect.map(verifyOne(scope, position), (found) => (at === 0 ? found : undefined)),
        SIDE_BY_SIDE,
      )
      return Effect.map(verified, ([first]) => first)
    },
    begin(position) {
      const resource = plan[position]?.resource
      if (resource === undefined) return []
      waiting.get(resource)?.delete(position)
      return upwardFrom(resource).flatMap((url) => [...Iterable.take(waiting.get(url) ?? [], LOOK_AHEAD)])
    },
    advance: Effect.fnUntraced(function* (given, done, reply, affected) {
      const scope = withSharedReads(given)
      written.add(urlOf(done))
      for (const url of done.resource ? upwardFrom(done.resource) : []) touched.add(url)
      for (const position of affected) {
        keptUp.add(position)
        const [step, before] = [plan[position], expected[position]]
        if (!step?.look || before?.facts === undefined) continue
        const isItsAnswer =
          done.upstream?.name === step.upstream?.name &&
          urlOf(done) === step.resource &&
          done.request?.method !== "DELETE"
        const looking = step.look(readContext(scope, step), { answered: isItsAnswer ? reply : undefined })
        const { facts, etag }: Findings = yield* Effect.orElseSucceed(looking, () => ({}))
        if (facts) expected[position] = { ...before, facts: yield* inRotation(() => sealFacts(facts)), etag }
      }
    }),
  }
}
