/**
 * As `{ ...base, ...more }`, for objects of ours that are made often. On Node 20 a spread that adds a key gives each
 * result a hidden class of its own, which slows all that reads it.
 */
export const extended = <A extends object, B extends object>(base: A, more: B): A & B =>
  Object.assign({}, base, more)
