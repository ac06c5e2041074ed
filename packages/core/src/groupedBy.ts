/** As `Map.groupBy`, which Node 20 lacks. */
export function groupedBy<A, Key>(items: Iterable<A>, keyOf: (item: A) => Key): Map<Key, [A, ...Array<A>]> {
  const groups = new Map<Key, [A, ...Array<A>]>()
  for (const item of items) {
    const key = keyOf(item)
    if (!groups.get(key)?.push(item)) groups.set(key, [item])
  }
  return groups
}

/** One item for each key: the last, in the place of the first. */
export const distinctBy = <A>(items: ReadonlyArray<A>, keyOf: (item: A) => unknown): Array<A> => [
  ...new Map(items.map((item) => [keyOf(item), item])).values(),
]
