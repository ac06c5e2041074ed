import { lazily, type Toolset } from "@countersign/core"
import type { Resource, ResourceTemplateType, Tool } from "@modelcontextprotocol/server"
import * as Context from "effect/Context"
import type { Resources } from "./resources.ts"
import { pageOfPrinted, printedTools, toolPages } from "./toolList.ts"

/** All that a client is told before its first call. */
export interface Listing {
  readonly instructions: string
  readonly pages: () => ReadonlyArray<Array<Tool>>
  readonly resources: () => {
    readonly fixed: Array<Resource>
    readonly templates: Array<ResourceTemplateType>
  }
}

export const listingOf = (toolset: Toolset, resourcesOf: (toolset: Toolset) => Resources): Listing => ({
  instructions: toolset.instructions,
  pages: () => toolPages(toolset),
  resources: () => resourcesOf(toolset),
})

/** A listing as lines of JSON. */
export function printListing({ instructions, pages, resources }: Listing): Array<Buffer> {
  const { fixed, templates } = resources()
  const json = (value: unknown) => Buffer.from(JSON.stringify(value))
  return [
    json(instructions),
    json({ fixed, templates }),
    ...pages().map((page) => printedTools(page) ?? json(page)),
  ]
}

/** Its pages are never parsed, so only our own stdio wire can send them. */
export function parseListing([instructions, resources, ...printed]: ReadonlyArray<Buffer>): Listing {
  const pages = printed.map(pageOfPrinted)
  return {
    instructions: JSON.parse(String(instructions)),
    pages: () => pages,
    resources: lazily(() => JSON.parse(String(resources))),
  }
}

/** A listing that was made without reading the whole document, so that a start need not wait for that. */
export const KnownListing: Context.Reference<Listing | undefined> = Context.Reference<Listing | undefined>(
  "countersign/KnownListing",
  { defaultValue: () => undefined },
)
