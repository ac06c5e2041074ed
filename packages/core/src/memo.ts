/** Keeps what `make` derives from a key for as long as the key lives. */
export function keptWith<K extends object, A>(make: (key: K) => A): (key: K) => A {
  const kept = new WeakMap<K, A>()
  return (key) => {
    let value = kept.get(key)
    if (value === undefined) kept.set(key, (value = make(key)))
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
