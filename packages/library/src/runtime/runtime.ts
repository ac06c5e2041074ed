import { InvalidSettings, type Ledger, Pipeline, Scopes, type Sealer } from "@countersign/core"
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
import { type AnyOptions, type Entry, layerCatalog } from "./catalog.ts"
import { layerConfirmations } from "./confirmations.ts"
import { layerSettings } from "./settings.ts"

export const VERSION: string = manifest.version

export type Runtime = Mcp | Pipeline | Ledger | Sealer

export const layerTransport = (options: AnyOptions): Layer.Layer<Transport> =>
  options.fetch ? layerFetchTransport(options.fetch) : layerUndiciTransport(options)

const NO_PAGE =
  "Level approval needs a page, and this server cannot offer one. Over HTTP it needs OAuth callers (--issuer) and a client for their sign-in (COUNTERSIGN_APPROVAL_CLIENT_ID, or confirmations.approvalClient). On stdio it needs a browser (BROWSER, or confirmations.openBrowser)."

export const needsPage = ({ confirmations, rules = [], tools = [] }: AnyOptions): boolean =>
  [confirmations?.level, ...[...rules, ...tools].map(({ confirm }) => confirm)].includes("approval")

/** Our catalog applies these options, so beside another they would silently do nothing. */
const CATALOG_OPTIONS = ["openapi", "tools", "include", "exclude", "readOnly", "rules"] as const

function checkOwnCatalog(options: AnyOptions): void {
  const unused = options.layers?.catalog && CATALOG_OPTIONS.find((name) => options[name])
  if (unused)
    throw new InvalidSettings({
      message: `layers.catalog decides which tools exist, so ${unused} cannot go with it.`,
    })
}

/** The pipeline with all that it needs. Throws `InvalidSettings` for what can be seen without I/O. */
export function layerRuntime(
  options: AnyOptions,
  entry: Entry,
  approvals?: Layer.Layer<never, never, Ledger | Sealer>,
): Layer.Layer<Runtime, StartError> {
  const {
    serverInfo: info = { name: "countersign", version: VERSION },
    resourceUri,
    baseUrl,
    layers = {},
  } = options
  checkOwnCatalog(options)
  if (baseUrl !== undefined) parseBaseUrl(baseUrl)
  if (!approvals && needsPage(options)) throw new InvalidSettings({ message: NO_PAGE })
  return Mcp.layer({ info, resourceUri }).pipe(
    Layer.provideMerge(Pipeline.layer),
    Layer.provide([
      layers.catalog ?? layerCatalog(options, entry),
      layers.apiClient ?? layerApiClient(options),
      layers.scopes ?? Scopes.layerGranted({ naming: options.scopeNaming }),
    ]),
    Layer.provide([layerTransport(options), approvals ?? Layer.empty]),
    Layer.provideMerge(layerConfirmations(options)),
    Layer.provideMerge(layerSettings(options)),
  )
}
