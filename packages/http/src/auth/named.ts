import { InvalidSettings, nearestOf } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import type { Refusal } from "../Refusal.ts"
import { type Authenticator, lackingScopes, NO_BEARER, type PrincipalOf } from "./Authenticator.ts"

export interface NamedOptions<All extends Readonly<Record<string, Authenticator>>> {
  readonly authenticators: All
  /** Alternatives, each one authenticator with the scopes that it needs. By default any of them will do. */
  readonly requires?: ReadonlyArray<{ readonly [Name in keyof All]?: ReadonlyArray<string> }> | undefined
}

/** A credential that was recognised, or could not be checked, says more than one that was not there. */
const weightOf = ({ status, oauth }: Refusal): number => status + (oauth ? 0.5 : 0)

/** The first alternative that a request meets decides who it is from. */
export function named<All extends Readonly<Record<string, Authenticator>>>({
  authenticators,
  requires,
}: NamedOptions<All>): Authenticator<PrincipalOf<All[keyof All]>>
export function named({
  authenticators,
  requires,
}: NamedOptions<Record<string, Authenticator>>): Authenticator {
  const alternatives = requires ?? Object.keys(authenticators).map((name) => ({ [name]: [] }))
  const scopeSets = new Map<string, Array<ReadonlyArray<string>>>()
  for (const [name, scopes = []] of alternatives.flatMap((alternative) => Object.entries(alternative)))
    scopeSets.set(name, [...(scopeSets.get(name) ?? []), scopes])
  const keyTakers = [...scopeSets.keys()].flatMap((name) => authenticators[name]?.keyHeaders ?? [])

  return {
    knowsNoPerson: [...scopeSets.keys()].every((name) => authenticators[name]?.knowsNoPerson),
    keyHeaders:
      keyTakers.length > 0 ? (key) => [...new Map(keyTakers.flatMap((headers) => headers(key)))] : undefined,
    check(kind) {
      const namesOne = (names: Array<string>) =>
        names.length === 1 && names.every((name) => Object.hasOwn(authenticators, name))
      if (alternatives.length === 0 || !alternatives.map((one) => Object.keys(one)).every(namesOne)) {
        throw new InvalidSettings({
          message: `requires needs at least one alternative, and each must name exactly one of the authenticators: ${Object.keys(authenticators).join(", ")}.`,
        })
      }
      for (const name of scopeSets.keys()) authenticators[name]?.check?.(kind)
    },
    authenticate: Effect.fnUntraced(function* (request, resource) {
      const refusals: Array<Refusal> = []
      for (const [name, sets] of scopeSets) {
        const tried = yield* Effect.result(
          authenticators[name]?.authenticate(request, resource) ?? Effect.fail(NO_BEARER),
        )
        if (Result.isFailure(tried)) {
          refusals.push(tried.failure)
          continue
        }
        const { caller, oauth } = tried.success
        const { scopes, isMet } = nearestOf(sets, caller.scopes)
        if (isMet) return { ...tried.success, caller: { ...caller, authenticator: name } }
        refusals.push(lackingScopes(scopes, oauth))
      }
      return yield* Effect.fail(refusals.toSorted((a, b) => weightOf(b) - weightOf(a))[0] ?? NO_BEARER)
    }),
  }
}
