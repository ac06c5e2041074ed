import { resolve } from "node:path"
import { parseArgs } from "node:util"
import { type Declaration, decode, didYouMean } from "@countersign/core"
import { UsageError } from "../UsageError.ts"
import type { Flags } from "./Flag.ts"

export type Value = string | number | boolean
export type Given = Record<string, Value | ReadonlyArray<Value>>

function valueOf(name: string, flag: Declaration, text: string | undefined, folder: string): Given[string] {
  if (flag.kind === "boolean") {
    if (text === undefined) return true
    throw new UsageError(`--${name} takes no value.`)
  }
  const { value, misfits } = decode(flag, text, {
    writing: { placeOf: () => `--${name}`, locate: (path) => resolve(folder, path) },
  })
  if (misfits[0]) throw new UsageError(`--${name} ${misfits[0].problem}`)
  return value as Given[string]
}

export function parseFlags(
  args: ReadonlyArray<string>,
  flags: Flags,
  folder: string,
): { given: Given; positionals: Array<string> } {
  const options = Object.fromEntries(
    Object.entries(flags).map(([name, { kind }]) => [
      name,
      { type: kind === "boolean" ? ("boolean" as const) : ("string" as const) },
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
    given[name] = flag.kind === "list" ? [given[name] ?? [], parsed].flat() : parsed
  }
  return { given, positionals }
}

/** The inverse of `parseFlags`. */
export const printFlags = (given: Given): Array<string> =>
  Object.entries(given).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => (value === true ? [`--${name}`] : [`--${name}`, String(value)])),
  )
