import { isDeepStrictEqual } from "node:util"
import * as jsonc from "jsonc-parser"
import { BrokenSyntax, type Format, isTable, lineEnding } from "./Format.ts"

/** JSON with comments and trailing commas, as the editors write it. */
export const json: Format = {
  name: "JSON",

  parse(text) {
    const errors: Array<jsonc.ParseError> = []
    const value: unknown = jsonc.parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
    if (!errors[0]) return value === undefined ? {} : value
    const lines = text.slice(0, errors[0].offset).split("\n")
    throw new BrokenSyntax(lines.length, (lines.at(-1)?.length ?? 0) + 1)
  },

  edit(text, wanted) {
    const eol = lineEnding(text)
    const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  "
    if (!jsonc.parseTree(text)) {
      const comments = text.trim() && text.trimEnd() + eol
      return comments + `${JSON.stringify(wanted, null, indent)}\n`.replaceAll("\n", eol)
    }
    const options = {
      formattingOptions: { eol, insertSpaces: !indent.includes("\t"), tabSize: indent.length },
      // Appending would reformat the last neighbour, and part it from a comment at the end of its line.
      getInsertionIndex: () => 0,
      isArrayInsertion: true,
    }
    return differences(json.parse(text), wanted, []).reduce(
      (edited, { path, value }) => jsonc.applyEdits(edited, jsonc.modify(edited, path, value, options)),
      text,
    )
  },
}

interface Difference {
  readonly path: jsonc.JSONPath
  /** `undefined` removes the property. */
  readonly value: unknown
}

const differences = (before: unknown, after: unknown, path: jsonc.JSONPath): Array<Difference> => {
  if (isDeepStrictEqual(before, after)) return []
  if (isTable(before) && isTable(after))
    return Object.keys({ ...before, ...after }).flatMap((key) =>
      differences(before[key], after[key], [...path, key]),
    )
  if (Array.isArray(before) && Array.isArray(after)) {
    const added = after.slice(0, after.length - before.length)
    if (isDeepStrictEqual([...added, ...before], after))
      return added.map((value: unknown, index) => ({ path: [...path, index], value }))
  }
  return [{ path, value: after }]
}
