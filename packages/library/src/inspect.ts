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
import type { CallerOptions } from "./callerOptions.ts"
import { callerOf } from "./oneCaller.ts"
import type { CountersignOptions } from "./options.ts"
import { optionsFor } from "./optionsFor.ts"
import { documentOptions, toolsetFor } from "./runtime/catalog.ts"
import { layerTransport } from "./runtime/runtime.ts"

export interface Inspection extends OpenedApi {
  /** What a server with these options would offer. */
  readonly toolset: Toolset
}

/** Reads a document as a server would, but needs no base URL and calls nothing. */
export const inspect = (
  given: CountersignOptions & CallerOptions & { readonly openapi: Source },
): Effect.Effect<Inspection, CatalogUnavailable | InvalidSettings> =>
  Effect.gen(function* () {
    const options = yield* checked(() => optionsFor("one caller's servers", given))
    const api = yield* openApi(documentOptions(options, options.openapi, callerOf(options)))
    // It is built only for the errors that a server would start with.
    yield* Effect.provide(Effect.void, Layer.provide(Policy.layer(options.rules), Scopes.layerGranted()))
    const toolset = yield* checked(() => toolsetFor(options, api, settingsOf(options)))
    return { ...api, toolset, tools: toolset.tools.filter(({ endpoint }) => endpoint) }
  }).pipe(Effect.provide(layerTransport(given)))
