import { InvalidSettings, messageOf } from "../errors.ts"
import type { Json } from "../json.ts"
import { mayHoldQuote, type QuoteMask, withQuotesMasked } from "../masking/quotes.ts"
import type { Reveal } from "../masking/secrets.ts"
import { REDACTED, type Redaction } from "../result/Reply.ts"
import type { Steps } from "../turns.ts"
import { type Place, VALUES_IN_A_STEP, walk } from "../walk.ts"
import { compilePaths, type Paths } from "./paths.ts"

function compile(
  expressions: ReadonlyArray<string>,
  key: "redact" | "reveal",
  at: string | undefined,
): Paths {
  for (const expression of expressions) {
    try {
      compilePaths([expression])
    } catch (error) {
      throw new InvalidSettings({
        message: `${at ? `${at}: ` : ""}${key}: "${expression}" is not JSONPath, such as $.data.* or $..password: ${messageOf(error)}`,
      })
    }
  }
  return compilePaths(expressions)
}

/** Such a path cannot be meant for a list of lines. Any other, such as `$[*].key`, would reach deeper within a line. */
const BEGINS_WITH_NAME = /^\$\s*(\.[^.*]|\[\s*['"])/

export function compileReveal(expressions: ReadonlyArray<string>, at?: string): Array<Reveal> {
  if (expressions.length === 0) return []
  const fromRoot = compile(expressions, "reveal", at)
  const fromLine = compilePaths(expressions.filter((expression) => BEGINS_WITH_NAME.test(expression)))
  return [(way, from) => (from === "line" ? fromLine : fromRoot).cover(way)]
}

/** Changes the value in place, but only once all is found: a filter may look at what another path takes out. */
function* withoutMatches(root: Json, paths: Paths): Steps<Json> {
  // There may be millions, which take less room in two lists than as places.
  const [holders, steps] = [new Array<Json | undefined>(), new Array<Place["step"]>()]
  yield* paths.each(root, ({ outer, step }) => {
    holders.push(outer?.value)
    steps.push(step)
  })
  for (const [at, step] of steps.entries()) {
    if (!holders[at]) return REDACTED
    Object.defineProperty(holders[at], step, { value: REDACTED })
    if ((at + 1) % VALUES_IN_A_STEP === 0) yield
  }
  return root
}

/** Takes out what the paths match, and then masks the quotes in each text that is left. */
function* redacted(whole: Json, paths: Paths, inQuotes: QuoteMask): Steps<Json> {
  const root = yield* withoutMatches(whole, paths)
  const texts: Array<Place> = []
  yield* walk(root, (place) => {
    if (typeof place.value === "string" && mayHoldQuote(place.value)) texts.push(place)
  })
  for (const { outer, step, value: text } of texts) {
    const value = yield* withQuotesMasked(text as string, inQuotes)
    if (!outer) return value
    Object.defineProperty(outer.value, step, { value })
    yield
  }
  return root
}

/** The last name of a path, and the wildcards after it. */
const LAST_NAME = /\.([A-Za-z_]\w*)((?:\.\*|\[\*\])*)$/

/** A quote may be of any part of the thing, so there the end of a path counts at any depth. */
function quoteMaskOf(expressions: ReadonlyArray<string>): QuoteMask {
  const ends = expressions.map((expression) => LAST_NAME.exec(expression))
  const anywhere = compilePaths([...expressions, ...ends.flatMap((end) => (end ? `$.${end[0]}` : []))])
  const mask: QuoteMask = {
    masked: (value) => redacted(value, anywhere, mask),
    *withholds(quote) {
      for (const end of ends) {
        if (!end || quote.includes(`${end[1]}"`)) return true
        yield
      }
      return false
    },
  }
  return mask
}

/** Replaces what the expressions match. An answer in which they cannot be looked for is withheld. */
export function compileRedaction(expressions: ReadonlyArray<string>, at?: string): Redaction {
  const paths = compile(expressions, "redact", at)
  const inQuotes = quoteMaskOf(expressions)
  return function* (body) {
    if (body.kind === "empty") return body
    if (body.kind !== "json")
      return { kind: "text", text: "[withheld: the answer is not JSON, so it cannot be redacted]" }
    return { kind: "json", value: yield* redacted(body.value, paths, inQuotes) }
  }
}
