import { callerOf, layerOneCaller, type OneCallerOptions } from "@countersign/library"
import { KnownListing, Mcp, serveOnStreams } from "@countersign/mcp"
import * as Effect from "effect/Effect"
import { loadedMessage, textLog } from "../log.ts"
import { layerTraces } from "../observability/layerTraces.ts"
import { whoIsAsked } from "../settings/whoIsAsked.ts"
import { glimpse, isLarge, isSearched } from "./glimpse.ts"
import { tuneInlining } from "./inlining.ts"
import type { Known, ListingCache } from "./listingCache.ts"
import { isFile, loadCatalog, untilStopped, warmUp } from "./untilStopped.ts"

/** By then the client has its list, and is not kept waiting by the write. */
const SAVE_AFTER = "2 seconds"
/** By then the client has its list, and its model has not made a call yet. */
const WARM_UP_AFTER = "200 millis"

/** Saves the listing once the start is over, or as the server ends if that is sooner. */
const saveLater = Effect.fnUntraced(function* (cache: ListingCache, message: string) {
  const { listing, pipeline } = yield* Mcp
  const known = { listing: yield* listing, isSearched: isSearched(yield* pipeline.toolset), message }
  const save = yield* Effect.cached(Effect.uninterruptible(Effect.promise(() => cache.save(known))))
  yield* Effect.addFinalizer(() => save)
  yield* Effect.forkScoped(Effect.delay(save, SAVE_AFTER))
})

const serve = (options: OneCallerOptions, known?: Known, cache?: ListingCache): Promise<void> =>
  untilStopped(options, textLog, (hooks) => {
    let message = known?.message
    if (message) textLog("info", message)
    const onLoad: typeof hooks.onLoad = (loaded) => {
      if (message && !loaded.api) return
      message = loadedMessage(loaded)
      hooks.onLoad?.(loaded)
    }
    // A list that is known and has no search leaves the document unread until the first call.
    const ahead = known?.isSearched
      ? Effect.andThen(loadCatalog(options), warmUp)
      : known
        ? Effect.void
        : warmUp
    return Effect.gen(function* () {
      if (!known) yield* loadCatalog(options)
      textLog("info", whoIsAsked(options, "stdio").text)
      if (cache && !known && message) yield* saveLater(cache, message)
      yield* Effect.raceFirst(
        serveOnStreams(callerOf(options), { input: process.stdin, output: process.stdout }),
        Effect.andThen(Effect.delay(ahead, WARM_UP_AFTER), Effect.never),
      )
    }).pipe(
      Effect.scoped,
      Effect.provide(layerOneCaller({ ...options, ...hooks, onLoad, readThrough: cache?.readThrough })),
      Effect.provideService(KnownListing, known?.listing),
      tuneInlining(!known && isLarge(options.openapi)),
      Effect.provide(layerTraces("stdio", textLog)),
    )
  })

/** A large file is not read whole before the list is sent, if its start or an earlier run tells what the list is. */
export async function serveOverStdio(
  options: OneCallerOptions,
  openCache?: () => Promise<ListingCache>,
): Promise<void> {
  if (!isFile(options)) return serve(options)
  const glimpsed = await Effect.runPromise(glimpse(options))
  if (glimpsed) return serve({ ...options, listing: "search" }, { listing: glimpsed, isSearched: true })
  const cache = await openCache?.()
  return serve(options, cache?.known, cache)
}
