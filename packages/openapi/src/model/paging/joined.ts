import { isDeepStrictEqual } from "node:util"
import { isObject, type Json, valueAt } from "@countersign/core"
import { listOf } from "../loose.ts"
import { withValue } from "../paths.ts"
import { listPathsIn } from "./signs.ts"

type Path = ReadonlyArray<string>

/** Links to a page's neighbours, of which only the last page's hold. */
const isNavigation = (path: Path, lists: ReadonlyArray<Json>): boolean =>
  /^_?links?$/i.test(path.join()) &&
  lists.flat().every((link) => isObject(link) && ("rel" in link || "relation" in link))

/** The last page with the lists of all. Beside the items, a list that every page repeats, as of columns, stays one. */
export function joined(pages: ReadonlyArray<Json>, items: Path): Json {
  const paths = new Map([items, ...pages.flatMap(listPathsIn)].map((path) => [path.join("."), path]))
  return [...paths].reduce(
    (whole, [name, path]) => {
      const lists = pages.map((page) => listOf(valueAt(page, path)))
      const stays =
        name !== items.join(".") &&
        (isNavigation(path, lists) || lists.every((list) => isDeepStrictEqual(list, lists[0])))
      return stays ? whole : withValue(whole, path, lists.flat())
    },
    pages.at(-1) ?? null,
  )
}
