// Places within a value, and how they lie to each other.
import { entriesOf, isObject, type Json, type Location, memberOf } from "@countersign/core"
import { objectOf } from "../model/loose.ts"

export type FieldPath = ReadonlyArray<string>

/** The places of a value's scalars, lists and empty objects. */
export function leavesOf(value: Json | undefined, steps: FieldPath = []): Array<FieldPath> {
  const members = entriesOf(objectOf(value))
  if (members.length > 0) return members.flatMap(([key, member]) => leavesOf(member, [...steps, key]))
  return steps.length > 0 || !isObject(value) ? [steps] : []
}

/** The root, and then the value after each step. */
export function valuesAlong(root: Json | undefined, steps: FieldPath): Array<Json | undefined> {
  const values = [root]
  for (const step of steps) values.push(memberOf(values.at(-1), step))
  return values
}

/** Places by their steps. What lies within one of them is left out. */
interface Tree {
  place?: FieldPath
  readonly branches: Map<string, Tree>
}

function treeOf(places: ReadonlyArray<FieldPath>): Tree {
  const root: Tree = { branches: new Map() }
  for (const place of places) {
    let tree = root
    for (const step of place) {
      if (tree.place) break
      const branch = tree.branches.get(step) ?? { branches: new Map() }
      tree.branches.set(step, branch)
      tree = branch
    }
    tree.place ??= place
    tree.branches.clear()
  }
  return root
}

const placesIn = ({ place, branches }: Tree): Array<FieldPath> =>
  place ? [place] : [...branches.values()].flatMap(placesIn)

/** Each place once, and none that lies within another. */
export const outermost = (places: ReadonlyArray<FieldPath>): Array<FieldPath> => placesIn(treeOf(places))

/** Tells whether a place is one of these, or lies within or around one. */
export function overlapping(places: ReadonlyArray<FieldPath>): (steps: Location) => boolean {
  const root = places.length > 0 ? treeOf(places) : undefined
  return (steps) => {
    let tree = root
    for (const step of steps) if (tree && !tree.place) tree = tree.branches.get(String(step))
    return tree !== undefined
  }
}
