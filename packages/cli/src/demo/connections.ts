import type { RunningHotel } from "@countersign/hotel-api"
import { print } from "../terminal.ts"
import { heading, note, say, verbatim } from "./screen.ts"

/** The key is made for this run, and opens only its made-up data. */
export function printConnections(
  { url, mcpUrl, credentials: { apiKey } }: RunningHotel,
  issuer: string | undefined,
): void {
  const authorization = `Bearer ${apiKey}`
  heading("The hotel is open")
  verbatim(`MCP      ${mcpUrl}\nOpenAPI  ${url}/api/v1/openapi.json\nAPI key  ${apiKey}`)
  if (issuer) note(`A client with no key is sent to sign in at ${issuer}.`)

  heading("Claude Code")
  verbatim(`claude mcp add --transport http hotel ${mcpUrl} \\\n  --header "Authorization: ${authorization}"`)

  heading("Cursor (under mcpServers), VS Code (under servers)")
  verbatim(
    `"hotel": ${JSON.stringify({ type: "http", url: mcpUrl, headers: { Authorization: authorization } }, null, 2)}`,
  )

  heading("An assistant that starts a command")
  verbatim(`GUESTCRAFT_BASE_URL=${url} \\\nGUESTCRAFT_API_KEY=${apiKey} \\\ncountersign guestcraft`)

  print()
  say('Then ask: "Who arrives today, and what blocks each check-in?" Ctrl+C stops.')
}
