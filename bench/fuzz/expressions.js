import { range } from "../inputs.js"

const LEAVES = [
  "@",
  "$",
  "items",
  "items[]",
  "items[0]",
  "*",
  "id",
  "name",
  "owner",
  "'a '",
  "`1`",
  "`[1, 2]`",
  "to_string(@)",
]
const OF_ONE =
  "length keys values items reverse sort sum max to_string to_array to_number upper trim trim_left trim_right from_items type".split(
    " ",
  )
const OF_TWO = "join contains find_first find_last split starts_with trim_right merge zip not_null".split(" ")
const BY_KEY = ["sort_by", "max_by", "group_by"]
const DOUBLINGS = ["[@, @]", "[@, @][]", "join('', [@, @])", "{a: @, b: @}", "to_string([@, @])"]

/** A JMESPath expression, which is more often costly than sensible. */
export function expression(random, depth = 3) {
  if (depth === 0) return random.pick(LEAVES)
  const inner = () => expression(random, random.below(depth))
  return random.pick([
    () => `${inner()} | ${inner()}`,
    () => `${inner()} | [].[${inner()}]`,
    () => `items[?${inner()} ${random.pick(["==", "!=", "<", "&&"])} ${inner()}].{a: ${inner()}}`,
    () => `${inner()} | *.[${inner()}]`,
    () => `${inner()} | [${random.pick(["::-1", "1:", "::2"])}]`,
    () => `${random.pick(OF_ONE)}(${inner()})`,
    () => `${random.pick(OF_TWO)}(${inner()}, ${inner()})`,
    () => `${random.pick(BY_KEY)}(items, &${inner()})`,
    () => `map(&${inner()}, ${inner()})`,
    () => `(let $a = ${inner()} in items[].[$a, ${inner()}])`,
    () => {
      const doubling = random.pick(DOUBLINGS)
      const doubled = range(1 + random.below(26), () => doubling).join(" | ")
      return `${inner()} | ${doubled} | ${random.chance(0.5) ? `${random.pick(OF_ONE)}(@)` : `${random.pick(OF_TWO)}(@, @)`}`
    },
  ])()
}
