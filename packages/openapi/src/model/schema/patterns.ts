function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, "u"))
  } catch {
    return false
  }
}

const CLASS_OR_ESCAPE = /\[(?:[^\]\\]|\\.)*\]|\\./gs
const NEEDS_ESCAPE = /[\w\\^$.*+?()[\]{}|/]/

const plainEscape = (escape: string, inClass: boolean): string => {
  const char = escape.slice(1)
  return char !== "_" && (NEEDS_ESCAPE.test(char) || (inClass && char === "-")) ? escape : char
}

/** A hyphen beside `\w` is a literal without the Unicode flag, and an error with it. */
const repairClass = (text: string): string =>
  text.replace(/\\[wdsWDS]-|-(?=\\[wdsWDS])|\\./gs, (found) =>
    found.endsWith("-") && found !== "\\-" ? `${found.slice(0, -1)}\\-` : plainEscape(found, true),
  )

/**
 * The pattern as JSON Schema validators compile it, with the Unicode flag, which refuses needless escapes such
 * as `\:`. Nothing for one in another dialect: the API is then left to judge.
 */
export function portablePattern(pattern: unknown): string | undefined {
  // Written with its delimiters, it would match nothing.
  if (typeof pattern !== "string" || /^\/.+\/[gimsu]*$/s.test(pattern)) return undefined
  if (compiles(pattern)) return pattern
  const repaired = pattern.replace(CLASS_OR_ESCAPE, (found) =>
    found.startsWith("[") ? repairClass(found) : plainEscape(found, false),
  )
  return compiles(repaired) ? repaired : undefined
}
