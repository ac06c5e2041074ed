import {
  type Caller,
  Catalog,
  CatalogUnavailable,
  checked,
  curate,
  type Exchange,
  InvalidSettings,
  makeToolset,
  Observers,
  placeOfRule,
  Settings,
  STATUS_TOOL,
  type Tool,
  type Toolset,
} from "@countersign/core"
import {
  aboutOf,
  type FolderOptions,
  SAVE_TOOL,
  securityWarningOf,
  layerOpenApiCatalog,
  type OpenApiOptions,
  type OpenedApi,
  type Source,
  Transport,
} from "@countersign/openapi"
import { SEARCH_TOOL_NAMES } from "@countersign/search"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { CountersignOptions, Loaded } from "../options.ts"
import { REQUEST_RULE_KEYS, type Rule } from "../ruleKeys.ts"
import { isRemote } from "../source.ts"
import type { Units } from "../tools/OwnTool.ts"
import { PLAN_TOOL_NAMES, present } from "./toolset.ts"

/** The options of a runtime that takes any own tool. */
export type AnyOptions = CountersignOptions<never, unknown> & {
  readonly server?: unknown
} & Partial<FolderOptions>

/** What differs between the stdio runtime and the HTTP one. */
export interface Entry {
  /** Whose credential may read the document. Over HTTP it is nobody's. */
  readonly documentReader?: Caller | undefined
  readonly units?: Units | undefined
}

export const OUR_NAMES: ReadonlyArray<string> = [STATUS_TOOL, ...SEARCH_TOOL_NAMES]

export function documentOptions(
  options: AnyOptions,
  openapi: Source,
  documentReader?: Caller,
  transport?: Exchange,
): OpenApiOptions {
  const otherTools = options.tools ?? []
  const reservedNames = [
    ...OUR_NAMES,
    ...(options.noPlans ? [] : PLAN_TOOL_NAMES),
    ...(options.files ? [SAVE_TOOL] : []),
    ...otherTools.map(({ name }) => name),
  ]
  return {
    ...options,
    openapi,
    auth: options.sendCredentialAs,
    documentReader,
    otherTools,
    reservedNames,
    transport,
    hasUnseenTools: options.server !== undefined,
  }
}

export function checkNames({ tools = [] }: AnyOptions): void {
  const names = [...OUR_NAMES, ...tools.map(({ name }) => name)]
  const taken = names.find((name, index) => names.indexOf(name) !== index)
  if (taken) throw new InvalidSettings({ message: `Two tools are named ${taken}. Rename one.` })
}

/** What a toolset is made with, beside the options. */
export interface Surroundings {
  readonly resultBudget: number
  readonly units?: Units | undefined
  readonly onNotice?: ((message: string) => void) | undefined
}

/** The application's tools, but for those that call an operation which is not there. */
export function bound(
  defined: NonNullable<AnyOptions["tools"]>,
  all: ReadonlyArray<Tool>,
  rules: ReadonlyArray<Rule>,
  { units, onNotice }: Omit<Surroundings, "resultBudget">,
): Array<Tool> {
  const operations = makeToolset({ tools: all })
  return defined.flatMap((definition) => {
    const tool = definition.bind({ operations, units, rules })
    if (typeof tool === "string") onNotice?.(`The tool ${definition.name} is not listed: ${tool}`)
    return typeof tool === "string" ? [] : [tool]
  })
}

/** The document's tools, the application's and ours, as a client is shown them. Throws `InvalidSettings`. */
export function toolsetFor(
  options: AnyOptions,
  api: OpenedApi | undefined,
  { resultBudget, units, onNotice }: Surroundings,
): Toolset {
  const { tools: defined = [], rules = [], server } = options
  const remaining = api
    ? defined.filter(({ name }) => api.otherTools.includes(name))
    : curate(defined, { ...options, hasUnseenTools: server !== undefined })
  if (!api) checkNoRequestRules(rules)
  const own = bound(remaining, api?.tools ?? [], rules, { units, onNotice })
  const about = api ? aboutOf(api.document) : { title: options.serverInfo?.name ?? "", summary: "" }
  return present(
    {
      ...about,
      baseUrls: api ? baseUrlsOf(api) : {},
      resultBudget,
      operations: api?.tools ?? [],
      own,
      skipped: api?.skipped,
    },
    options,
  )
}

function checkNoRequestRules(rules: ReadonlyArray<Rule>): void {
  for (const [index, rule] of rules.entries()) {
    const key = REQUEST_RULE_KEYS.find((name) => rule[name])
    if (key)
      throw new InvalidSettings({
        message: `${placeOfRule(rule, index)}: ${key} is for an API's operations, and this server has none.`,
      })
  }
}

/** `inspect` needs none, so a document may lack it. */
export function baseUrlsOf(api: OpenedApi, name = ""): Toolset["baseUrls"] {
  try {
    return { [name]: api.baseUrl().href }
  } catch {
    return {}
  }
}

export const loadedOf = (api: OpenedApi, { sendCredentialAs }: AnyOptions): Loaded => ({
  baseUrl: api.baseUrl(),
  tools: api.tools.length,
  skipped: api.skipped.length,
  warning: sendCredentialAs ? undefined : securityWarningOf(api.document),
})

export const UNREADABLE = "The API's description cannot be read. The server's log says why."

/** Over HTTP a caller must not learn our files' paths. A local document is read at the start, and then cannot fail. */
const forStrangers = Effect.fnUntraced(function* (
  openapi: Source,
  { overlays = [], onLoadFailure }: AnyOptions,
) {
  const [{ current }, observers] = [yield* Catalog, yield* Observers]
  if (!isRemote(openapi)) yield* Effect.mapError(current, ({ message }) => new InvalidSettings({ message }))
  if (overlays.every(isRemote)) return { current }
  return {
    current: Effect.mapError(current, (error) => {
      if (!onLoadFailure) observers.onDefect(error, "catalog")
      return new CatalogUnavailable({ message: UNREADABLE })
    }),
  }
})

/** Throws `InvalidSettings` for what can be seen without the document. */
export function layerCatalog(
  options: AnyOptions,
  { documentReader, units }: Entry,
): Layer.Layer<Catalog, InvalidSettings, Transport> {
  checkNames(options)
  const { openapi, refreshMs, onLoad, onLoadFailure: onFailure } = options
  return Layer.unwrap(
    Effect.gen(function* () {
      const [{ resultBudget }, { onNotice }, { exchange }] = [
        yield* Settings,
        yield* Observers,
        yield* Transport,
      ]
      const ours = { resultBudget, units, onNotice }
      if (openapi === undefined) {
        const toolset = yield* checked(() => toolsetFor(options, undefined, ours))
        return Layer.succeed(Catalog, { current: Effect.succeed(toolset) })
      }
      const catalog = layerOpenApiCatalog({
        ...documentOptions(options, openapi, documentReader, exchange),
        refreshMs,
        onFailure,
        toolsetOf: (api) => toolsetFor(options, api, ours),
        onLoad: (api) => onLoad?.(loadedOf(api, options)),
      })
      return documentReader
        ? catalog
        : Layer.provide(Layer.effect(Catalog, forStrangers(openapi, options)), catalog)
    }),
  )
}
