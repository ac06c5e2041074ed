import type { Steps } from "./turns.ts"

const SORTED_IN_A_STEP = 4096

/** A stable merge sort that can pause. */
export function* sortInSteps<A>(items: ReadonlyArray<A>, order: (a: A, b: A) => number): Steps<Array<A>> {
  if (items.length <= SORTED_IN_A_STEP) return items.toSorted(order)
  yield
  const left = yield* sortInSteps(items.slice(0, items.length >> 1), order)
  const right = yield* sortInSteps(items.slice(left.length), order)
  const merged: Array<A> = []
  let [l, r] = [0, 0]
  while (l < left.length && r < right.length) {
    const next = order(left[l] as A, right[r] as A) <= 0 ? left[l++] : right[r++]
    if (merged.push(next as A) % SORTED_IN_A_STEP === 0) yield
  }
  return merged.concat(left.slice(l), right.slice(r))
}
