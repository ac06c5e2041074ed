import { isDeepStrictEqual } from "node:util"
import { groupedBy, isObject, type Json, memberOf, type Steps, valueAt } from "@countersign/core"
import { listOf, objectOf } from "../loose.ts"
import { listPathsIn } from "./signs.ts"

type Path = ReadonlyArray<string>
type List = ReadonlyArray<Json>

export function* isSameList(one: List, other: List): Steps<boolean> {
  if (one.length !== other.length) return false
  for (const [index, item] of one.entries()) {
    if (!isDeepStrictEqual(item, other[index])) return false
    yield
  }
  return true
}

/** Links to a page's neighbours, of which only the last page's hold. */
const isNavigation = (path: Path, lists: ReadonlyArray<List>): boolean =>
  /^_?links?$/i.test(path.join()) &&
  lists.every((links) => links.every((link) => isObject(link) && ("rel" in link || "relation" in link)))

function* isRepeated([first = [], ...others]: ReadonlyArray<List>): Steps<boolean> {
  for (const other of others) if (!(yield* isSameList(first, other))) return false
  return true
}

/** A copy with each list at its path. Each object on the way is copied once, however many lists it holds. */
function withLists(root: Json | undefined, lists: ReadonlyArray<readonly [Path, List]>, depth = 0): Json {
  const here = lists.findLast(([path]) => path.length === depth)
  if (here || lists.length === 0) return here?.[1] ?? root ?? null
  const changed = [...groupedBy(lists, ([path]) => path[depth] ?? "")].map(([key, within]) => [
    key,
    withLists(memberOf(root, key), within, depth + 1),
  ])
  return { ...objectOf(root), ...Object.fromEntries(changed) }
}

/** The last page with the lists of all. Beside the items, a list that every page repeats, as of columns, stays one. */
export function* joined(pages: ReadonlyArray<Json>, items: Path): Steps<Json> {
  const paths = new Map([[items.join("."), items]])
  for (const page of pages) for (const path of yield* listPathsIn(page)) paths.set(path.join("."), path)
  const whole: Array<readonly [Path, List]> = []
  for (const [name, path] of paths) {
    const lists = pages.map((page) => listOf(valueAt(page, path)))
    const stays = name !== items.join(".") && (isNavigation(path, lists) || (yield* isRepeated(lists)))
    if (!stays) whole.push([path, new Array<Json>().concat(...lists)])
    yield
  }
  return withLists(pages.at(-1), whole)
}
