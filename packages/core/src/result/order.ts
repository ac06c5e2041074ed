import { isLongNumber } from "../json.ts"

type Key = number | bigint | string

/** A number, also one that is a string of digits here because a double cannot hold it. */
export function numberOf(value: unknown): number | bigint | undefined {
  if (typeof value === "number") return value
  if (typeof value !== "string" || !isLongNumber(value)) return undefined
  return /^-?\d{1,100}$/.test(value) ? BigInt(value) : Number(value)
}

export const compare = (a: Key, b: Key): number => (a < b ? -1 : a > b ? 1 : 0)

function sortKeysOf(values: ReadonlyArray<unknown>): ReadonlyArray<Key> {
  const numbers = values.map(numberOf)
  if (numbers.every((number) => number !== undefined)) return numbers
  if (values.every((value) => typeof value === "string")) return values
  throw new Error("what is put in order must be all numbers or all strings")
}

/**
 * `sort`, `min` and `max`, with or without `_by`. The library's own know no long numbers, sort numbers as text,
 * and find no `max_by` among strings.
 */
export function ordered<A>(
  name: string,
  items: ReadonlyArray<A>,
  values: ReadonlyArray<unknown>,
): Array<A> | A | null {
  const direction = name.startsWith("max") ? -1 : 1
  const keys = sortKeysOf(values)
  const order = (a: number, b: number) => direction * compare(keys[a] ?? 0, keys[b] ?? 0)
  const positions = [...keys.keys()]
  if (name.startsWith("sort")) return positions.sort(order).map((position) => items[position] as A)
  return items[positions.reduce((best, next) => (order(next, best) < 0 ? next : best), 0)] ?? null
}
