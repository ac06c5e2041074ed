import { Instrument } from "@countersign/core"
import { listen } from "@countersign/http"
import { layerHttp, type ServeOptions } from "@countersign/library"
import * as Effect from "effect/Effect"
import { batchedLog, jsonLog } from "../log.ts"
import { layerTraces } from "../observability/layerTraces.ts"
import { inBytes, inMilliseconds } from "../settings/apiOptions.ts"
import type { Settings } from "../settings/Settings.ts"
import { UsageError } from "../UsageError.ts"
import { loadCatalog, untilStopped } from "./untilStopped.ts"

const REFRESH_SECONDS = 30
const MAX_REFRESH_SECONDS = 86_400

function listenerOptions(settings: Settings): ServeOptions {
  const { host, port, path = "/mcp", refresh = REFRESH_SECONDS } = settings
  for (const flag of ["port", "metrics-port"] as const)
    if ((settings[flag] ?? 0) > 65_535) throw new UsageError(`--${flag} must be from 0 to 65535.`)
  if (refresh > MAX_REFRESH_SECONDS)
    throw new UsageError(`--refresh must be from 0 to ${MAX_REFRESH_SECONDS}.`)
  return {
    host,
    port,
    path,
    allowedOrigins: settings["allow-origin"],
    allowedHosts: settings["allow-host"],
    maxBodyBytes: inBytes(settings["max-body-mb"]),
    limits: { callsInFlight: settings["max-calls"], callsPerSecond: settings["rate-limit"] },
    refreshMs: inMilliseconds(refresh),
    graceMs: inMilliseconds(settings["shutdown-grace"]),
  }
}

/** It leaves out the headers, the query and any path but ours, since each may hold a secret. */
const requestLog =
  (endpoint: string | undefined, which: Settings["log-requests"]): NonNullable<ServeOptions["onRequest"]> =>
  ({ id: requestId, method, path }, status, elapsedMs) => {
    if (which === "errors" && status !== undefined && status < 400) return
    batchedLog(status !== undefined && status >= 500 ? "warn" : "info", "request", {
      requestId,
      method,
      path: path === endpoint ? path : undefined,
      status,
      ms: Math.round(elapsedMs * 10) / 10,
    })
  }

export async function serveOverHttp(served: ServeOptions, settings: Settings): Promise<void> {
  const listener = listenerOptions(settings)
  const options = { ...served, ...listener, onRequest: requestLog(listener.path, settings["log-requests"]) }
  const { host, "metrics-port": port } = settings
  const metrics =
    port === undefined ? undefined : (await import("../observability/Metrics.ts")).makeMetrics({ host, port })
  const serve = Effect.gen(function* () {
    yield* loadCatalog(options)
    if (metrics) yield* metrics.serve
    const { url } = yield* listen(options)
    jsonLog("info", `Listening on ${url}`, { url })
    return yield* Effect.never
  })
  return untilStopped(options, jsonLog, (hooks) => {
    const hooked = { ...options, ...hooks }
    return serve.pipe(
      Effect.scoped,
      Effect.provide(layerHttp({ ...hooked, ...metrics?.hooksBeside(hooked) })),
      Effect.updateService(Instrument, (traces) => metrics?.around(traces) ?? traces),
      Effect.provide(layerTraces("http", jsonLog)),
    )
  })
}
