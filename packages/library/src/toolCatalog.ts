import {
  isDestructive,
  type JsonObject,
  type Requirement,
  schemaBudgetFor,
  type Tool,
  type ToolEffect,
} from "@countersign/core"
import { toolDefinition } from "@countersign/mcp"
import { type OpenApiDocument, type Skipped, type ToolOptions, toolsOf } from "@countersign/openapi"
import type { ToolAnnotations } from "@modelcontextprotocol/server"
import { OUR_NAMES } from "./runtime/catalog.ts"

/** A tool as it is published, and where it came from. */
export interface CatalogEntry {
  readonly name: string
  readonly method: string | undefined
  readonly path: string | undefined
  readonly title?: string | undefined
  readonly description?: string | undefined
  readonly effect: ToolEffect
  /** Whether it runs only once confirmed. */
  readonly confirmed: boolean
  readonly permissions: ReadonlyArray<Requirement>
  readonly annotations?: ToolAnnotations | undefined
  readonly inputSchema: JsonObject
}

export const catalogEntry = (tool: Tool, budget: number): CatalogEntry => {
  const { name, inputSchema, ...published } = toolDefinition(tool, budget)
  const { endpoint, effect, permissions } = tool
  return {
    name,
    method: endpoint?.method,
    path: endpoint?.path,
    ...published,
    effect,
    confirmed: isDestructive(effect),
    permissions,
    inputSchema: inputSchema as JsonObject,
  }
}

/** The tools of a document, and the operations that get none. It is pure. */
export function toolCatalog(
  document: OpenApiDocument,
  options: ToolOptions = {},
): { tools: Array<CatalogEntry>; skipped: ReadonlyArray<Skipped> } {
  const { tools, skipped } = toolsOf(document, { reservedNames: OUR_NAMES, ...options }, undefined)
  return { tools: tools.map((tool) => catalogEntry(tool, schemaBudgetFor(tools.length))), skipped }
}
