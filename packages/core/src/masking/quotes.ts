// JSON that stands within a text, as when an error quotes the object that it refuses.
import { type Json, parseJson, printJson } from "../json.ts"
import { REDACTED } from "../result/Reply.ts"
import type { Steps } from "../turns.ts"

export interface QuoteMask {
  /** Masks a quoted object. It may change it in place. */
  masked(value: Json): Json
  /** Whether a quote that cannot be parsed must go. It is given without its backslashes. */
  withholds(quote: string): boolean
}

/** The start of an object, with the backslashes before its first quotation mark. */
const OPENING = /\{(?:\s|\\{1,16}[nrt]){0,200}(\\{0,15})"[^"\n]{0,300}"\s{0,9}:/
/** A member without its object, as in a diff or in a quote whose start is cut off. */
const MEMBER = /"[^"\s]{1,200}"\s{0,9}:\s{0,9}(?:\\{0,15}"|[{[]|-?[\d.]{1,40}(?:[,}\n]|$))/
const QUOTE = new RegExp(`${OPENING.source}|${MEMBER.source}`, "g")

/** A parse that fails is slow. After so many, the rest of the text counts as one quote. */
const MOST_FAILURES = 200

export const mayHoldQuote = (text: string): boolean => /"\s{0,9}:/.test(text)

/** Where the object ends, or the text that holds it. Each of its own quotation marks has `escapes` backslashes. */
function endOfObject(text: string, start: number, escapes: number): number {
  let [depth, backslashes, isInString] = [0, 0, false]
  for (let at = start; at < text.length; at++) {
    const character = text[at]
    if (character === '"') {
      if (backslashes < escapes) return at - backslashes
      if (backslashes % (2 * escapes + 2) === escapes) isInString = !isInString
    } else if (character === "{" && !isInString) depth++
    else if (character === "}" && !isInString && --depth === 0) return at + 1
    backslashes = character === "\\" ? backslashes + 1 : 0
  }
  return text.length
}

/** The end of the last of the lines that each hold a member. */
function endOfMembers(text: string, start: number): number {
  const endOfLine = (from: number) => (text.indexOf("\n", from) + 1 || text.length + 1) - 1
  let end = endOfLine(start)
  while (end < text.length && MEMBER.test(text.slice(end + 1, endOfLine(end + 1)))) end = endOfLine(end + 1)
  return end
}

/** Such an object is a piece of one whose start is cut off, and with it what says that this is secret. */
const liesWithinJson = (text: string, start: number, end: number): boolean =>
  /":\[?$/.test(text.slice(Math.max(0, start - 3), start)) || /^\]?(\}|,\\*")/.test(text.slice(end, end + 20))

/** The quote as it is if there is nothing to mask. Throws if it is not JSON. */
function maskedObject(quote: string, escapes: number, mask: QuoteMask): string {
  if (escapes > 0)
    return JSON.stringify(maskedObject(JSON.parse(`"${quote}"`), escapes >> 1, mask)).slice(1, -1)
  const value = parseJson(quote)
  const [whole, shown] = [printJson(value), printJson(mask.masked(value))]
  return shown === whole ? quote : shown
}

function parsedAndMasked(quote: string, escapes: number, mask: QuoteMask): string | undefined {
  try {
    return maskedObject(quote, escapes, mask)
  } catch {
    return undefined
  }
}

export function* withQuotesMasked(text: string, mask: QuoteMask): Steps<string> {
  const quotes = new RegExp(QUOTE)
  let [shown, from, failures] = ["", 0, 0]
  for (let found = quotes.exec(text); found; found = quotes.exec(text)) {
    const escapes = found[1]?.length
    let [start, end] = [
      found.index,
      escapes === undefined ? found.index : endOfObject(text, found.index, escapes),
    ]
    const isWhole = escapes !== undefined && !liesWithinJson(text, start, end)
    if (!isWhole) {
      // What stands just before it may be the end of a value.
      while (start > from && /\S/.test(text.charAt(start - 1))) start--
      end = endOfMembers(text, end)
    }
    if (failures > MOST_FAILURES) end = text.length
    const quote = text.slice(start, end)
    const masked = isWhole ? parsedAndMasked(quote, escapes, mask) : undefined
    if (isWhole && masked === undefined) failures++
    shown += text.slice(from, start)
    shown += masked ?? (mask.withholds(quote.replaceAll("\\", "")) ? REDACTED : quote)
    from = quotes.lastIndex = end
    yield
  }
  return shown + text.slice(from)
}
