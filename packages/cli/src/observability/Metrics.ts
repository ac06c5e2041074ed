import { Desk, type Instrument, type InvalidSettings, Ledger } from "@countersign/core"
import type { ServeOptions } from "@countersign/library"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Metric from "effect/Metric"
import * as PrometheusMetrics from "effect/observability/PrometheusMetrics"
import type * as Scope from "effect/Scope"
import { endingOf } from "./ending.ts"
import { type MetricsAddress, serveMetrics } from "./serveMetrics.ts"

type Hooks = Pick<ServeOptions, "observers" | "onLoad" | "onLoadFailure" | "onRequest">

export interface Metrics {
  /** The given hooks, combined with those that record metrics. */
  hooksBeside(others: Hooks): Hooks
  around(inner: Instrument): Instrument
  /** Answers scrapes until the scope closes. */
  readonly serve: Effect.Effect<void, InvalidSettings, Ledger | Desk | Scope.Scope>
}

/** Later tools are counted together, so that a large or changing document cannot make series without end. */
const MAX_NAMED_TOOLS = 200
const SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60]

const counter = (name: string, description: string) => Metric.counter(`countersign_${name}`, { description })
const gauge = (name: string, description: string) => Metric.gauge(`countersign_${name}`, { description })

const calls = counter("tool_calls_total", "Calls of known tools, by how they ended.")
const audits = counter("audit_events_total", "Writes and refusals, by outcome.")
const requests = counter("http_requests_total", "Requests other than probes, by status.")
const defects = counter("defects_total", "Unexpected failures, each of which is in the log.")
const unknown = gauge("unknown_outcomes", "Confirmed writes that may or may not have happened.")
const pending = gauge("pending_approvals", "Calls that wait for a decision.")
const oldest = gauge("oldest_pending_approval_seconds", "How long the oldest of them has waited.")
const ledgerUp = gauge("ledger_up", "Whether the ledger answered during this scrape.")
const stale = gauge("document_stale", "Whether the document as last read could not be used.")
const duration = Metric.histogram("countersign_tool_call_duration_seconds", {
  description: "How long calls of known tools took.",
  boundaries: SECONDS,
})

function record<State>(
  metric: Metric.Metric<number, State>,
  value: number,
  labels?: Record<string, string>,
): void {
  const series = labels ? Metric.withAttributes(metric, labels) : metric
  series.updateUnsafe(value, Context.empty())
}

/** `askedAt` remembers when each pending approval was asked for, so that a scrape reads only the new ones. */
const readLedger = Effect.fnUntraced(function* (askedAt: Map<string, number>) {
  const [ledger, desk] = [yield* Ledger, yield* Desk]
  record(unknown, yield* ledger.unknownCount)
  const [ids, now] = [new Set(yield* ledger.approvals.undecided()), yield* ledger.now]
  for (const id of askedAt.keys()) if (!ids.has(id)) askedAt.delete(id)
  for (const id of ids) if (!askedAt.has(id)) askedAt.set(id, (yield* desk.docket(id))?.askedAt ?? now)
  record(pending, ids.size)
  record(oldest, (now - Math.min(now, ...askedAt.values())) / 1000)
})

const scrapeWith = (askedAt: Map<string, number>) =>
  readLedger(askedAt).pipe(
    Effect.timeout("2 seconds"),
    // The counts keep their last values, so that an outage does not clear an alert.
    Effect.match({ onSuccess: () => record(ledgerUp, 1), onFailure: () => record(ledgerUp, 0) }),
    Effect.andThen(PrometheusMetrics.format()),
  )

export function makeMetrics(address: MetricsAddress): Metrics {
  const named = new Set<string>()
  const labelOf = (tool: string) =>
    named.has(tool) || (named.size < MAX_NAMED_TOOLS && named.add(tool)) ? tool : "(other)"
  /** The APIs whose documents, as last read, could not be used. */
  const unusable = new Set<string | undefined>()
  record(defects, 0)
  return {
    serve: serveMetrics(address, scrapeWith(new Map())),
    hooksBeside: ({ observers = [], onLoad, onLoadFailure, onRequest }) => ({
      observers: [
        ...[observers].flat(),
        { onAudit: ({ outcome }) => record(audits, 1, { outcome }), onDefect: () => record(defects, 1) },
      ],
      onLoad(loaded) {
        unusable.delete(loaded.api)
        // What is wrong with the documents together is told anew if it still is.
        unusable.delete(undefined)
        record(stale, Math.min(1, unusable.size))
        onLoad?.(loaded)
      },
      onLoadFailure(error, api) {
        unusable.add(api)
        record(stale, 1)
        onLoadFailure?.(error, api)
      },
      onRequest(request, status, ...rest) {
        record(requests, 1, { status: String(status ?? "none") })
        onRequest?.(request, status, ...rest)
      },
    }),
    around: (inner) => (answer, tool, call) =>
      Effect.suspend(() => {
        const began = performance.now()
        return Effect.onExit(inner(answer, tool, call), (exit) =>
          Effect.sync(() => {
            record(calls, 1, { tool: labelOf(tool.name), ending: endingOf(exit) })
            record(duration, (performance.now() - began) / 1000, { effect: tool.effect })
          }),
        )
      }),
  }
}
