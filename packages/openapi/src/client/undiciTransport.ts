import {
  type ApiResponse,
  type Exchange,
  type NoAnswer,
  type Outgoing,
  timeLeft,
  withCohort,
} from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Dispatcher } from "undici"
import { admitted, inFlight, pauseInReading, reasonToStop } from "./admission.ts"
import { brokeOff, noAnswer, overLimit, TIMED_OUT } from "./failures.ts"
import { type NetworkOptions, Transport } from "./Transport.ts"

type Resume = (result: Effect.Effect<ApiResponse, NoAnswer>) => void

/** The requests that await their answers. A lone one has no cohort to wait for. */
let underWay = 0

/** Collects one answer. undici's `dispatch` costs a fraction of its `request`, and resends nothing. */
class Collector implements Dispatcher.DispatchHandler {
  readonly #request: Outgoing
  readonly #timer: NodeJS.Timeout
  #resume: Resume | undefined
  #controller: Dispatcher.DispatchController | undefined
  #head: Pick<ApiResponse, "status" | "headers"> | undefined
  #chunks: Array<Buffer> = []
  #size = 0

  constructor(request: Outgoing, resume: Resume) {
    this.#request = request
    this.#resume = resume
    underWay++
    // Node keeps one list for each length of timer, so rounding lets calls share one. With `unref` it outlives them.
    const ms = Math.ceil(timeLeft(request.deadline) / 50) * 50
    this.#timer = setTimeout(() => this.stop(TIMED_OUT), ms).unref()
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    // This comes just before the first byte is written, so a call that has ended sends none.
    if (!this.#resume) return controller.abort(new Error("The call has ended"))
    this.#controller = controller
  }

  onResponseStart(_: unknown, status: number, raw: Record<string, string | Array<string> | undefined>): void {
    if (status < 200) return
    for (const name in raw) {
      const value = raw[name]
      if (Array.isArray(value)) raw[name] = value.join(", ")
    }
    const headers = raw as ApiResponse["headers"]
    this.#head = { status, headers }
    const { method, maxBytes } = this.#request
    if (method !== "HEAD" && Number(headers["content-length"]) > maxBytes) this.#refuse(overLimit(maxBytes))
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    if (!this.#resume) return
    this.#chunks.push(chunk)
    this.#size += chunk.length
    inFlight.bytes += chunk.length
    const why = reasonToStop(this.#size, this.#request.maxBytes)
    if (why) return this.#refuse(why)
    // Paused at its last byte, an answer would seem broken off if the API then closed the connection.
    const isWhole = this.#size === Number(this.#head?.headers["content-length"])
    const pause = isWhole ? undefined : pauseInReading(this.#size, chunk.length)
    if (!pause) return
    controller.pause()
    void pause.then(() => controller.resume())
  }

  onResponseEnd(): void {
    this.#finish(undefined)
  }

  onResponseError(_: unknown, error: Error): void {
    this.#finish(brokeOff(error), error)
  }

  /** Ends the call with what has come so far, and closes the request. */
  stop(why: string): void {
    this.#finish(`${why}, so this is only the start of the answer.`, why)
    this.#controller?.abort(new Error(why))
  }

  #refuse(why: string): void {
    this.#chunks = []
    this.#finish(why)
    this.#controller?.abort(new Error(why))
  }

  #finish(incomplete: string | undefined, error?: unknown): void {
    const resume = this.#resume
    if (!resume) return
    this.#resume = undefined
    underWay--
    clearTimeout(this.#timer)
    inFlight.bytes -= this.#size
    if (!this.#head)
      return resume(Effect.fail(noAnswer(this.#request.origin, error, this.#controller !== undefined)))
    const { status, headers } = this.#head
    const arrived = { status, headers, chunks: this.#chunks.splice(0), incomplete }
    const goOn = () => resume(admitted(arrived, this.#request))
    if (underWay > 0) withCohort("apiAnswer", goOn)
    else goOn()
  }
}

const make = Effect.fnUntraced(function* (options: NetworkOptions) {
  const opened: Array<Dispatcher> = []
  yield* Effect.addFinalizer(() =>
    Effect.promise(() => Promise.all(opened.map((dispatcher) => dispatcher.destroy()))),
  )

  /** undici is loaded for the first request, which start-up does not wait for. */
  function exchangeOn(network: NetworkOptions): Exchange {
    let ready: Dispatcher | undefined
    let opening: Promise<void> | undefined
    const open = async () =>
      void opened.push((ready = await (await import("./dispatchers.ts")).makeDispatcher(network)))
    const exchange: Exchange = (request) => {
      const dispatcher = ready
      if (!dispatcher) {
        const opens = Effect.tryPromise({
          try: () => (opening ??= open()),
          catch: (error) => noAnswer(request.origin, error, false),
        })
        return Effect.flatMap(opens, () => exchange(request))
      }
      return Effect.callback((resume) => {
        const { origin, path, method, headers, body, isWrite } = request
        const collector = new Collector(request, resume)
        headers["accept-encoding"] = "gzip, br"
        dispatcher.dispatch(
          { origin, path, method, headers, body, idempotent: false, reset: isWrite || undefined },
          collector,
        )
        return Effect.sync(() => collector.stop("The call was cancelled"))
      })
    }
    return exchange
  }

  /**
   * The API may close an idle connection just as a request goes out on it. A read is then tried again, but a write
   * would be `unknown`. So writes have a dispatcher of their own, and each closes its connection.
   */
  function readsAndWritesOn(network: NetworkOptions): Exchange {
    const [read, write] = [exchangeOn(network), exchangeOn(network)]
    return (request) => (request.isWrite ? write : read)(request)
  }

  const own = readsAndWritesOn(options)
  const foreign = options.clientCertificate
    ? readsAndWritesOn({ ...options, clientCertificate: undefined })
    : own
  return Transport.of({ exchange: (request) => (request.foreign ? foreign : own)(request) })
})

export const layerUndiciTransport = (options: NetworkOptions = {}): Layer.Layer<Transport> =>
  Layer.effect(Transport, make(options))
