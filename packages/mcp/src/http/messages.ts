import type { Carrier } from "@countersign/core"
import type { JSONRPCMessage } from "@modelcontextprotocol/server"
import { printMessage } from "../printMessage.ts"

/** What an exchange needs of an HTTP request. */
export interface HttpRequest extends Carrier {
  /** Without its body, and made at first use. Its signal aborts when the client leaves. */
  web(): Request
  /** Runs once, when the answer has left or the client has, and at once if that is past. */
  onEnd(listener: () => void): void
}

export interface HttpAnswer {
  readonly status: number
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>
  readonly body?: string | ReadableStream<Uint8Array> | undefined
  /** Why the request was refused, for the log. */
  readonly reason?: string | undefined
}

const JSON_HEADERS = { "content-type": "application/json" }

export const jsonAnswer = (status: number, value: unknown, headers?: HttpAnswer["headers"]): HttpAnswer => ({
  status,
  headers: headers ? { ...JSON_HEADERS, ...headers } : JSON_HEADERS,
  body: JSON.stringify(value),
})

export const messageAnswer = (message: JSONRPCMessage): HttpAnswer => ({
  status: 200,
  headers: JSON_HEADERS,
  body: printMessage(message),
})

/** The code that the SDK gives to a refusal by HTTP rules. */
export const TRANSPORT_ERROR = -32_000

export const errorAnswer = (
  status: number,
  error: { readonly code: number; readonly message: string },
  headers?: HttpAnswer["headers"],
): HttpAnswer => jsonAnswer(status, { jsonrpc: "2.0", error, id: null }, headers)
