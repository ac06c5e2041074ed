import { createContext, Script } from "node:vm"
import { lazily } from "@countersign/core"
import { RE2JS } from "re2js"

/** RE2 takes linear time, but is many times slower than JavaScript's engine. So it gets this many characters in a check. */
const LINEAR_CHARACTERS = 50_000
/** The CPU time for the rest. */
const BACKTRACKING_MS = 30

export const cpuMs = (): number => process.cpuUsage().user / 1000

const sandbox = lazily(() => ({ script: new Script("pattern.test(text)"), context: createContext() }))

function linearOf(pattern: RegExp): RE2JS | undefined {
  try {
    return RE2JS.compile(RE2JS.translateRegExp(pattern))
  } catch {
    return undefined // RE2 has no lookahead.
  }
}

export interface Patterns {
  /** For Ajv. JavaScript's own engine would hang on `^(\w+\s?)*$` and forty letters. */
  readonly engine: ((source: string) => { test(text: string): boolean }) & { code: string }
  /** Starts a check, with a new allowance. */
  renew(): void
}

/** Matches patterns within an allowance. Past it every text counts as a match, and the API is left to judge. */
export function makePatterns(): Patterns {
  let characters = 0
  let ms = 0

  /** Only the timeout of `vm` can stop a regular expression. It counts wall time, so a busy machine gets another try. */
  function testInTime(pattern: RegExp, text: string): boolean {
    const { script, context } = sandbox()
    while (ms > 0) {
      const began = cpuMs()
      try {
        return script.runInContext(Object.assign(context, { pattern, text }), { timeout: Math.ceil(ms) })
      } catch {
        ms--
      } finally {
        ms -= Math.max(0.05, cpuMs() - began)
        context.text = ""
      }
    }
    return true
  }

  function compile(source: string) {
    const pattern = new RegExp(source, "u")
    const linear = linearOf(pattern)
    function test(text: string): boolean {
      if (!linear || text.length > characters) return testInTime(pattern, text)
      characters -= text.length
      return linear.test(text)
    }
    return { test, toString: () => source }
  }

  return {
    engine: Object.assign(compile, { code: "boundedRegExp" }),
    renew() {
      characters = LINEAR_CHARACTERS
      ms = BACKTRACKING_MS
    },
  }
}
