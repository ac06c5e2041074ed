import type { JSONRPCMessage, Result } from "@modelcontextprotocol/server"

/** On a result, the JSON of its `structuredContent`. A symbol is not printed itself. */
export const PRINTED: unique symbol = Symbol("printed")

export interface Printed {
  readonly [PRINTED]?: string | undefined
}

/** A message as JSON. Structured content that was printed for the result's text is not printed again. */
export function printMessage(message: JSONRPCMessage): string {
  const result: (Result & Printed) | undefined = "result" in message ? message.result : undefined
  const structured = result?.[PRINTED]
  if (structured === undefined || !("id" in message)) return JSON.stringify(message)
  const rest = JSON.stringify({ ...result, structuredContent: undefined }).slice(1)
  return `{"jsonrpc":"2.0","id":${JSON.stringify(message.id)},"result":{"structuredContent":${structured},${rest}}`
}
