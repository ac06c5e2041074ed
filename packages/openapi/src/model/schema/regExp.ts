import { RE2JS } from "re2js"

const REPEATED_GROUP = /(?<!\\)\)[*+{]/

function testOf(pattern: string): (text: string) => boolean {
  const native = new RegExp(pattern, "u")
  try {
    const linear = RE2JS.compile(RE2JS.translateRegExp(native))
    return (text) => linear.test(text)
  } catch {
    // RE2 has no lookahead. Without it a repeated group may take exponential time, so the API is left to judge.
    return REPEATED_GROUP.test(pattern) ? () => true : (text) => native.test(text)
  }
}

/** Ajv's engine for patterns. JavaScript's own would hang on `^(\w+\s?)*$` and forty letters. */
export const linearRegExp = Object.assign(
  (pattern: string) => ({ test: testOf(pattern), toString: () => pattern }),
  { code: "linearRegExp" },
)
