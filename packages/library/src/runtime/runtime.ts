import {
  type Catalog,
  Desk,
  InvalidSettings,
  type Ledger,
  Pipeline,
  placeOfRule,
  Policy,
  type Safe,
  Scopes,
  type Sealer,
} from "@countersign/core"
import { Mcp } from "@countersign/mcp"
import { layerApiClient, parseBaseUrl, type Transport } from "@countersign/openapi"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import manifest from "../../../../package.json" with { type: "json" }
import { allRulesOf, apisOf } from "../apis.ts"
import { notifyingOf } from "../approval/notify.ts"
import type { StartError } from "../options.ts"
import { REQUEST_RULE_KEYS, type Rule } from "../ruleKeys.ts"
import { type AnyOptions, checkNames, type Entry, layerCatalog } from "./catalog.ts"
import { layerInheritKeys, layerStorage } from "./storage.ts"
import { layerTransport } from "./transport.ts"
import { layerSettings } from "./settings.ts"

/** The version of this package. */
export const VERSION: string = manifest.version

export type Runtime = Mcp | Pipeline | Ledger | Sealer | Safe | Desk | Policy

export const needsPage = (options: AnyOptions): boolean =>
  [
    options.confirmations?.level,
    ...[...allRulesOf(options), ...(options.tools ?? [])].map(({ confirm }) => confirm),
  ].includes("approval")

/** Throws `InvalidSettings` if a rule has approvers, for a server at which nobody can prove to be one. */
export function refuseApprovers(options: AnyOptions): void {
  const rules = allRulesOf(options)
  const index = rules.findIndex(({ approvers }) => approvers)
  const rule = rules[index]
  if (rule)
    throw new InvalidSettings({
      message: `${placeOfRule(rule, index)}: approvers needs a server that can identify people. Serve over HTTP with --sign-in, or with OAuth callers (--issuer) and a client for their sign-in (COUNTERSIGN_APPROVAL_CLIENT_ID, or confirmations.approvalClient).`,
    })
}

/** Few servers have several APIs, so that code is loaded only for them. */
function catalogFor(options: AnyOptions, entry: Entry): Layer.Layer<Catalog, InvalidSettings, Transport> {
  if (!options.apis) return layerCatalog(options, entry)
  checkNames(options)
  return Layer.unwrap(
    Effect.promise(async () => (await import("./severalApis.ts")).layerSeveralApis(options, entry)),
  )
}

/** Our catalog applies these options, so beside another they would silently do nothing. */
const CATALOG_OPTIONS = ["openapi", "apis", "tools", "include", "exclude", "readOnly"] as const

const corrects = (rule: Rule): boolean =>
  (["effect", "description", "permissions", ...REQUEST_RULE_KEYS] as const).some(
    (key) => rule[key] !== undefined,
  )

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
  for (const url of [baseUrl, ...apisOf(options).map(([, api]) => api.baseUrl)])
    if (url !== undefined) parseBaseUrl(url)
  const scopes = layers.scopes ?? Scopes.layerGranted({ naming: options.scopeNaming })
  const { outbox, courier } = notifyingOf(options)
  return Layer.merge(Mcp.layer({ info, resourceUri }), courier).pipe(
    Layer.provideMerge(Pipeline.layer),
    Layer.provide([
      layers.catalog ?? catalogFor(options, entry),
      layers.apiClient ?? layerApiClient(options.maxAnswerBytes),
    ]),
    Layer.provide([layerTransport(options), venue, layerInheritKeys]),
    Layer.provideMerge([Desk.layer, Layer.provide(Policy.layer(allRulesOf(options)), scopes)]),
    Layer.provide(outbox),
    Layer.provideMerge(layerStorage(options)),
    Layer.provideMerge(layerSettings(options)),
  )
}
