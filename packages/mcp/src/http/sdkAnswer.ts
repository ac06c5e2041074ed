import type { HttpAnswer } from "./messages.ts"

const DATA = "\ndata: "
/** A batch of files or lists can be hundreds of megabytes, which must not become one text. */
const LONGEST_JOINED = 4_000_000

function headersOf({ headers }: Response): Record<string, string> {
  const { connection: _hopByHop, ...others } = Object.fromEntries(headers)
  return others
}

const isStream = ({ headers }: Response): boolean => headers.get("content-type") === "text/event-stream"

/** The SDK's answer to a 2026 request, which is a stream only when it has to be. */
export const modernAnswer = async (response: Response): Promise<HttpAnswer> => ({
  status: response.status,
  headers: headersOf(response),
  body: response.body && isStream(response) ? response.body : await response.text(),
})

const resumed = (read: ReadonlyArray<Uint8Array>, rest: ReadableStreamDefaultReader<Uint8Array>) =>
  new ReadableStream<Uint8Array>({
    start: (stream) => read.forEach((event) => stream.enqueue(event)),
    async pull(stream) {
      const { done, value } = await rest.read()
      if (done) stream.close()
      else stream.enqueue(value)
    },
    cancel: (reason) => rest.cancel(reason),
  })

/**
 * The SDK answers a 2025 request either always with a stream or never. So we take the stream, in which each chunk is
 * one event, and keep it only if something other than a response comes, or a batch's responses are long.
 */
export async function legacyAnswer(response: Response, isBatch: boolean): Promise<HttpAnswer> {
  if (!response.body || !isStream(response)) return modernAnswer(response)
  const reader: ReadableStreamDefaultReader<Uint8Array> = response.body.getReader()
  const [events, responses]: [Array<Uint8Array>, Array<string>] = [[], []]
  let bytes = 0
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    const event = new TextDecoder().decode(next.value)
    if (event.startsWith(":")) continue
    events.push(next.value)
    bytes += next.value.length
    const json = event.slice(event.indexOf(DATA) + DATA.length).trimEnd()
    if ((isBatch && bytes > LONGEST_JOINED) || "method" in JSON.parse(json))
      return { status: 200, headers: headersOf(response), body: resumed(events, reader) }
    responses.push(json)
  }
  const body = isBatch ? `[${responses.join(",")}]` : responses[0]
  return { status: 200, headers: { "content-type": "application/json" }, body }
}
