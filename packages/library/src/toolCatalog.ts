import {
  InvalidSettings,
  type JsonObject,
  type Requirement,
  schemaBudgetFor,
  type Tool,
  type ToolEffect,
} from "@countersign/core"
import { toolDefinition } from "@countersign/mcp"
import {
  DocumentError,
  type OpenApiDocument,
  parseOpenApiDocument,
  type Skipped,
  type ToolOptions,
  toolsOf,
} from "@countersign/openapi"
import type { ToolAnnotations } from "@modelcontextprotocol/server"
import { decodeOptions } from "./decodeOptions.ts"
import { RULES } from "./ruleKeys.ts"
import { OUR_NAMES } from "./runtime/catalog.ts"
import { judged } from "./runtime/toolset.ts"
import { isParsed, sourceOf } from "./source.ts"

/** A tool as it is published, and where it came from. */
export interface CatalogEntry {
  readonly name: string
  readonly method: string | undefined
  readonly path: string | undefined
  readonly title?: string | undefined
  readonly description?: string | undefined
  readonly effect: ToolEffect
  /** Whether it runs only once confirmed, always or under a rule's condition. */
  readonly confirmed: boolean
  readonly permissions: ReadonlyArray<Requirement>
  readonly annotations?: ToolAnnotations | undefined
  readonly inputSchema: JsonObject
}

/** Describes one tool as plain data, with its schema cut to `budget`. */
export const catalogEntry = (tool: Tool, budget: number): CatalogEntry => {
  const { name, inputSchema, ...published } = toolDefinition(tool, budget)
  const { endpoint, effect, permissions } = tool
  return {
    name,
    method: endpoint?.method,
    path: endpoint?.path,
    ...published,
    effect,
    confirmed: tool.confirmed !== "never",
    permissions,
    inputSchema: inputSchema as JsonObject,
  }
}

function documentOf(given: object | string): OpenApiDocument {
  try {
    return isParsed(given) ? given : parseOpenApiDocument(sourceOf(given))
  } catch (error) {
    throw error instanceof DocumentError ? new InvalidSettings({ message: error.message }) : error
  }
}

/** The tools of a document, parsed or as JSON, and the operations that get none. It is pure. */
export function toolCatalog(
  document: object | string,
  options: ToolOptions = {},
): { tools: Array<CatalogEntry>; skipped: ReadonlyArray<Skipped> } {
  const { rules } = decodeOptions({ rules: options.rules }, { rules: RULES }, "toolCatalog")
  const { tools, skipped } = toolsOf(documentOf(document), { reservedNames: OUR_NAMES, ...options, rules })
  return {
    tools: judged(tools, options.rules ?? []).map((tool) =>
      catalogEntry(tool, schemaBudgetFor(tools.length)),
    ),
    skipped,
  }
}
