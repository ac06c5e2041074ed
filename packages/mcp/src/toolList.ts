import {
  isDestructive,
  keptWith,
  type Listed,
  publishedDescription,
  publishedSchema,
  schemaBudgetFor,
  type Toolset,
} from "@countersign/core"
import type { Tool } from "@modelcontextprotocol/server"

/** Clients drop the connection on a message of 10 MiB. */
const MAX_PAGE_BYTES = 9_000_000

/** An overlong description gives up its middle, since its end names the method and path. */
const within = (text: string, room: number): string =>
  text.length <= room ? text : `${text.slice(0, room - 250)}…\n${text.slice(-248)}`.toWellFormed()

export function toolDefinition(tool: Listed, budget: number): Tool {
  const reads = tool.effect === "read"
  return {
    name: tool.name,
    title: tool.title,
    description: within(publishedDescription(tool), Math.min(budget, 4000)),
    inputSchema: publishedSchema(tool, budget) as Tool["inputSchema"],
    annotations: {
      readOnlyHint: reads,
      ...(!reads && { destructiveHint: isDestructive(tool.effect) }),
      idempotentHint: tool.idempotent,
    },
  }
}

const printed = new WeakMap<object, Buffer>()

/** The JSON of a page's tools, if these are one. It is made once, because a list can run to megabytes. */
export const printedTools = (tools: object): Buffer | undefined => printed.get(tools)

/** An empty list for which `printedTools` gives this JSON, so that a cached page is sent without being parsed. */
export function pageOfPrinted(json: Buffer): Array<Tool> {
  const page: Array<Tool> = []
  printed.set(page, json)
  return page
}

function pagesOf(tools: Array<Tool>): Array<Array<Tool>> {
  const json = Buffer.from(JSON.stringify(tools))
  if (json.length <= MAX_PAGE_BYTES || tools.length === 1) {
    printed.set(tools, json)
    return [tools]
  }
  const half = tools.length >> 1
  return [...pagesOf(tools.slice(0, half)), ...pagesOf(tools.slice(half))]
}

/** One page whenever that is possible: some clients read only the first. */
export const toolPages: (toolset: Toolset) => ReadonlyArray<Array<Tool>> = keptWith(({ listed }) => {
  const budget = schemaBudgetFor(listed.length)
  return pagesOf(listed.map((tool) => toolDefinition(tool, budget)))
})
