import { harmless, print, styled } from "../terminal.ts"

type Style = Parameters<typeof styled>[0]

const INDENT = "   "

const width = (): number => Math.max(40, Math.min(process.stdout.columns || 80, 100)) - 1

/** Breaks after a space, or between the members of compact JSON. What is carried over keeps its indent. */
function wrapped(line: string, room: number): Array<string> {
  const margin = /^ */.exec(line)?.[0] ?? ""
  const lines = [margin]
  for (const piece of line.trimStart().split(/(?<= |,(?="))/)) {
    const last = lines.pop() ?? ""
    const fits = last === margin || (last + piece).trimEnd().length <= room
    lines.push(...(fits ? [last + piece] : [last, margin + piece]))
  }
  return lines.map((one) => one.trimEnd())
}

function block(
  text: string,
  first: string,
  rest: string,
  styleOf?: (line: string) => Style | undefined,
): void {
  let prefix = first
  for (const line of harmless(text).split("\n")) {
    const style = styleOf?.(line)
    for (const part of wrapped(line, width() - first.length)) {
      print(`${prefix && styled("dim", prefix)}${style ? styled(style, part) : part}`.trimEnd())
      prefix = rest
    }
  }
}

export const heading = (text: string): void => print(`\n${styled("bold", text)}`)

export const say = (text: string): void => block(text, "", "")

export const note = (text: string): void => block(text, INDENT, INDENT)

export const sent = (text: string): void => block(text, `${INDENT}→ `, `${INDENT}  `, () => "cyan")

export const received = (text: string, style?: Style): void =>
  block(text, `${INDENT}← `, `${INDENT}  `, () => style)

/** The server's own words, with what changes picked out. */
export const quoted = (text: string): void =>
  block(text, `${INDENT}│ `, `${INDENT}│ `, (line) => {
    if (/^\S.*:$/.test(line)) return "dim"
    return / -> |price/.test(line) ? "yellow" : undefined
  })

/** Never wrapped, so that it can be copied. */
export const verbatim = (text: string): void => print(styled("cyan", text.replace(/^/gm, INDENT)))
