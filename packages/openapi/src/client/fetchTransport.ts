import { type ApiResponse, type Exchange, type Fetch, type Outgoing, timeLeft } from "@countersign/core"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { brokeOff, neverConnected, noAnswer, overLimit, TIMED_OUT } from "./failures.ts"
import { Transport } from "./Transport.ts"

async function exchange(fetch: Fetch, request: Outgoing, cancelled: AbortSignal): Promise<ApiResponse> {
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
    let incomplete: string | undefined
    const write = (chunk: Uint8Array) => {
      if ((size += chunk.length) > maxBytes) throw new RangeError()
      chunks.push(chunk)
    }
    try {
      await Promise.race([aborted, response.body?.pipeTo(new WritableStream({ write }), { signal })])
    } catch (error) {
      incomplete = size > maxBytes ? overLimit(maxBytes) : brokeOff(error)
    }
    return {
      status: response.status,
      headers: Object.fromEntries(response.headers),
      body: Buffer.concat(size > maxBytes ? [] : chunks),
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
    })

export const layerFetchTransport = (fetch: Fetch): Layer.Layer<Transport> =>
  Layer.succeed(Transport, { exchange: exchangeBy(fetch) })
