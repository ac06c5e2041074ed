import { parse, patch, stringify } from "@decimalturn/toml-patch"
import { BrokenSyntax, type Format, isTable, lineEnding, type Table } from "./Format.ts"

/** TOML whose servers are tables under `key`. */
export const toml = (key: string): Format => ({
  name: "TOML",

  parse(text) {
    try {
      return parse(text)
    } catch (error) {
      const { line = 1, column = 0 } = error as { line?: number; column?: number }
      throw new BrokenSyntax(line, column + 1)
    }
  },

  edit: (text, wanted) => withNewSection(text, key, wanted) ?? patch(text, wanted),
})

/** People expect `[key.name]` at the end of the file, where the library would write one long line at its top. */
const withNewSection = (text: string, key: string, wanted: Table): string | undefined => {
  const existing: Table = parse(text)[key] ?? {}
  const [name, entry] =
    Object.entries(wanted[key] ?? {}).find(([name]) => !Object.hasOwn(existing, name)) ?? []
  if (!isTable(entry)) return undefined
  const gap = text === "" ? "" : text.endsWith("\n") ? "\n" : "\n\n"
  const section = `${gap}[${key}.${name}]\n${stringify(entry, { bracketSpacing: false, inlineTableStart: 0 })}`
  const edited = text + section.replaceAll("\n", lineEnding(text))
  try {
    parse(edited)
    return edited
  } catch {
    return undefined // The servers are an inline table, which a section cannot extend.
  }
}
