// JSON that stands within a text, as when an error quotes the object that it refuses.
import { type Json, parseJson, printJson } from "../json.ts"
import { parseInSteps } from "../parseInSteps.ts"
import { printInSteps } from "../printInSteps.ts"
import { REDACTED } from "../result/Reply.ts"
import { findInSteps, replaceInSteps, SEARCH_STEP, Splice } from "../searchInSteps.ts"
import type { Steps } from "../turns.ts"

export interface QuoteMask {
  /** Masks a quoted object. It may change it in place. */
  masked(value: Json): Steps<Json>
  /** Whether a quote that cannot be parsed must go. It is given without its backslashes. */
  withholds(quote: string): Steps<boolean>
}

/** The start of an object, with the backslashes before its first quotation mark. */
const OPENING = /\{(?:\s|\\{1,16}[nrt]){0,200}(\\{0,15})"[^"\n]{0,300}"\s{0,9}:/
/** A member without its object, as in a diff or in a quote whose start is cut off. */
const MEMBER = /"[^"\s]{1,200}"\s{0,9}:\s{0,9}(?:\\{0,15}"|[{[]|-?[\d.]{1,40}(?:[,}\n]|$))/g
const QUOTE = new RegExp(`${OPENING.source}|${MEMBER.source}`, "g")

/** A parse that fails is slow. After so many, the rest of the text counts as one quote. */
const MOST_FAILURES = 200

/** A long text is not looked at. */
export const mayHoldQuote = (text: string): boolean => text.length > SEARCH_STEP || /"\s{0,9}:/.test(text)

/** Where the object ends, or the text that holds it. Each of its own quotation marks has `escapes` backslashes. */
function* endOfObject(text: string, start: number, escapes: number): Steps<number> {
  let [depth, backslashes, isInString] = [0, 0, false]
  for (let at = start; at < text.length; at++) {
    const character = text[at]
    if (character === '"') {
      if (backslashes < escapes) return at - backslashes
      if (backslashes % (2 * escapes + 2) === escapes) isInString = !isInString
    } else if (character === "{" && !isInString) depth++
    else if (character === "}" && !isInString && --depth === 0) return at + 1
    backslashes = character === "\\" ? backslashes + 1 : 0
    if ((at + 1) % SEARCH_STEP === 0) yield
  }
  return text.length
}

/** The start of the word that ends at `end`, but nothing before `from`. */
function* startOfWord(text: string, from: number, end: number): Steps<number> {
  let start = end
  while (start > from && /\S/.test(text.charAt(start - 1))) if (--start % SEARCH_STEP === 0) yield
  return start
}

/** The end of the last of the lines that each hold a member. */
function* endOfMembers(text: string, start: number): Steps<number> {
  const endOfLine = (from: number) => (text.indexOf("\n", from) + 1 || text.length + 1) - 1
  let end = endOfLine(start)
  while (end < text.length && (yield* findInSteps(text.slice(end + 1, endOfLine(end + 1)), MEMBER))) {
    end = endOfLine(end + 1)
    yield
  }
  return end
}

/** Such an object is a piece of one whose start is cut off, and with it what says that this is secret. */
const liesWithinJson = (text: string, start: number, end: number): boolean =>
  /":\[?$/.test(text.slice(Math.max(0, start - 3), start)) || /^\]?(\}|,\\*")/.test(text.slice(end, end + 20))

/** The quote as it is if there is nothing to mask. Throws if it is not JSON. */
function* maskedObject(quote: string, escapes: number, mask: QuoteMask): Steps<string> {
  if (escapes > 0) {
    const unescaped = (yield* parseInSteps(`"${quote}"`, JSON.parse)) as string
    const masked = yield* maskedObject(unescaped, escapes >> 1, mask)
    return (yield* printInSteps(masked, JSON.stringify)).slice(1, -1)
  }
  const value = yield* parseInSteps(quote, parseJson)
  const whole = yield* printInSteps(value, printJson)
  const shown = yield* printInSteps(yield* mask.masked(value), printJson)
  return shown === whole ? quote : shown
}

function* parsedAndMasked(quote: string, escapes: number, mask: QuoteMask): Steps<string | undefined> {
  try {
    return yield* maskedObject(quote, escapes, mask)
  } catch {
    return undefined
  }
}

function* keptOrWithheld(quote: string, mask: QuoteMask): Steps<string> {
  return (yield* mask.withholds(yield* replaceInSteps(quote, /\\+/g, () => ""))) ? REDACTED : quote
}

export function* withQuotesMasked(text: string, mask: QuoteMask): Steps<string> {
  const shown = new Splice(text)
  let [from, failures] = [0, 0]
  for (let found; (found = yield* findInSteps(text, QUOTE, from));) {
    const escapes = found[1]?.length
    let start = found.index
    let end = escapes === undefined ? start : yield* endOfObject(text, start, escapes)
    const isWhole = escapes !== undefined && !liesWithinJson(text, start, end)
    if (!isWhole) {
      // What stands just before it may be the end of a value.
      start = yield* startOfWord(text, from, start)
      end = yield* endOfMembers(text, end)
    }
    if (failures > MOST_FAILURES) end = text.length
    const quote = text.slice(start, end)
    const parsed = isWhole ? yield* parsedAndMasked(quote, escapes, mask) : undefined
    if (isWhole && parsed === undefined) failures++
    const masked = parsed ?? (yield* keptOrWithheld(quote, mask))
    if (masked !== quote) shown.replace(start, end, masked)
    from = end
    yield
  }
  return shown.text()
}
