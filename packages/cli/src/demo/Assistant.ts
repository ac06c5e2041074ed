import { type JsonObject, VERSION } from "@countersign/library"
import type { CallToolResult } from "@modelcontextprotocol/client"

export const CLIENT_INFO: { readonly name: string; readonly version: string } = {
  name: "countersign-demo",
  version: VERSION,
}
export const NEWEST_PROTOCOL = { versionNegotiation: { mode: { pin: "2026-07-28" } } } as const

/** A real MCP client of the hotel. */
export interface Assistant {
  /** The tool's structured answer, once any confirmation is settled. */
  call<Answer>(name: string, args: JsonObject): Promise<Answer>
  /** Sends the last request again, as a proxy or a client that timed out might. */
  replay<Answer>(): Promise<Answer>
  close(): Promise<void>
}

/** What the gate answers in place of running a call. */
export interface Notice {
  readonly message: string
  readonly outcome?: { readonly reason?: string }
}

/** A person who takes too long is part of the story. Any other error is thrown. */
export function answerOf<Answer>({ isError, structuredContent }: CallToolResult): Answer {
  if (!isError) return structuredContent as Answer
  const { code } = structuredContent as JsonObject
  if (code !== "invalid_confirmation")
    throw new Error(`The hotel refused: ${JSON.stringify(structuredContent)}`)
  return { message: "The confirmation has expired with no decision, so nothing was sent." } as Answer
}
