// Regular expressions over a text that may be long. Each is global, looks at nothing before its match, and shows
// within a few thousand characters that it matches. The match itself may be longer.
import type { Steps } from "./turns.ts"

/** The characters that are searched in one step. */
export const SEARCH_STEP = 128 * 1024
const REACH = 8 * 1024
const MATCHES_IN_A_STEP = 512

/** The first match at `from` or later. */
export function* findInSteps(text: string, pattern: RegExp, from = 0): Steps<RegExpExecArray | null> {
  let at = from
  for (; text.length - at > SEARCH_STEP; at += SEARCH_STEP) {
    const found = text.slice(at, at + SEARCH_STEP + REACH).search(pattern)
    if (found >= 0 && found < SEARCH_STEP) break
    yield
  }
  pattern.lastIndex = at
  return pattern.exec(text)
}

/** Visits each match in order. No match may be empty. */
export function* eachMatch(
  text: string,
  pattern: RegExp,
  visit: (match: RegExpExecArray) => void,
): Steps<void> {
  for (let [from, count] = [0, 1]; ; count++) {
    const match = yield* findInSteps(text, pattern, from)
    if (!match) return
    visit(match)
    const end = match.index + match[0].length
    if (count % MATCHES_IN_A_STEP === 0 || Math.floor(end / SEARCH_STEP) > from / SEARCH_STEP) yield
    from = end
  }
}

/** A text whose parts are replaced from left to right. */
export class Splice {
  readonly #whole: string
  #done = ""
  #parts: Array<string> = []
  #from = 0

  constructor(whole: string) {
    this.#whole = whole
  }

  replace(start: number, end: number, replacement: string): void {
    this.#parts.push(this.#whole.slice(this.#from, start), replacement)
    this.#from = end
    // With `+=` alone, V8 would join millions of parts in one go when the text is first read.
    if (this.#parts.length > MATCHES_IN_A_STEP) this.#done += this.#parts.splice(0).join("")
  }

  text(): string {
    return this.#done + this.#parts.join("") + this.#whole.slice(this.#from)
  }
}

/** As `replace`. A match stays as it is where `replacement` gives nothing. */
export function* replaceInSteps(
  text: string,
  pattern: RegExp,
  replacement: (match: RegExpExecArray) => string | undefined,
): Steps<string> {
  const splice = new Splice(text)
  yield* eachMatch(text, pattern, (match) => {
    const replaced = replacement(match)
    if (replaced !== undefined) splice.replace(match.index, match.index + match[0].length, replaced)
  })
  return splice.text()
}
