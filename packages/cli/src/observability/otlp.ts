import { Instrument } from "@countersign/core"
import { VERSION } from "@countersign/library"
import * as ConfigProvider from "effect/ConfigProvider"
import * as Effect from "effect/Effect"
import * as FetchHttpClient from "effect/http/FetchHttpClient"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as OtlpSerialization from "effect/observability/OtlpSerialization"
import * as OtlpTracer from "effect/observability/OtlpTracer"
import type { Log } from "../log.ts"
import type { Environment } from "../settings/Flag.ts"
import { spansBy, type Transport } from "./spans.ts"

const SERIALIZATIONS = new Map([
  ["http/protobuf", OtlpSerialization.layerProtobuf],
  ["http/json", OtlpSerialization.layerJson],
])

/** The variables that are set, over the specification's defaults. A later resource attribute wins. */
const withDefaults = (env: Environment): Record<string, string> => ({
  OTEL_TRACES_EXPORTER: "otlp",
  OTEL_TRACES_SAMPLER: "parentbased_always_on",
  OTEL_EXPORTER_OTLP_ENDPOINT: "http://localhost:4318",
  ...Object.fromEntries(Object.entries(env).filter(([name, value]) => name.startsWith("OTEL_") && value)),
  OTEL_RESOURCE_ATTRIBUTES: [
    `service.name=countersign,service.version=${VERSION}`,
    env.OTEL_RESOURCE_ATTRIBUTES,
  ]
    .filter(Boolean)
    .join(","),
})

/** The variables may be meant for the program that started us, so one that we cannot use stops only the traces. */
export function layerOtlp(env: Environment, transport: Transport, log: Log): Layer.Layer<never> {
  const variables = withDefaults(env)
  if (/^true$/i.test(variables.OTEL_SDK_DISABLED ?? "") || !variables.OTEL_TRACES_EXPORTER?.includes("otlp"))
    return Layer.empty
  const without = (why: string) =>
    Layer.effectDiscard(Effect.sync(() => log("warn", `Traces are off. ${why}`)))
  const serialization = SERIALIZATIONS.get(
    variables.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL ?? variables.OTEL_EXPORTER_OTLP_PROTOCOL ?? "http/protobuf",
  )
  if (!serialization) return without("Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json.")

  // The exporter would log to stdout, and its causes hold the collector's URL and headers.
  const logger = Logger.make(({ message }) => log("warn", `Traces: ${String([message].flat()[0])}`))
  const exporter = OtlpTracer.layerFromConfig().pipe(
    Layer.provide([serialization, FetchHttpClient.layer]),
    Layer.provide([Logger.layer([logger]), ConfigProvider.layer(ConfigProvider.fromEnv({ env: variables }))]),
  )
  // Only `Instrument` gets the tracer. Otherwise every SQL statement would become a span.
  return Layer.effect(
    Instrument,
    Effect.map(Effect.tracer, (tracer) => spansBy(tracer, transport)),
  ).pipe(
    Layer.provide(exporter),
    Layer.catchCause(() =>
      without("An OTEL_* variable has a value that the OpenTelemetry specification does not allow."),
    ),
  )
}
