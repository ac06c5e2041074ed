/** Keeps what `make` derives from a key for as long as the key lives. */
export function keptWith<K extends object, A>(make: (key: K) => A): (key: K) => A {
  const kept = new WeakMap<K, A>()
  return (key) => {
    let value = kept.get(key)
    if (value === undefined) kept.set(key, (value = make(key)))
    return value
  }
}

const MOST_NAMES = 5000
const LONGEST_NAME = 200

/** A key, to be read for what it means. A very long one is data, and matching it would only take time. */
export const asName = (key: string): string => (key.length > LONGEST_NAME ? "" : key)

/** Keeps what `make` derives from a name, since the same few come back in every answer. */
export function keptByName<A>(make: (name: string) => A): (name: string) => A {
  const kept = new Map<string, A>()
  return (name) => {
    let value = kept.get(name)
    if (value !== undefined) return value
    value = make(name)
    if (kept.size === MOST_NAMES) kept.clear()
    if (name.length <= LONGEST_NAME) kept.set(name, value)
    return value
  }
}

/** Makes the value at its first use. */
export function lazily<A>(make: () => A): () => A {
  let kept: { readonly value: A } | undefined
  return () => (kept ??= { value: make() }).value
}

/** Calls that arrive while `work` runs share its outcome, if their first argument is the same. Nothing is kept after. */
export function singleFlight<Args extends ReadonlyArray<unknown>, A>(
  work: (...args: Args) => Promise<A>,
): (...args: Args) => Promise<A> {
  const running = new Map<unknown, Promise<A>>()
  return (...args) => {
    const [key] = args
    const flight = running.get(key) ?? work(...args).finally(() => running.delete(key))
    running.set(key, flight)
    return flight
  }
}
