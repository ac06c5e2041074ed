import { checked, type InvalidSettings, isLoopback, Observers, Settings } from "@countersign/core"
import { errorAnswer, type HttpAnswer, makeExchange, Mcp } from "@countersign/mcp"
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import { Authentication } from "./auth/Authenticator.ts"
import { KeyTrial } from "./auth/Standing.ts"
import { type EdgeOptions, edgeSettingsOf } from "./EdgeOptions.ts"
import type { EdgeRequest } from "./EdgeRequest.ts"
import { corsHeaders, hostnameOf, isHost } from "./origins.ts"
import { type Refusal, refusalAnswer, unavailable } from "./Refusal.ts"
import { ProtectedResource } from "./resource/ProtectedResource.ts"
import { makeRouter, NOT_FOUND } from "./router.ts"
import { BUSY, makeTraffic } from "./Traffic.ts"

const BAD_HOST: Refusal = { status: 400, message: "The Host header is missing or malformed." }
const FOREIGN_HOST: Refusal = {
  status: 403,
  message: "This server is on loopback, and this Host is not allowed.",
}
const FOREIGN_ORIGIN: Refusal = { status: 403, message: "This Origin is not allowed." }
const CLOSED = unavailable("The server is shutting down.")
const BROKEN = errorAnswer(500, { code: -32_603, message: "Internal error" })
/** For the answer of a write that has just been recorded to leave. */
const LAST_ANSWERS_MS = 1000

const make = Effect.fnUntraced(function* (options: EdgeOptions) {
  const [mcp, authenticator, resources] = [yield* Mcp, yield* Authentication, yield* ProtectedResource]
  const [observers, { callTimeoutMs }] = [yield* Observers, yield* Settings]
  const { path, limits, origins } = yield* checked(() => edgeSettingsOf(options))
  yield* checked(() => authenticator.check?.(resources.kind))
  const { anyPath = false, routes = [], allowedHosts = [], onRequest } = options
  const { pipeline } = mcp
  const exchange = makeExchange(mcp, options.server)
  const traffic = makeTraffic(limits)
  const responderFor = makeRouter({
    authenticator,
    exchange,
    pipeline,
    resources,
    path,
    anyPath,
    routes,
    trial: yield* KeyTrial,
    // A body that is over a limit on bytes in flight could never fit.
    bodyBytes: Math.min(limits.bodyBytes, limits.bytesInFlight, limits.bytesInFlightPerCaller),
  })
  const hosts = new Set(
    [...allowedHosts, ...(resources.url ? [new URL(resources.url).host] : [])].map(hostnameOf),
  )
  let closed = false
  /** Nearly every request names the same host as the one before. */
  let wellFormedHost: string | undefined

  function hostRefusal({ host, bind }: EdgeRequest): Refusal | undefined {
    if (host !== wellFormedHost && !isHost(host)) return BAD_HOST
    wellFormedHost = host
    // With a resource for each host, `ServedHosts` decides.
    if (bind !== "loopback" || resources.kind === "perHost") return undefined
    return isLoopback(host) || hosts.has(hostnameOf(host)) ? undefined : FOREIGN_HOST
  }

  function answerFor(cause: Cause.Cause<Refusal>, request: EdgeRequest): HttpAnswer {
    const refusal = cause.reasons.find(Cause.isFailReason)?.error
    const defect = refusal ? refusal.cause : Cause.squash(cause)
    if (defect !== undefined) observers.onDefect(defect, "http", request.id)
    return refusal ? refusalAnswer(refusal) : BROKEN
  }

  function handle(request: EdgeRequest, send: (answer: HttpAnswer) => void): void {
    const responder = responderFor(request.path, request.target)
    const origin = responder?.guardsOrigin ? request.header("origin") : undefined
    const cors = origin !== undefined && origins.has(origin) ? corsHeaders(origin) : undefined
    let sent: number | undefined
    let refusedFor: string | undefined
    if (onRequest) {
      const began = performance.now()
      request.onEnd(() => {
        try {
          onRequest(request, sent, performance.now() - began, refusedFor)
        } catch (error) {
          observers.onDefect(error, "http", request.id)
        }
      })
    }
    function reply({ status, headers, body, reason }: HttpAnswer): void {
      sent = status
      if (status === 401) refusedFor = reason
      send({
        status,
        body,
        headers: { "cache-control": "no-store", "x-request-id": request.id, ...headers, ...cors },
      })
    }

    const refusal = hostRefusal(request) ?? (origin !== undefined && !cors ? FOREIGN_ORIGIN : undefined)
    if (refusal || !responder) return reply(refusalAnswer(refusal ?? NOT_FOUND))
    const ticket = closed ? undefined : traffic.enter()
    if (!ticket) return reply(refusalAnswer(closed ? CLOSED : BUSY))

    let ended = false
    const fiber = mcp.fork(Effect.suspend(() => responder.answer(request, ticket)))
    request.onEnd(() => {
      ended = true
      ticket.release()
      if (sent === undefined) fiber.interruptUnsafe()
    })
    fiber.addObserver((exit) => {
      if (ended) return
      const answer = Exit.isSuccess(exit) ? exit.value : answerFor(exit.cause, request)
      if (typeof answer.body === "string") ticket.addBytes(answer.body.length)
      reply(answer)
    })
  }

  const quiet = Effect.andThen(traffic.idle, exchange.released)
  const quietWithin = (ms: number) => Effect.ignore(Effect.timeout(quiet, ms))
  const drain = yield* Effect.cached(
    Effect.gen(function* () {
      yield* pipeline.stopPlans
      yield* exchange.endSubscriptions
      yield* quietWithin(callTimeoutMs)
      closed = true
      yield* pipeline.drain
      yield* quietWithin(LAST_ANSWERS_MS)
    }),
  )
  yield* Effect.addFinalizer(() => drain)
  return Edge.of({
    path,
    handle,
    drain,
    stopPlans: pipeline.stopPlans,
    serves: (wanted) => responderFor(wanted) !== undefined,
  })
})

/** Everything between a socket and the pipeline: guards, limits, authentication and the protocol's HTTP form. */
export class Edge extends Context.Service<
  Edge,
  {
    readonly path: string
    serves(path: string): boolean
    /** Calls `send` once, unless the request ends first. */
    handle(request: EdgeRequest, send: (answer: HttpAnswer) => void): void
    /** As `Pipeline.stopPlans`. */
    readonly stopPlans: Effect.Effect<void>
    /** Lets what is in flight be answered, then refuses the rest. Releasing the Layer does the same. */
    readonly drain: Effect.Effect<void>
  }
>()("countersign/Edge") {
  static readonly layer = (
    options: EdgeOptions = {},
  ): Layer.Layer<Edge, InvalidSettings, Mcp | Authentication | ProtectedResource> =>
    Layer.effect(Edge, make(options))
}
