import { JSONPathEnvironment, type JSONPathQuery, type JSONValue } from "json-p3"
import { InvalidSettings, messageOf } from "../errors.ts"
import type { Json } from "../json.ts"
import { mayHoldQuote, type QuoteMask, withQuotesMasked } from "../masking/quotes.ts"
import type { Locator } from "../masking/secrets.ts"
import { type Mask, REDACTED } from "../result/Reply.ts"
import { atOnce } from "../turns.ts"

const environment = new JSONPathEnvironment({ maxRecursionDepth: 500 })

function compile(expression: string, key: "redact" | "reveal", at: string | undefined) {
  try {
    return environment.compile(expression)
  } catch (error) {
    throw new InvalidSettings({
      message: `${at ? `${at}: ` : ""}${key}: "${expression}" is not JSONPath, such as $.data.* or $..password: ${messageOf(error)}`,
    })
  }
}

export const compileReveal = (expressions: ReadonlyArray<string>, at?: string): Array<Locator> =>
  expressions.map((expression) => {
    const query = compile(expression, "reveal", at)
    return (value) => query.query(value as JSONValue).locations()
  })

function redacted(value: Json, queries: ReadonlyArray<JSONPathQuery>): Json {
  const holder: Record<string | number, unknown> = { root: value }
  const locations = queries.flatMap((query) => query.query(value as JSONValue).locations())
  // The innermost first, so that no path leads through what is already replaced.
  for (const location of locations.sort((a, b) => b.length - a.length)) {
    const steps = ["root", ...location]
    const key = steps.pop() ?? ""
    Object.defineProperty(
      steps.reduce((node, step) => node[step] as typeof holder, holder),
      key,
      { value: REDACTED },
    )
  }
  return holder.root as Json
}

/** Masks the quotes in each of a value's texts, in place. */
function withQuotesRedacted(root: Json, mask: QuoteMask): Json {
  const holder = { root }
  const pending: Array<object> = [holder]
  for (let outer = pending.pop(); outer; outer = pending.pop())
    for (const [step, member] of Object.entries(outer))
      if (typeof member === "object" && member !== null) pending.push(member)
      else if (typeof member === "string" && mayHoldQuote(member))
        Object.defineProperty(outer, step, { value: atOnce(withQuotesMasked(member, mask)) })
  return holder.root
}

/** The last name of a path, and the wildcards after it. */
const LAST_NAME = /\.([A-Za-z_]\w*)((?:\.\*|\[\*\])*)$/

/** A quote may be of any part of the thing, so there the end of a path counts at any depth. */
function quoteMaskOf(expressions: ReadonlyArray<string>, queries: ReadonlyArray<JSONPathQuery>): QuoteMask {
  const ends = expressions.map((expression) => LAST_NAME.exec(expression))
  const anywhere = [...queries, ...ends.flatMap((end) => (end ? environment.compile(`$.${end[0]}`) : []))]
  const mask: QuoteMask = {
    masked: (value) => withQuotesRedacted(redacted(value, anywhere), mask),
    withholds: (quote) => ends.some((end) => !end || quote.includes(`${end[1]}"`)),
  }
  return mask
}

/** Replaces what the expressions match. An answer in which they cannot be looked for is withheld. */
export function compileRedaction(expressions: ReadonlyArray<string>, at?: string): Mask {
  const queries = expressions.map((expression) => compile(expression, "redact", at))
  const inQuotes = quoteMaskOf(expressions, queries)
  return (body) => {
    if (body.kind === "empty") return body
    if (body.kind !== "json")
      return { kind: "text", text: "[withheld: the answer is not JSON, so it cannot be redacted]" }
    return { kind: "json", value: withQuotesRedacted(redacted(body.value, queries), inQuotes) }
  }
}
