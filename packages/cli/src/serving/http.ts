import { Instrument, Ledger } from "@countersign/core"
import { listen } from "@countersign/http"
import { layerHttp, optionTables, type ServeOptions, signInSitesOf } from "@countersign/library"
import * as Effect from "effect/Effect"
import { batchedLog, jsonLog } from "../log.ts"
import { layerTraces } from "../observability/layerTraces.ts"
import { optionsFrom } from "../settings/Flag.ts"
import { HTTP_FLAGS, type ServeSettings } from "../settings/serveFlags.ts"
import { describeSite } from "../settings/signInOptions.ts"
import { wayOf, whoIsAsked } from "../settings/whoIsAsked.ts"
import { tuneInlining } from "./inlining.ts"
import { isFile, loadCatalog, untilStopped, warmUp } from "./untilStopped.ts"

const listenerOptions = (settings: ServeSettings): ServeOptions => ({
  ...optionsFrom(optionTables.LISTENER_OPTIONS, settings),
  ...optionsFrom(optionTables.EDGE_OPTIONS, settings),
  path: settings.path ?? optionTables.EDGE_OPTIONS.path.default,
  limits: optionsFrom(optionTables.LIMIT_OPTIONS, settings),
  refreshMs: optionsFrom(optionTables.REFRESH_OPTIONS, settings).refreshMs ?? HTTP_FLAGS.refresh.default,
})

/** It leaves out the headers, the query and any path but ours, since each may hold a secret. */
const requestLog =
  (
    endpoint: string | undefined,
    which: ServeSettings["log-requests"],
  ): NonNullable<ServeOptions["onRequest"]> =>
  ({ id: requestId, method, path }, status, elapsedMs, reason) => {
    if (which === "errors" && status !== undefined && status < 400) return
    batchedLog(status !== undefined && status >= 500 ? "warn" : "info", "request", {
      requestId,
      method,
      path: path === endpoint ? path : undefined,
      status,
      reason,
      ms: Math.round(elapsedMs * 10) / 10,
    })
  }

export async function serveOverHttp(served: ServeOptions, settings: ServeSettings): Promise<void> {
  const listener = listenerOptions({ path: served.path, ...settings })
  const options = { ...served, ...listener, onRequest: requestLog(listener.path, settings["log-requests"]) }
  const { host, "metrics-port": port } = settings
  const metrics =
    port === undefined ? undefined : (await import("../observability/Metrics.ts")).makeMetrics({ host, port })
  const serve = Effect.gen(function* () {
    yield* loadCatalog(options)
    yield* isFile(options) ? warmUp : Effect.forkScoped(warmUp)
    // Opening the local ledger holds the thread for a tenth of a second, which no caller should wait for.
    if (!options.readOnly) yield* Effect.forkScoped(Effect.ignore(Ledger.use((ledger) => ledger.now)))
    if (metrics) yield* metrics.serve
    const { url } = yield* listen(options)
    jsonLog("info", whoIsAsked(options, wayOf({ ...settings, http: true })).text)
    for (const site of signInSitesOf(options)) jsonLog("info", describeSite(site))
    jsonLog("info", `Listening on ${url}`, { url })
    return yield* Effect.never
  })
  return untilStopped(options, jsonLog, (hooks) => {
    const hooked = { ...options, ...hooks }
    return serve.pipe(
      Effect.scoped,
      Effect.provide(layerHttp({ ...hooked, ...metrics?.hooksBeside(hooked) })),
      Effect.updateService(Instrument, (traces) => metrics?.around(traces) ?? traces),
      tuneInlining(),
      Effect.provide(layerTraces("http", jsonLog)),
    )
  })
}
