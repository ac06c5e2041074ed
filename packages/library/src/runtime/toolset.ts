import {
  applyPlanTool,
  extended,
  makeToolset,
  matching,
  planUndoTool,
  type Route,
  SCHEMA_BUDGET,
  statusTool,
  type Tool,
  type ToolRule,
  type Toolset,
  whenConfirmed,
} from "@countersign/core"
import { toolDefinition } from "@countersign/mcp"
import { type FolderOptions, saveTool, type Skipped } from "@countersign/openapi"
import { scriptTool } from "@countersign/scripts"
import { callRead, callWrite, describeTool, SEARCH_INSTRUCTIONS, searchTool } from "@countersign/search"
import type { CountersignOptions } from "../options.ts"

/** VS Code takes 128 tools from all of its servers together. */
const MAX_LISTED_TOOLS = 100
/** About a quarter of a 200,000-token context. */
const MAX_LISTED_CHARACTERS = 200_000

const CONFIRMATION_INSTRUCTIONS =
  "A destructive call first shows what it would do, and runs only once confirmed. Never repeat a write whose outcome is unknown."

const PLAN_INSTRUCTIONS =
  "For more than one write, use run_script and then apply_plan, so that the user is asked once. plan_undo takes writes back."

export const PLAN_TOOL_NAMES: ReadonlyArray<string> = [scriptTool(true), applyPlanTool, planUndoTool].map(
  ({ name }) => name,
)

/** They work only together, so an application's own tool of one of their names leaves all out. */
function planToolsFor(writes: boolean, own: ReadonlyArray<Tool>): Array<Tool> {
  if (own.some(({ name }) => PLAN_TOOL_NAMES.includes(name))) return []
  return writes ? [scriptTool(true), applyPlanTool, planUndoTool] : [scriptTool(false)]
}

export interface Parts {
  readonly title: string
  /** What the API says of itself. */
  readonly summary: string
  readonly operations: ReadonlyArray<Tool>
  readonly own: ReadonlyArray<Tool>
  readonly baseUrls: Toolset["baseUrls"]
  readonly unavailable?: Toolset["unavailable"] | undefined
  readonly skipped?: ReadonlyArray<Skipped> | undefined
  readonly resultBudget: number
}

const isSmall = (tools: ReadonlyArray<Tool>): boolean =>
  tools.length <= MAX_LISTED_TOOLS &&
  JSON.stringify(tools.map((tool) => toolDefinition(tool, SCHEMA_BUDGET))).length <= MAX_LISTED_CHARACTERS

function introduction({ title, summary, operations }: Parts): string {
  if (operations.length === 0) return ""
  return `These tools call ${title ? `the API ${JSON.stringify(title)}` : "an HTTP API"} as the user.${summary && ` It says of itself: ${JSON.stringify(summary)}.`}`
}

const NAMED_SKIPS = 5

function skippedNote(skipped: ReadonlyArray<Skipped> = []): string {
  if (skipped.length === 0) return ""
  const named = skipped
    .slice(0, NAMED_SKIPS)
    .map(({ method, path }) => JSON.stringify(`${method} ${path}`.slice(0, 100)))
  const more = skipped.length > NAMED_SKIPS ? ` and ${skipped.length - NAMED_SKIPS} more` : ""
  return `These operations have no tool, since the API's document is faulty there: ${named.join(", ")}${more}.`
}

/** The tools, each saying whether its calls are confirmed. */
export const judged = (tools: ReadonlyArray<Tool>, rules: ReadonlyArray<ToolRule>): Array<Tool> =>
  tools.map((tool) => extended(tool, { confirmed: whenConfirmed(tool, rules) }))

/** Decides what a client is shown. A tool can be called by its name whether it is listed or not. */
export function present(
  parts: Parts,
  options: Pick<CountersignOptions, "listing" | "pin" | "instructions" | "rules" | "noPlans"> &
    Partial<FolderOptions>,
): Toolset {
  const { title, baseUrls, unavailable = {}, resultBudget } = parts
  const { listing = "auto", pin = [], rules = [] } = options
  const [own, operations] = [judged(parts.own, rules), judged(parts.operations, rules)]
  const work = [...own, ...operations]
  const writes = work.some(({ effect }) => effect !== "read")
  const confirms = work.some(({ confirmed }) => confirmed !== "never")
  const planning = operations.length > 0 && !options.noPlans ? planToolsFor(writes, own) : []
  const { files, privateFiles } = options
  const saving = files && operations.length > 0 ? [saveTool({ files, privateFiles })] : []
  const ours = [...planning, ...saving, ...(writes || confirms ? [statusTool] : [])]
  const tools = [...work, ...ours]
  const pinned = matching(work, pin, "pin")
  const searches = listing === "search" || (listing === "auto" && !isSmall(operations))
  const instructions = [
    options.instructions ?? introduction(parts),
    skippedNote(parts.skipped),
    saving.length > 0 && `An upload can be {path}, for a file in ${JSON.stringify(files)}.`,
    searches && SEARCH_INSTRUCTIONS,
    planning.includes(applyPlanTool) && PLAN_INSTRUCTIONS,
    confirms && CONFIRMATION_INSTRUCTIONS,
  ]
    .filter(Boolean)
    .join(" ")
  const whole = makeToolset({ title, baseUrls, unavailable, instructions, tools })
  if (!searches) return whole

  const listed: Array<Tool | Route> = [
    searchTool(work, unavailable),
    describeTool(whole, resultBudget),
    callRead(whole),
    ...(writes ? [callWrite(whole)] : []),
    ...ours,
    ...own,
    ...operations.filter((tool) => pinned.has(tool)),
  ]
  return makeToolset({ title, baseUrls, unavailable, instructions, tools, listed })
}
