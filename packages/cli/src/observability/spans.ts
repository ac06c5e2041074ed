import type { Call, Instrument, TraceHeaders } from "@countersign/core"
import * as Clock from "effect/Clock"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Headers from "effect/http/Headers"
import * as HttpTraceContext from "effect/http/HttpTraceContext"
import * as Option from "effect/Option"
import type * as Tracer from "effect/Tracer"
import { type Ending, endingOf } from "./ending.ts"

export type Transport = "stdio" | "http"

const NETWORK = {
  stdio: { "network.transport": "pipe" },
  http: { "network.transport": "tcp", "network.protocol.name": "http" },
}

/** The conventions count JSON-RPC's "invalid params" as the client's mistake, and not as an error of ours. */
const ENDINGS: Partial<Record<Ending, Readonly<Record<string, string>>>> = {
  tool_error: { "error.type": "tool_error" },
  rejected: { "rpc.status_code": "-32602" },
  defect: { "rpc.status_code": "-32603", "error.type": "-32603" },
}

const PLAIN_TRACESTATE = /^[ -~]{1,512}$/

interface Remote {
  readonly span: Tracer.ExternalSpan
  readonly state: TraceHeaders | undefined
}

function remoteOf(traceparent: unknown, tracestate: unknown): Remote | undefined {
  if (typeof traceparent !== "string") return undefined
  const span = Option.getOrUndefined(HttpTraceContext.w3c(Headers.fromRecordUnsafe({ traceparent })))
  const passesOn = typeof tracestate === "string" && PLAIN_TRACESTATE.test(tracestate)
  return span && { span, state: passesOn ? { tracestate } : undefined }
}

/** The first is the parent. The message's own context comes before that of the request which carried it. */
const remotesOf = ({ meta, carrier }: Call): ReadonlyArray<Remote> =>
  [
    remoteOf(meta?.traceparent, meta?.tracestate),
    remoteOf(carrier?.header("traceparent"), carrier?.header("tracestate")),
  ].filter((remote) => remote !== undefined)

function annotate(span: Tracer.Span, attributes: Readonly<Record<string, string | undefined>> = {}): void {
  for (const [name, value] of Object.entries(attributes)) if (value !== undefined) span.attribute(name, value)
}

/** One span for a call, by OpenTelemetry's conventions for MCP. It holds no argument, URL, result or message. */
export const spansBy =
  (tracer: Tracer.Tracer, transport: Transport): Instrument =>
  (answer, tool, call) =>
    Clock.clockWith((clock) => {
      const [parent, ...others] = remotesOf(call)
      const { method = "tools/call", id } = call.message ?? {}
      const isToolCall = method === "tools/call"
      const span = tracer.span({
        name: isToolCall ? `${method} ${tool.name}` : method,
        kind: "server",
        parent: Option.fromNullishOr(parent?.span),
        root: !parent,
        links: others.map((remote) => ({ span: remote.span, attributes: {} })),
        annotations: Context.empty(),
        startTime: clock.currentTimeNanosUnsafe(),
        sampled: true, // Unless the sampler says otherwise.
      })
      const traceparent = `00-${span.traceId}-${span.spanId}-${span.sampled ? "01" : "00"}`
      return Effect.onExit(answer({ traceparent, ...parent?.state }), (exit) =>
        Effect.sync(() => {
          const ending = endingOf(exit)
          annotate(span, {
            "mcp.method.name": method,
            "jsonrpc.request.id": id?.toString().slice(0, 100),
            ...(isToolCall && { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool.name }),
            ...NETWORK[transport],
            ...ENDINGS[ending],
            "countersign.effect": tool.effect,
            "countersign.ending": ending,
            "countersign.request.id": call.carrier?.id,
          })
          const error = ENDINGS[ending]?.["error.type"]
          span.end(clock.currentTimeNanosUnsafe(), error ? Exit.fail(error) : Exit.void)
        }),
      )
    })
