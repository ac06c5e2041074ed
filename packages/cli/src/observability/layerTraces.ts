import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Log } from "../log.ts"
import type { Transport } from "./spans.ts"

/** Traces each call if the environment names a collector. Otherwise the code for that is not even loaded. */
export function layerTraces(transport: Transport, log: Log): Layer.Layer<never> {
  const { env } = process
  if (
    !env.OTEL_EXPORTER_OTLP_ENDPOINT &&
    !env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT &&
    env.OTEL_TRACES_EXPORTER !== "otlp"
  )
    return Layer.empty
  return Layer.unwrap(Effect.promise(async () => (await import("./otlp.ts")).layerOtlp(env, transport, log)))
}
