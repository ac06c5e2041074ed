import {
  Desk,
  InvalidSettings,
  type Ledger,
  Pipeline,
  Policy,
  type Safe,
  Scopes,
  type Sealer,
} from "@countersign/core"
import { Mcp } from "@countersign/mcp"
import {
  layerApiClient,
  layerFetchTransport,
  layerUndiciTransport,
  parseBaseUrl,
  type Transport,
} from "@countersign/openapi"
import * as Layer from "effect/Layer"
import manifest from "../../../../package.json" with { type: "json" }
import type { StartError } from "../options.ts"
import type { Rule } from "../ruleKeys.ts"
import { type AnyOptions, type Entry, layerCatalog } from "./catalog.ts"
import { layerInheritKeys, layerStorage } from "./storage.ts"
import { layerSettings } from "./settings.ts"

export const VERSION: string = manifest.version

export type Runtime = Mcp | Pipeline | Ledger | Sealer | Safe | Desk | Policy

export const layerTransport = (options: AnyOptions): Layer.Layer<Transport> =>
  options.fetch ? layerFetchTransport(options.fetch) : layerUndiciTransport(options)

export const needsPage = ({ confirmations, rules = [], tools = [] }: AnyOptions): boolean =>
  [confirmations?.level, ...[...rules, ...tools].map(({ confirm }) => confirm)].includes("approval")

/** Our catalog applies these options, so beside another they would silently do nothing. */
const CATALOG_OPTIONS = ["openapi", "tools", "include", "exclude", "readOnly"] as const

const corrects = ({
  effect,
  description,
  permissions,
  fixed,
  hidden,
  dryRun,
  pagination,
  undo,
}: Rule): boolean =>
  [effect, description, permissions, fixed, hidden, dryRun, pagination, undo].some((key) => key !== undefined)

function checkOwnCatalog(options: AnyOptions): void {
  const unused =
    options.layers?.catalog &&
    (CATALOG_OPTIONS.find((name) => options[name]) ??
      (options.rules?.some(corrects) ? "a rule that corrects a tool" : undefined))
  if (unused)
    throw new InvalidSettings({
      message: `layers.catalog decides which tools exist, so ${unused} cannot go with it.`,
    })
}

/** The pipeline with all that it needs. Throws `InvalidSettings` for what can be seen without I/O. */
export function layerRuntime(
  options: AnyOptions,
  entry: Entry,
  venue: Layer.Layer<never, never, Desk | Ledger | Safe>,
): Layer.Layer<Runtime, StartError> {
  const {
    serverInfo: info = { name: "countersign", version: VERSION },
    resourceUri,
    baseUrl,
    layers = {},
  } = options
  checkOwnCatalog(options)
  if (baseUrl !== undefined) parseBaseUrl(baseUrl)
  const scopes = layers.scopes ?? Scopes.layerGranted({ naming: options.scopeNaming })
  return Mcp.layer({ info, resourceUri }).pipe(
    Layer.provideMerge(Pipeline.layer),
    Layer.provide([
      layers.catalog ?? layerCatalog(options, entry),
      layers.apiClient ?? layerApiClient(options.maxAnswerBytes),
    ]),
    Layer.provide([layerTransport(options), venue, layerInheritKeys]),
    Layer.provideMerge([Desk.layer, Layer.provide(Policy.layer(options.rules), scopes)]),
    Layer.provideMerge(layerStorage(options)),
    Layer.provideMerge(layerSettings(options)),
  )
}
