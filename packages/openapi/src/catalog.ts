import {
  Catalog,
  CatalogUnavailable,
  checked,
  InvalidSettings,
  singleFlight,
  type Toolset,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import * as Semaphore from "effect/Semaphore"
import { Transport } from "./client/Transport.ts"
import { lacksComponents } from "./model/Document.ts"
import { makeFingerprints } from "./source/Fingerprints.ts"
import { apiFrom, type OpenApiOptions, type OpenedApi, reading } from "./source/open.ts"
import type { Read } from "./source/read.ts"

export interface CatalogOptions extends OpenApiOptions {
  readonly toolsetOf: (api: OpenedApi) => Toolset
  /** How often to read the document again. Without it, only a call of the `documentReader` leads to that, and with 0 nothing does. */
  readonly refreshMs?: number | undefined
  /** Told of each catalog that comes into use. */
  readonly onLoad?: ((api: OpenedApi) => void) | undefined
  /** Told of each failed read, but of a refresh only when something changed. `InvalidSettings` means that the settings do not fit the document. */
  readonly onFailure?: ((error: CatalogUnavailable | InvalidSettings) => void) | undefined
}

const make = Effect.fnUntraced(function* (options: CatalogOptions) {
  const [transport, scope] = [yield* Transport, yield* Effect.scope]
  let loaded:
    | { readonly origin: string; readonly toolset: Effect.Effect<Toolset>; readonly tools: number }
    | undefined

  /** The origin is fixed at the first load, so that whoever can change the document cannot redirect credentials. */
  function adopt(api: OpenedApi): Toolset {
    const { origin } = api.baseUrl()
    if (loaded && origin !== loaded.origin) {
      throw new InvalidSettings({
        message: `The document now names ${origin} as its server, and not ${loaded.origin}. Restart to accept that.`,
      })
    }
    if (loaded && loaded.tools > 0 && (api.tools.length === 0 || lacksComponents(api.document))) {
      throw new InvalidSettings({
        message: `The document now has no ${api.tools.length === 0 ? "operations" : "components, though it refers to some"}, as if it were cut short. Restart to accept that.`,
      })
    }
    const toolset = options.toolsetOf(api)
    loaded = { origin, toolset: Effect.succeed(toolset), tools: api.tools.length }
    options.onLoad?.(api)
    return toolset
  }

  // Where there are many callers, none of them gets to make us read.
  const rereads = options.documentReader !== undefined && options.refreshMs !== 0
  const fingerprints = options.refreshMs || rereads ? makeFingerprints() : undefined
  const open = (read: Read) => apiFrom(options, fingerprints?.noting(read) ?? read)
  const reported = <A>(effect: Effect.Effect<A, CatalogUnavailable | InvalidSettings, Transport>) =>
    effect.pipe(
      Effect.provideService(Transport, transport),
      Effect.tapError((error) => Effect.sync(() => options.onFailure?.(error))),
      Effect.mapError(({ message }) => new CatalogUnavailable({ message })),
    )

  const load = reported(Effect.flatMap(reading(options, open), (api) => checked(() => adopt(api))))
  // Requests share one read, which none of them can cancel. A failure is not kept.
  const run = Effect.runPromiseExitWith(yield* Effect.context())
  const loadOnce = singleFlight(() => run(Effect.flatMap(Effect.forkIn(load, scope), Fiber.join)))
  const sharedLoad = Effect.flatten(Effect.promise(() => loadOnce()))

  const current = Effect.suspend(() => loaded?.toolset ?? sharedLoad)
  if (!fingerprints) return Catalog.of({ current })

  const reload = reading(options, async (read) => {
    const changed = await fingerprints.changed(read)
    return changed && open(changed)
  }).pipe(
    Effect.flatMap((api) => checked(() => api && adopt(api))),
    reported,
  )
  const oneAtATime = Semaphore.makeUnsafe(1)
  const refresh = Effect.ignore(Effect.suspend(() => (loaded ? oneAtATime.withPermit(reload) : sharedLoad)))
  if (options.refreshMs) yield* Effect.forkIn(Effect.forever(Effect.delay(refresh, options.refreshMs)), scope)
  return Catalog.of({ current, reread: rereads ? refresh : undefined })
})

/** The tools of a document, read at the first request. When a refresh fails, the last good ones stay. */
export const layerOpenApiCatalog = (options: CatalogOptions): Layer.Layer<Catalog, never, Transport> =>
  Layer.effect(Catalog, make(options))
