export interface Listeners {
  /** Gives the way to stop listening. */
  readonly add: (listener: () => void) => () => void
  readonly tell: () => void
}

export function makeListeners(): Listeners {
  const listeners = new Set<() => void>()
  return {
    add(listener) {
      listeners.add(listener)
      return () => void listeners.delete(listener)
    },
    tell: () => listeners.forEach((listener) => listener()),
  }
}
