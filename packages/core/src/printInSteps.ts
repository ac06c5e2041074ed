import { canonicalJson, exactDigits, isList, type Json, type JsonObject } from "./json.ts"
import { keysOf } from "./parseInSteps.ts"
import { compare } from "./result/order.ts"
import { mayFit } from "./result/size.ts"
import { sortInSteps } from "./sortInSteps.ts"
import type { Steps } from "./turns.ts"

/** About how many characters are printed in one step. */
const PRINT_STEP = 16 * 1024

type Print = (value: Json) => string

/** Writes what `print` gives for the value, a piece at a time. It only takes long values apart. */
export function* printInPieces(
  root: Json,
  print: Print,
  write: (piece: string) => unknown,
  step = PRINT_STEP,
): Steps<void> {
  let [parts, size] = [new Array<string>(), 0]

  function add(part: string): void {
    parts.push(part)
    size += part.length
  }

  function flush(): void {
    write(parts.join(""))
    parts = []
    size = 0
  }

  /** Adds a short value now, and gives the steps that add a long one. */
  function begin(value: Json): Steps<void> | undefined {
    const isLong = !mayFit(value, step)
    if (isLong && typeof value === "object" && value !== null) return addMembers(value)
    if (isLong && typeof value === "string" && exactDigits(value) === undefined) return addText(value)
    add(print(value))
    return undefined
  }

  function* addText(text: string): Steps<void> {
    add('"')
    for (let from = 0, to = 0; from < text.length; from = to) {
      to = from + step + 1
      // A surrogate pair stays whole.
      if ((text.codePointAt(to - 1) ?? 0) > 0xffff) to++
      add(print(text.slice(from, to)).slice(1, -1))
      yield flush()
    }
    add('"')
  }

  function* addMembers(value: ReadonlyArray<Json> | JsonObject): Steps<void> {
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
      const long = begin(member)
      if (long) yield* long
      if (size >= step) yield flush()
    }
    add(keys ? "}" : "]")
  }

  yield* begin(root) ?? []
  flush()
}

/** Gives what `print` gives for the value, but can pause. */
export function* printInSteps(root: Json, print: Print, step = PRINT_STEP): Steps<string> {
  if (mayFit(root, step)) return print(root)
  let text = ""
  yield* printInPieces(root, print, (piece) => (text += piece), step)
  return text
}
