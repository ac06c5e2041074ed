// Targets that a preview compares, in the shapes that cost it most. At a `share` of 1 each is just within its limit.
import { item, range } from "../inputs.js"

const fields = (count, valueOf) => Object.fromEntries(range(count, (n) => [`fieldName${n}`, valueOf(n)]))

/** Two things of one shape differ wherever `valueOf` does. */
export const THINGS = {
  records: (share, valueOf) => ({
    id: 1,
    items: range(5400 * share, (n) => ({ id: n, name: valueOf(n), owner: item(n).owner, tags: ["a", "b"] })),
  }),
  table: (share, valueOf) => fields(2900 * share, (n) => ({ name: valueOf(n), size: { bytes: n } })),
  fields: (share, valueOf) => fields(11_900 * share, valueOf),
  "long-paths": (share, valueOf) =>
    range(40, () => "a long name".repeat(9)).reduce(
      (inner, key) => ({ [key]: inner }),
      fields(330 * share, valueOf),
    ),
  "wide-item": (share, valueOf) => ({ id: 1, items: [fields(11_900 * share, valueOf)] }),
  words: (share, valueOf) => ({ id: 1, items: range(49_000 * share, valueOf) }),
  file: (share, valueOf) => ({ id: 1, content: range(100_000 * share, (n) => `é ${valueOf(n)}`).join("\n") }),
}

export const SHARES = [0.01, 0.2, 1]

export const heldAt = (n) => `held ${n}`
