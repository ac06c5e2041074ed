import { InvalidSettings, Pipeline } from "@countersign/core"
import type { CountersignOptions } from "@countersign/library"
import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { flushLog, loadedMessage, type Log, logObserver } from "../log.ts"

type Hooks = Pick<CountersignOptions, "observers" | "onLoad" | "onLoadFailure">

/** For the last lines of the log to be read. */
const LAST_LINES_MS = 1000

export const isFile = ({ openapi }: Pick<CountersignOptions, "openapi">): boolean =>
  typeof openapi === "string" && !/^https?:/i.test(openapi)

/** Reads the document at once, and not at the first request. A file that cannot be read is a wrong setting. */
export const loadCatalog = (
  options: Pick<CountersignOptions, "openapi">,
): Effect.Effect<void, InvalidSettings, Pipeline> =>
  Pipeline.use(({ toolset }) =>
    isFile(options)
      ? Effect.mapBoth(toolset, {
          onFailure: ({ message }) => new InvalidSettings({ message }),
          onSuccess: () => {},
        })
      : Effect.asVoid(Effect.forkDetach(Effect.ignore(toolset))),
  )

/** Builds the search index, if there is one, so that the first search does not wait for it. */
export const warmUp: Effect.Effect<void, never, Pipeline> = Effect.gen(function* () {
  const { listed } = yield* (yield* Pipeline).toolset
  for (const tool of listed) if ("warmUp" in tool && tool.warmUp) yield* tool.warmUp
  performance.now() // Node loads this clock at its first use, which would be in the first call.
}).pipe(Effect.ignore)

/** Runs a server until it ends, a signal stops it, or its settings turn out not to fit the document. */
export async function untilStopped<E>(
  options: Pick<CountersignOptions, "openapi" | "adapt">,
  log: Log,
  serve: (hooks: Hooks) => Effect.Effect<unknown, E>,
): Promise<void> {
  const misfit = Deferred.makeUnsafe<never, InvalidSettings>()
  const loaded = new Set<string | undefined>()
  const hooks: Hooks = {
    observers: [logObserver(log)],
    onLoad(api) {
      loaded.add(api.api)
      // `inspect` knows nothing of the operations that a profile leaves out.
      log("info", loadedMessage(options.adapt ? { ...api, skipped: 0 } : api))
    },
    onLoadFailure(error, api) {
      if (loaded.has(api))
        log("warn", `The changed document is not used, and the last good one stays. ${error.message}`)
      else if (error._tag === "InvalidSettings") Deferred.doneUnsafe(misfit, Exit.fail(error))
      else if (!isFile(options)) log("warn", `${error.message} It will be tried again at the next request.`)
    },
  }
  const stop = new AbortController()
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => stop.abort())
  process.stderr.on("error", () => {}) // A client that has gone must not cut a write short.
  const exit = await Effect.runPromiseExit(Effect.raceFirst(serve(hooks), Deferred.await(misfit)), {
    signal: stop.signal,
  })
  flushLog()
  await new Promise((written) => {
    process.stderr.write("", written)
    setTimeout(written, LAST_LINES_MS)
  })
  if (Exit.isFailure(exit) && !Cause.hasInterruptsOnly(exit.cause)) throw Cause.squash(exit.cause)
}
