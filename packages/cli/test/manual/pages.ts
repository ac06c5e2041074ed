import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

export const ROOT = fileURLToPath(new URL("../../../..", import.meta.url))

export const read = (path: string): string => readFileSync(join(ROOT, path), "utf8")

export const PAGES: ReadonlyArray<string> = [".", "docs"].flatMap((folder) =>
  readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith(".md") ? [join(folder, name)] : [])),
)

/** What is within each fence of this language. */
export const blocksOf = (text: string, language: string): Array<string> =>
  [...text.matchAll(/^```(\w+)\n([^]*?)^```/gm)].flatMap(([, its, block = ""]) =>
    its === language ? [block] : [],
  )

/** A command line as a shell splits it. */
export const wordsOf = (line: string): Array<string> =>
  (line.match(/"[^"]*"|'[^']*'|\S+/g) ?? []).map((word) => word.replace(/^(["'])(.*)\1$/, "$2"))

/** Replaces what follows each `<!-- name -->`: the inside of a fence, or else a table or a paragraph. */
export const filled = (text: string, contentOf: (name: string) => string): string =>
  text.replace(
    /^<!-- (\S+) -->\n\n(?:(```\w+)\n[^]*?^```|.+(?:\n.+)*)/gm,
    (_, name: string, fence: string | undefined) => {
      const content = contentOf(name).trimEnd()
      return `<!-- ${name} -->\n\n${fence ? `${fence}\n${content}\n\`\`\`` : content}`
    },
  )
