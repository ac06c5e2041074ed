import { once } from "node:events"
import { type Listed, SCHEMA_BUDGET, schemaBudgetFor, type Tool, unknownTool } from "@countersign/core"
import { catalogEntry } from "@countersign/library"
import { toolPages } from "@countersign/mcp"
import { toolSearch } from "@countersign/search"
import type { Invocation } from "../Command.ts"
import { inspect, inspectAll, type Inspected } from "../inspection.ts"
import { loadSettings } from "../settings/load.ts"
import { oneCallerOptions, optionsForOneApi } from "../settings/oneCallerOptions.ts"
import { harmless, print, styled, table } from "../terminal.ts"
import { UsageError } from "../UsageError.ts"

const HITS = 10
const COLOURS = { read: "green", create: "cyan", yes: "yellow", sometimes: "yellow" } as const
const CONFIRMED = { always: "yes", sometimes: "sometimes", never: "no" } as const

const toolTable = (tools: ReadonlyArray<Tool>): string =>
  table(
    ["TOOL", "EFFECT", "CONFIRMED", "OPERATION"],
    tools.map(({ name, effect, confirmed = "never", endpoint }) => [
      name,
      effect,
      CONFIRMED[confirmed],
      endpoint ? `${endpoint.method} ${endpoint.path}` : "",
    ]),
    (cell) => (Object.hasOwn(COLOURS, cell) ? COLOURS[cell as keyof typeof COLOURS] : undefined),
  )

function listSize({ toolset }: Inspected) {
  const listed: ReadonlyArray<Listed> = toolset.listed
  const bytes = toolPages(toolset).reduce((sum, page) => sum + Buffer.byteLength(JSON.stringify(page)), 0)
  return { mode: listed === toolset.tools ? "all" : "search", tools: listed.length, bytes }
}

/** A tool at a time, since all of a huge document's tools would not fit in one string. */
async function printJson(api: Inspected, tools: ReadonlyArray<Tool>): Promise<void> {
  const budget = schemaBudgetFor(api.tools.length)
  process.stdout.write('{"tools":[')
  for (const [index, tool] of tools.entries()) {
    const fits = process.stdout.write(
      `${index > 0 ? "," : ""}\n${JSON.stringify(catalogEntry(tool, budget))}`,
    )
    if (!fits) await once(process.stdout, "drain").catch(() => process.exit(0))
  }
  print(`\n],"skipped":${JSON.stringify(api.skipped)},"list":${JSON.stringify(listSize(api))}}`)
}

function printAll(api: Inspected): void {
  const { tools, skipped } = api
  print(toolTable(tools))
  if (skipped.length > 0)
    print(
      `\n${table(
        ["SKIPPED", "WHY"],
        skipped.map(({ method, path, reason }) => [`${method} ${path}`, reason]),
      )}`,
    )
  const confirmed = tools.filter((tool) => tool.confirmed === "always").length
  const list = listSize(api)
  print(`\n${tools.length} tools, of which ${confirmed} run only once confirmed. ${skipped.length} skipped.`)
  print(
    `A client is given ${list.mode === "all" ? "them all" : "the search tools"}: a list of ${list.tools} in ${(list.bytes / 1000).toFixed(1)} kB.`,
  )
}

function printOne({ toolset }: Inspected, name: string, asJson: boolean): void {
  const tool = toolset.find(name)
  if (!tool || !("prepare" in tool)) throw new UsageError(unknownTool(name, toolset).message)
  const entry = catalogEntry(tool, SCHEMA_BUDGET)
  if (asJson) return print(JSON.stringify(entry, null, 2))
  print(`${toolTable([tool])}\n\n${harmless(entry.description ?? "")}\n`)
  if (tool.permissions.length > 0)
    print(
      harmless(
        `Permissions: ${tool.permissions.map((one) => one.map((all) => all.join(" and ")).join(", or ")).join("; ")}\n`,
      ),
    )
  print(`${styled("bold", "Arguments:")}\n${harmless(JSON.stringify(entry.inputSchema, null, 2))}`)
}

export async function run({ given, positionals: [name], env, folder }: Invocation): Promise<void> {
  const settings = await loadSettings(given, folder)
  const api = await (settings.apis
    ? inspectAll(await oneCallerOptions(settings, env))
    : inspect(await optionsForOneApi(settings, env)))
  if (name !== undefined) return printOne(api, name, given.json === true)
  const found = typeof given.search === "string" ? await toolSearch(api.tools)(given.search, HITS) : undefined
  if (given.json) return printJson(api, found ?? api.tools)
  if (found) return print(found.length > 0 ? toolTable(found) : "Nothing fits. Try other words.")
  printAll(api)
}
