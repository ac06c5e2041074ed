import type { JSONRPCMessage } from "@modelcontextprotocol/server"
import type { HttpAnswer } from "./messages.ts"

const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
}
/** As often as the SDK, so that no proxy takes the stream for dead. */
const KEEP_ALIVE_MS = 15_000
const MAX_UNREAD_EVENTS = 1000

/** An answer of server-sent events, each of which is one message. */
export interface EventStream {
  readonly answer: HttpAnswer
  /** Drops the message if the client is far behind, so that a client that does not read cannot fill the memory. */
  offer(message: JSONRPCMessage): void
  end(last: JSONRPCMessage): void
}

const eventOf = (message: JSONRPCMessage): Uint8Array =>
  Buffer.from(`event: message\ndata: ${JSON.stringify(message)}\n\n`)

export function openEventStream(): EventStream {
  let stream: ReadableStreamDefaultController<Uint8Array> | undefined
  const keepAlive = setInterval(() => stream?.enqueue(Buffer.from(": keepalive\n\n")), KEEP_ALIVE_MS).unref()
  function forget(): void {
    clearInterval(keepAlive)
    stream = undefined
  }
  const body = new ReadableStream<Uint8Array>(
    { start: (controller) => void (stream = controller), cancel: forget },
    { highWaterMark: MAX_UNREAD_EVENTS },
  )
  return {
    answer: { status: 200, headers: HEADERS, body },
    offer(message) {
      if (stream && (stream.desiredSize ?? 0) > 0) stream.enqueue(eventOf(message))
    },
    end(last) {
      stream?.enqueue(eventOf(last))
      stream?.close()
      forget()
    },
  }
}
