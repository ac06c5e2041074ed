import {
  type CatalogUnavailable,
  checked,
  type InvalidSettings,
  Policy,
  Scopes,
  settingsOf,
  type Toolset,
} from "@countersign/core"
import { openApi, type OpenedApi, type Source } from "@countersign/openapi"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { allRulesOf, apisOf } from "./apis.ts"
import type { CallerOptions } from "./callerOptions.ts"
import { callerOf } from "./oneCaller.ts"
import type { CountersignOptions } from "./options.ts"
import { optionsFor } from "./optionsFor.ts"
import { documentOptions, toolsetFor } from "./runtime/catalog.ts"
import { layerTransport } from "./runtime/transport.ts"

/** What `inspect` made of a document. */
export interface Inspection extends OpenedApi {
  /** What a server with these options would offer. */
  readonly toolset: Toolset
}

/** It is built only for the errors that a server would start with. */
const checkPolicy = (options: CountersignOptions) =>
  Effect.provide(Effect.void, Layer.provide(Policy.layer(allRulesOf(options)), Scopes.layerGranted()))

/** Reads a document as a server would, but needs no base URL and calls nothing. */
export const inspect = (
  given: CountersignOptions & CallerOptions & { readonly openapi: Source },
): Effect.Effect<Inspection, CatalogUnavailable | InvalidSettings> =>
  Effect.gen(function* () {
    const options = yield* checked(() => optionsFor("one caller's servers", given))
    const api = yield* openApi(documentOptions(options, options.openapi, callerOf(options)))
    yield* checkPolicy(options)
    const toolset = yield* checked(() => toolsetFor(options, api, settingsOf(options)))
    return { ...api, toolset, tools: toolset.tools.filter(({ endpoint }) => endpoint) }
  }).pipe(Effect.provide(layerTransport(given)))

/** The same for a server of several APIs. Here one that is down is an error. */
export const inspectApis = Effect.fnUntraced(function* (
  given: CountersignOptions & CallerOptions,
): Effect.fn.Return<Pick<Inspection, "tools" | "skipped" | "toolset">, CatalogUnavailable | InvalidSettings> {
  const { optionsOfApi, toolsetOfApis } = yield* Effect.promise(() => import("./runtime/severalApis.ts"))
  const options = yield* checked(() => optionsFor("one caller's servers", given))
  const opened = new Map<string, OpenedApi>()
  for (const [name, api] of apisOf(options)) {
    const own = optionsOfApi(options, name, api, callerOf(options))
    opened.set(name, yield* Effect.provide(openApi(own), layerTransport(own)))
  }
  yield* checkPolicy(options)
  const toolset = yield* checked(() => toolsetOfApis(options, opened, {}, settingsOf(options)))
  const skipped = [...opened.values()].flatMap((api) => api.skipped)
  return { toolset, skipped, tools: toolset.tools.filter(({ endpoint }) => endpoint) }
})
