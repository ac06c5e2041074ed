// Reads the published declarations, since those are what an editor shows, and emitting them can drop a comment.
import { fileURLToPath } from "node:url"
import { API, SymbolFlags } from "typescript/sync"
import { expect, it, onTestFinished } from "vitest"
import manifest from "../../package.json" with { type: "json" }

const ENTRIES = Object.values(manifest.exports).map(({ types }) =>
  fileURLToPath(new URL(`../../${types}`, import.meta.url)),
)

/** The types that a program fills in, whose fields need a comment too. */
const OPTIONS =
  /Options$|^(ApprovalClient|Assumptions|Observer|ResourcePerHost|Rule|SingleResource|TlsDefaults|ToolDefinition)$/

it("every exported name, and every field of an option, has a doc comment", () => {
  const compiler = new API({})
  onTestFinished(() => compiler.close())
  const program = compiler.createProgram(ENTRIES, { strict: true })
  const { checker } = program.getProject()

  const exported = ENTRIES.flatMap((entry) => {
    const file = program.getSourceFile(entry)
    const module = file && checker.getSymbolAtLocation(file)
    return module ? checker.getExportsOfModule(module) : expect.fail(`${entry} was not built.`)
  })
  const named = exported.flatMap((alias) => {
    const symbol = alias.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(alias) : alias
    // The compiler reports no comment for a namespace.
    if (symbol.flags & SymbolFlags.ValueModule) return []
    const fields = OPTIONS.test(alias.name)
      ? checker.getPropertiesOfType(checker.getDeclaredTypeOfSymbol(symbol))
      : []
    return [
      [alias.name, symbol] as const,
      ...fields.map((field) => [`${alias.name}.${field.name}`, field] as const),
    ]
  })

  expect(named.map(([name]) => name)).toEqual(
    expect.arrayContaining(["defineTool", "HandlerOptions.baseUrl"]),
  )
  const bare = named.filter(([, symbol]) => !checker.getDocumentationCommentOfSymbol(symbol))
  expect(bare.map(([name]) => name)).toEqual([])
})
