import { resolve } from "node:path"
import { parseArgs } from "node:util"
import { didYouMean } from "@countersign/core"
import { UsageError } from "../UsageError.ts"
import type { Flag, Flags } from "./Flag.ts"

export type Value = string | number | boolean
export type Given = Record<string, Value | ReadonlyArray<Value>>

export const isUrl = (text: string): boolean => /^[a-z]+:\/\//i.test(text)

/** Makes a path absolute, so that it means the same wherever the settings go next. */
export const located = ({ kind }: Flag, text: string, folder: string): string =>
  kind === "path" || (kind === "source" && !isUrl(text)) ? resolve(folder, text) : text

function valueOf(name: string, flag: Flag, text: string | undefined, folder: string): Value {
  const { kind } = flag
  if (kind === "switch") {
    if (text === undefined) return true
    throw new UsageError(`--${name} takes no value.`)
  }
  if (text === undefined || text === "") throw new UsageError(`--${name} needs a value.`)
  if (kind === "number" || kind === "integer") {
    if ((kind === "number" ? /^\d*\.?\d+$/ : /^\d+$/).test(text)) return Number(text)
    throw new UsageError(`--${name} needs ${kind === "number" ? "a" : "a whole"} number, not "${text}".`)
  }
  if (typeof kind !== "string" && !kind.includes(text))
    throw new UsageError(`--${name} must be one of: ${kind.join(", ")}.`)
  return located(flag, text, folder)
}

export function parseFlags(
  args: ReadonlyArray<string>,
  flags: Flags,
  folder: string,
): { given: Given; positionals: Array<string> } {
  const options = Object.fromEntries(
    Object.entries(flags).map(([name, { kind }]) => [
      name,
      { type: kind === "switch" ? ("boolean" as const) : ("string" as const) },
    ]),
  )
  const { tokens, positionals } = parseArgs({ args: [...args], options, strict: false, tokens: true })
  const given: Given = {}
  for (const token of tokens) {
    if (token.kind !== "option") continue
    const { name, rawName, value, inlineValue } = token
    const flag = Object.hasOwn(flags, name) ? flags[name] : undefined
    if (!flag)
      throw new UsageError(
        `There is no option ${rawName}.${didYouMean(
          name,
          Object.keys(flags).map((known) => `--${known}`),
        )} See --help.`,
      )
    const parsed = valueOf(name, flag, !inlineValue && value?.startsWith("--") ? undefined : value, folder)
    given[name] = flag.many ? [...[given[name] ?? []].flat(), parsed] : parsed
  }
  return { given, positionals }
}

/** The inverse of `parseFlags`. */
export const printFlags = (given: Given): Array<string> =>
  Object.entries(given).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => (value === true ? [`--${name}`] : [`--${name}`, String(value)])),
  )
