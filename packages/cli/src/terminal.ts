import { once } from "node:events"
import { createInterface } from "node:readline/promises"
import { styleText } from "node:util"
import { visible } from "@countersign/core"

type Style = Parameters<typeof styleText>[0]

const hasColour = (): boolean => process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb"

export const styled = (style: Style, text: string): string =>
  hasColour() ? styleText(style, text, { validateStream: false }) : text

export const print = (line = ""): void => void process.stdout.write(`${line}\n`)

/** Text from a document or an API, which must not be able to steer the terminal. */
export const harmless = (text: string): string => text.split(/\r?\n/).map(visible).join("\n")

/** Columns under a heading. `styleOf` colours a cell. */
export function table(
  heading: ReadonlyArray<string>,
  rows: ReadonlyArray<ReadonlyArray<string>>,
  styleOf?: (cell: string) => Style | undefined,
): string {
  const cells = [heading, ...rows.map((row) => row.map(visible))]
  const widths = heading.map((_, column) =>
    cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0),
  )
  const line = (row: ReadonlyArray<string>, index: number) =>
    row
      .map((cell, column) => {
        const style = index === 0 ? "bold" : styleOf?.(cell)
        return (style ? styled(style, cell) : cell) + " ".repeat((widths[column] ?? 0) - cell.length)
      })
      .join("  ")
      .trimEnd()
  return cells.map(line).join("\n")
}

export const canAsk = (): boolean => process.stdin.isTTY && process.stderr.isTTY

/** `ifLeft` is the answer of a person who presses Ctrl+C or Ctrl+D. */
export async function askUser(question: string, ifLeft = "no"): Promise<string> {
  const lines = createInterface({ input: process.stdin, output: process.stderr })
  try {
    // Node 20 leaves the question open for good, where later releases reject it.
    return await Promise.race([lines.question(question), once(lines, "close").then(() => ifLeft)])
  } catch {
    return ifLeft
  } finally {
    lines.close()
  }
}

/** Says on a terminal what is taking long, and takes that back when it is done. */
export async function withProgress<A>(label: string, work: Promise<A>): Promise<A> {
  if (!process.stderr.isTTY) return work
  const began = performance.now()
  const clear = "\r\u001b[K"
  const timer = setInterval(
    () => process.stderr.write(`${clear}${label}… ${((performance.now() - began) / 1000).toFixed(1)} s`),
    300,
  )
  try {
    return await work
  } finally {
    clearInterval(timer)
    process.stderr.write(clear)
  }
}
