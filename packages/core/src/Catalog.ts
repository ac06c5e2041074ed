import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { CatalogUnavailable } from "./errors.ts"
import type { Route, Tool } from "./Tool.ts"

/** The tools at one moment. It never changes, so work that depends on it can be kept beside it. */
export interface Toolset {
  /** What the API or application calls itself. */
  readonly title: string
  /** What the model is told before its first call. */
  readonly instructions: string
  /** The base URL of each API, by its name. History and plans belong to them. */
  readonly baseUrls: Readonly<Record<string, string>>
  /** By name, why each API that is down has no tools now. */
  readonly unavailable: Readonly<Record<string, string>>
  /** Everything that can be called. */
  readonly tools: ReadonlyArray<Tool>
  /** What `tools/list` shows. */
  readonly listed: ReadonlyArray<Tool | Route>
  find(name: string): Tool | Route | undefined
}

/** What the names of an API's tools begin with. A server's only API has no name, and no prefix. */
export const prefixOf = (api: string | undefined): string => (api ? `${api.replaceAll("-", "_")}_` : "")

/** Makes what a `Catalog` answers from a list of tools. */
export function makeToolset(parts: Partial<Omit<Toolset, "find">> & Pick<Toolset, "tools">): Toolset {
  const { title = "", instructions = "", baseUrls = {}, unavailable = {}, tools, listed = tools } = parts
  const byName = new Map<string, Tool | Route>([...tools, ...listed].map((tool) => [tool.name, tool]))
  for (const tool of tools) {
    // Two APIs may have one operation id, so neither answers to it bare.
    const prefix = prefixOf(tool.endpoint?.api)
    for (const alias of tool.aliases ?? []) if (!byName.has(prefix + alias)) byName.set(prefix + alias, tool)
  }
  return { title, instructions, baseUrls, unavailable, tools, listed, find: (name) => byName.get(name) }
}

/** The service that says which tools exist. */
export class Catalog extends Context.Service<
  Catalog,
  {
    readonly current: Effect.Effect<Toolset, CatalogUnavailable>
    /** Looks for changed tools now. It is offered where the one caller may be waiting for a new tool. */
    readonly reread?: Effect.Effect<void> | undefined
    /** Tells of tools that come with no call asking, until the function that it gives is called. */
    readonly onChange?: ((listener: () => void) => () => void) | undefined
  }
>()("countersign/Catalog") {
  static readonly layerMemory = (tools: ReadonlyArray<Tool>): Layer.Layer<Catalog> =>
    Layer.succeed(Catalog, { current: Effect.succeed(makeToolset({ tools })) })
}
