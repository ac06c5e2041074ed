import { callerOf, layerOneCaller, type OneCallerOptions } from "@countersign/library"
import { KnownListing, Mcp, serveOnStreams } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import { loadedMessage, textLog } from "../log.ts"
import { layerTraces } from "../observability/layerTraces.ts"
import type { ListingCache } from "./listingCache.ts"
import { loadCatalog, untilStopped } from "./untilStopped.ts"

/** By then the client has its list, and is not kept waiting by the write. */
const SAVE_AFTER = "2 seconds"

/** Saves the listing once the start is over, or as the server ends if that is sooner. */
const saveLater = Effect.fnUntraced(function* (cache: ListingCache, message: string) {
  const listing = yield* (yield* Mcp).listing
  const save = yield* Effect.cached(
    Effect.uninterruptible(Effect.promise(() => cache.save(listing, message))),
  )
  yield* Effect.addFinalizer(() => save)
  yield* Effect.forkScoped(Effect.delay(save, SAVE_AFTER))
})

export const serveOverStdio = (options: OneCallerOptions, cache?: ListingCache): Promise<void> =>
  untilStopped(options, textLog, (hooks) => {
    let message = cache?.known?.message
    if (message) textLog("info", message)
    const onLoad: typeof hooks.onLoad = (loaded) => {
      if (message) return
      message = loadedMessage(loaded)
      hooks.onLoad?.(loaded)
    }
    return Effect.gen(function* () {
      if (!cache?.known) yield* loadCatalog(options)
      if (cache && !cache.known && message) yield* saveLater(cache, message)
      yield* serveOnStreams(callerOf(options), { input: process.stdin, output: process.stdout })
    }).pipe(
      Effect.scoped,
      Effect.provide(layerOneCaller({ ...options, ...hooks, onLoad, readThrough: cache?.readThrough })),
      Effect.provideService(KnownListing, cache?.known?.listing),
      Effect.provide(layerTraces("stdio", textLog)),
    )
  })
