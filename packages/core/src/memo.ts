/** Keeps what `make` derives from a key for as long as the key lives. */
export function keptWith<K extends object, A>(make: (key: K) => A): (key: K) => A {
  const kept = new WeakMap<K, A>()
  return (key) => {
    if (!kept.has(key)) kept.set(key, make(key))
    return kept.get(key) as A
  }
}

/** Makes the value at its first use. */
export function lazily<A>(make: () => A): () => A {
  let kept: { readonly value: A } | undefined
  return () => (kept ??= { value: make() }).value
}
