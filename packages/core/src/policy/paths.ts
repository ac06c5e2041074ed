// A rule's JSONPaths. `json-p3` reads them and judges their filters. They are followed here, in one walk that can
// pause, since its own query holds every node at once and overflows the stack on a long list.
import { jsonpath, JSONPathEnvironment, type JSONValue } from "json-p3"
import { isList, type Json } from "../json.ts"
import type { Steps } from "../turns.ts"
import { type Place, walk } from "../walk.ts"

const { FilterSelector, IndexSelector, NameSelector, SliceSelector } = jsonpath.selectors

/** Whether a selector takes this member of a list or an object. */
type Selects = (member: Place, root: Json) => boolean

/** What is left of a path, from one segment on. */
interface Rest {
  readonly selectors: ReadonlyArray<Selects>
  /** It is written with `..`, and so goes on at every depth. */
  readonly descends: boolean
  readonly next: Rest | undefined
}

export interface Paths {
  /** Visits what the paths match, but nothing within a match. The value must not change meanwhile. */
  each(root: Json, visit: (match: Place) => void): Steps<void>
  /** Whether they match one of these places, which lead from the root inwards. */
  readonly cover: (way: ReadonlyArray<Place>) => boolean
}

const environment = new JSONPathEnvironment({ maxRecursionDepth: 500 })

const lengthAround = ({ outer }: Place): number => (isList(outer?.value) ? outer.value.length : 0)

/** RFC 9535, section 2.3.4.2.2. */
function isInSlice(
  { start, stop, step = 1 }: jsonpath.selectors.SliceSelector,
  index: number,
  length: number,
) {
  const bounded = (given: number, least: number) =>
    Math.min(Math.max(given < 0 ? given + length : given, least), length + least)
  if (step > 0) {
    const first = bounded(start ?? 0, 0)
    return index >= first && index < bounded(stop ?? length, 0) && (index - first) % step === 0
  }
  const last = bounded(start ?? length, -1)
  return index <= last && index > bounded(stop ?? -length - 1, -1) && (last - index) % step === 0
}

function selectsOf(selector: jsonpath.JSONPathSelector): Selects {
  if (selector instanceof NameSelector) return ({ step }) => step === selector.name
  if (selector instanceof IndexSelector)
    return (member) => member.step === selector.index + (selector.index < 0 ? lengthAround(member) : 0)
  if (selector instanceof SliceSelector)
    return (member) =>
      typeof member.step === "number" && isInSlice(selector, member.step, lengthAround(member))
  if (!(selector instanceof FilterSelector)) return () => true
  return ({ value, step }, root) =>
    selector.expression.evaluate({
      environment,
      lazy: true,
      currentKey: step,
      currentValue: value as JSONValue,
      rootValue: root as JSONValue,
    })
}

/** Nothing for `$`. Throws for what is not JSONPath. */
const wholeOf = (expression: string): Rest | undefined =>
  environment.compile(expression).segments.reduceRight<Rest | undefined>(
    (next, segment) => ({
      selectors: segment.selectors.map(selectsOf),
      descends: segment.toString().startsWith(".."),
      next,
    }),
    undefined,
  )

type Standing = ReadonlyArray<Rest> | "matched"

/** How the paths stand at a member, from how they stand at what holds it. */
function within(outer: Standing, member: Place, root: Json): Standing {
  if (outer === "matched") return outer
  const inner = outer.filter(({ descends }) => descends)
  for (const { selectors, next } of outer) {
    if (!selectors.some((selects) => selects(member, root))) continue
    if (!next) return "matched"
    if (!inner.includes(next)) inner.push(next)
  }
  return inner
}

/** Throws for an expression that is not JSONPath. */
export function compilePaths(expressions: ReadonlyArray<string>): Paths {
  const wholes = expressions.map(wholeOf)
  const atRoot: Standing = wholes.every((whole) => whole !== undefined) ? wholes : "matched"
  return {
    each(root, visit) {
      const byDepth: Array<Standing> = []
      return walk(root, (place, depth) => {
        const outer = byDepth[depth - 1]
        const standing = (byDepth[depth] = outer ? within(outer, place, root) : atRoot)
        if (standing === "matched") visit(place)
        return standing === "matched" || standing.length === 0 ? "skip" : undefined
      })
    },
    cover: ([root, ...members]) =>
      root !== undefined &&
      members.reduce<Standing>((outer, member) => within(outer, member, root.value), atRoot) === "matched",
  }
}
