import { isList, type Json } from "./json.ts"
import { keysOf } from "./parseInSteps.ts"
import type { Steps } from "./turns.ts"

export type Location = ReadonlyArray<string | number>

/** A value, and the way back to the root. */
export interface Place {
  readonly value: Json
  readonly step: string | number
  readonly outer?: Place | undefined
}

/** The places from the root to this one. */
export function wayTo(place: Place): Array<Place> {
  const way = [place]
  for (let at = place.outer; at; at = at.outer) way.push(at)
  return way.reverse()
}

export const locationOf = (place: Place): Location =>
  wayTo(place)
    .slice(1)
    .map(({ step }) => step)

export const VALUES_IN_A_STEP = 4096

/** A list or an object whose members are being visited. */
interface Open {
  readonly place: Place
  readonly keys: ReadonlyArray<string> | undefined
  next: number
}

/** Visits each value in the order in which it is written. `visit` may `skip` what a value holds, or `stop`. */
export function* walk(
  root: Json,
  visit: (place: Place, depth: number) => "skip" | "stop" | void,
): Steps<void> {
  const open: Array<Open> = []
  let place: Place | undefined = { value: root, step: "" }
  for (let visited = 1; place; visited++) {
    const { value } = place
    const wish = visit(place, open.length)
    if (wish === "stop") return
    if (wish !== "skip" && typeof value === "object" && value !== null)
      open.push({ place, keys: isList(value) ? undefined : keysOf(value), next: 0 })
    if (visited % VALUES_IN_A_STEP === 0) yield
    place = nextIn(open)
  }
}

/** Closes what has no member left. */
function nextIn(open: Array<Open>): Place | undefined {
  for (let last = open.at(-1); last; open.pop(), last = open.at(-1)) {
    const { place: outer, keys } = last
    const members = outer.value as ReadonlyArray<Json> & Readonly<Record<string, Json | undefined>>
    if (last.next === (keys ?? members).length) continue
    const step = keys?.[last.next] ?? last.next
    last.next++
    return { value: members[step] ?? null, step, outer }
  }
  return undefined
}
