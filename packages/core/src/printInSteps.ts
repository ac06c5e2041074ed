import { canonicalJson, isList, type Json, type JsonObject } from "./json.ts"
import { keysOf } from "./parseInSteps.ts"
import { compare } from "./result/order.ts"
import { mayFit } from "./result/size.ts"
import { sortInSteps } from "./sortInSteps.ts"
import type { Steps } from "./turns.ts"

/** About how many characters are printed in one step. */
const PRINT_STEP = 16 * 1024

type Long = ReadonlyArray<Json> | JsonObject

/** Gives what `print` gives for the value, but can pause. It only takes long lists and objects apart. */
export function* printInSteps(root: Json, print: (value: Json) => string, step = PRINT_STEP): Steps<string> {
  const isLong = (value: Json): value is Long => typeof value === "object" && !mayFit(value, step)
  let [text, parts, size] = ["", new Array<string>(), 0]

  function add(part: string): void {
    parts.push(part)
    size += part.length
  }

  function* addLong(value: Long): Steps<void> {
    yield
    const given = isList(value) ? undefined : keysOf(value)
    const keys = given && print === canonicalJson ? yield* sortInSteps(given, compare) : given
    const members = value as ReadonlyArray<Json> & JsonObject
    let comma = ""
    add(keys ? "{" : "[")
    for (let at = 0; at < (keys ?? members).length; at++) {
      const key = keys?.[at]
      const member = key === undefined ? (members[at] ?? null) : members[key]
      if (member === undefined) continue
      add(key === undefined ? comma : `${comma}${print(key)}:`)
      comma = ","
      if (isLong(member)) yield* addLong(member)
      else add(print(member))
      if (size < step) continue
      text += parts.join("")
      parts = []
      size = 0
      yield
    }
    add(keys ? "}" : "]")
  }

  if (!isLong(root)) return print(root)
  yield* addLong(root)
  return text + parts.join("")
}
