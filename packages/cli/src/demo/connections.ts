import type { RunningHotel } from "@countersign/hotel-api"
import { print } from "../terminal.ts"
import { heading, note, say, verbatim } from "./screen.ts"

const FIRST_JOB =
  "A pipe has burst. Move today's arrivals from rooms 101, 102 and 103 to 105, 202 and 203, as one plan."

/** The key is made for this run, and opens only its made-up data. */
export function printConnections(
  { url, mcpUrl, credentials: { apiKey } }: RunningHotel,
  issuer: string | undefined,
): void {
  heading("The hotel is open")
  verbatim(`MCP      ${mcpUrl}\nOpenAPI  ${url}/api/v1/openapi.json\nAPI key  ${apiKey}`)
  if (issuer) note(`A client with no key is sent to sign in at ${issuer}.`)

  heading("Connect your assistant")
  note("Paste this into another terminal, and start the assistant there.")
  verbatim(
    [
      `export GUESTCRAFT_BASE_URL=${url}`,
      `export GUESTCRAFT_API_KEY=${apiKey}`,
      "countersign connect claude-code guestcraft --confirm ask",
    ].join("\n"),
  )
  note("In place of claude-code: codex, gemini, cursor, vscode or claude-desktop.")

  print()
  say(`Then ask: "${FIRST_JOB}" Ctrl+C stops.`)
}
