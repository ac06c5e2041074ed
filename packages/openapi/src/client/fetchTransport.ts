import { type Exchange, type Fetch, type Outgoing, timeLeft } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { admitted, type Arrived, inFlight, pauseInReading, reasonToStop } from "./admission.ts"
import { brokeOff, neverConnected, noAnswer, TIMED_OUT } from "./failures.ts"
import { Transport } from "./Transport.ts"

async function exchange(fetch: Fetch, request: Outgoing, cancelled: AbortSignal): Promise<Arrived> {
  const { origin, path, method, headers, body, maxBytes, deadline } = request
  const controller = new AbortController()
  const timer = setTimeout(() => controller.abort(new Error(TIMED_OUT)), timeLeft(deadline))
  const { signal } = controller
  cancelled.addEventListener("abort", () => controller.abort())
  // A `fetch` that runs in process may not heed the signal.
  const aborted = new Promise<never>((_, reject) =>
    signal.addEventListener("abort", () => reject(signal.reason)),
  )
  try {
    const response = await Promise.race([
      aborted,
      fetch(origin + path, { method, headers, body, signal, redirect: "manual" }),
    ])
    const chunks: Array<Uint8Array> = []
    let size = 0
    let refused: string | undefined
    let incomplete: string | undefined
    let isReading = true
    const write = (chunk: Uint8Array) => {
      if (!isReading) return undefined
      size += chunk.length
      inFlight.bytes += chunk.length
      if ((refused = reasonToStop(size, maxBytes))) throw new RangeError(refused)
      chunks.push(chunk)
      return pauseInReading(size, chunk.length)
    }
    try {
      await Promise.race([aborted, response.body?.pipeTo(new WritableStream({ write }), { signal })])
    } catch (error) {
      incomplete = refused ?? brokeOff(error)
    }
    isReading = false
    inFlight.bytes -= size
    // `fetch` has undone the coding already.
    const { "content-encoding": _undone, ...others } = Object.fromEntries(response.headers)
    return {
      status: response.status,
      headers: others,
      chunks: refused ? [] : chunks,
      incomplete,
    }
  } finally {
    clearTimeout(timer)
  }
}

/** The function is called once, and follows no redirect. What it does with the request is its own affair. */
export const exchangeBy =
  (fetch: Fetch): Exchange =>
  (request) =>
    Effect.tryPromise({
      try: (signal) => exchange(fetch, request, signal),
      catch: (error) => noAnswer(request.origin, error, !neverConnected(error)),
    }).pipe(Effect.flatMap((response) => admitted(response, request)))

export const layerFetchTransport = (fetch: Fetch): Layer.Layer<Transport> =>
  Layer.succeed(Transport, { exchange: exchangeBy(fetch) })
