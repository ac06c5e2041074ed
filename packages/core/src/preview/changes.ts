import { fieldName } from "../arguments.ts"
import { isList, isObject, type Json, memberOf } from "../json.ts"
import type { Change } from "./Findings.ts"

/**
 * The fields that differ. In a `merge`, a field that `after` leaves out stays as it is and null removes one.
 * In a `replace`, `after` is the whole new value.
 */
export function changesBetween(before: Json, after: Json, mode: "merge" | "replace"): Array<Change> {
  function compare(
    old: Json | undefined,
    next: Json | undefined,
    steps: Array<string | number>,
  ): Array<Change> {
    if (isObject(old) && isObject(next)) {
      const keys = new Set([...Object.keys(next), ...(mode === "replace" ? Object.keys(old) : [])])
      return [...keys].flatMap((key) => compare(memberOf(old, key), memberOf(next, key), [...steps, key]))
    }
    if (mode === "replace" && isList(old) && isList(next) && old.length === next.length) {
      return next.flatMap((item, index) => compare(old[index], item, [...steps, index]))
    }
    if (JSON.stringify(old ?? null) === JSON.stringify(next ?? null)) return []
    return [{ field: steps.length > 0 ? fieldName(steps) : "(the whole value)", before: old, after: next }]
  }
  return compare(before, after, [])
}
