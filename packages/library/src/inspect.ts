import {
  type CatalogUnavailable,
  checked,
  defaultSettings,
  type InvalidSettings,
  layerMemoryLedger,
  Ledger,
  statusTool,
  type Toolset,
} from "@countersign/core"
import { openApi, type OpenedApi, type Source } from "@countersign/openapi"
import * as Effect from "effect/Effect"
import { type CallerOptions, callerOf } from "./oneCaller.ts"
import type { CountersignOptions } from "./options.ts"
import { documentOptions, toolsetFor } from "./runtime/catalog.ts"
import { layerTransport } from "./runtime/runtime.ts"

export interface Inspection extends OpenedApi {
  /** What a server with these options would offer. */
  readonly toolset: Toolset
}

/** Reads a document as a server would, but needs no base URL and calls nothing. */
export const inspect = (
  options: CountersignOptions & CallerOptions & { readonly openapi: Source },
): Effect.Effect<Inspection, CatalogUnavailable | InvalidSettings> =>
  Effect.gen(function* () {
    const api = yield* openApi(documentOptions(options, options.openapi, callerOf(options)))
    const ours = {
      status: statusTool(yield* Ledger),
      resultBudget: options.resultBudget ?? defaultSettings.resultBudget,
    }
    return { ...api, toolset: yield* checked(() => toolsetFor(options, api, ours)) }
  }).pipe(Effect.provide([layerTransport(options), layerMemoryLedger()]))
