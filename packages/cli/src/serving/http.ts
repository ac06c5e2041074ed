import { listen } from "@countersign/http"
import { layerHttp, type ServeOptions } from "@countersign/library"
import * as Effect from "effect/Effect"
import { jsonLog } from "../log.ts"
import { inBytes, inMilliseconds } from "../settings/apiOptions.ts"
import type { Settings } from "../settings/Settings.ts"
import { UsageError } from "../UsageError.ts"
import { loadCatalog, untilStopped } from "./untilStopped.ts"

const REFRESH_SECONDS = 30

function listenerOptions(settings: Settings): ServeOptions {
  const { host, port, path = "/mcp", refresh = REFRESH_SECONDS } = settings
  if (port !== undefined && port > 65_535) throw new UsageError("--port must be from 0 to 65535.")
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

export function serveOverHttp(served: ServeOptions, settings: Settings): Promise<void> {
  const options = { ...served, ...listenerOptions(settings) }
  return untilStopped(options, jsonLog, (hooks) =>
    Effect.gen(function* () {
      yield* loadCatalog(options)
      const { url } = yield* listen(options)
      jsonLog("info", `Listening on ${url}`, { url })
      return yield* Effect.never
    }).pipe(Effect.scoped, Effect.provide(layerHttp({ ...options, ...hooks }))),
  )
}
