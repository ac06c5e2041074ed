import type { RunningHotel } from "@countersign/hotel-api"
import { type CallToolResult, Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { askUser, canAsk } from "../terminal.ts"
import { answerOf, type Assistant, CLIENT_INFO, NEWEST_PROTOCOL } from "./Assistant.ts"
import { note } from "./screen.ts"
import { showPreview } from "./story.ts"

/** A person may take as long as the confirmation is valid. */
const PATIENCE = { timeout: 600_000 }

async function agrees(): Promise<boolean> {
  if (canAsk()) return /^y(es)?$/i.test((await askUser("   Run this call? [y/N] ")).trim())
  note("There is no terminal to ask at, so the demo answers yes.")
  return true
}

/** A client of the hotel's own endpoint, which puts the server's question to the terminal. */
export async function askingHere({ mcpUrl, credentials }: RunningHotel): Promise<Assistant> {
  let last: RequestInit | undefined
  const client = new Client(CLIENT_INFO, { ...NEWEST_PROTOCOL, capabilities: { elicitation: { form: {} } } })
  client.setRequestHandler("elicitation/create", async ({ params }) => {
    showPreview(params.message)
    return (await agrees()) ? { action: "accept", content: { confirm: "yes" } } : { action: "decline" }
  })
  await client.connect(
    new StreamableHTTPClientTransport(new URL(mcpUrl), {
      requestInit: { headers: { authorization: `Bearer ${credentials.apiKey}` } },
      fetch: (url, init) => fetch(url, (last = init)),
    }),
  )
  return {
    call: async (name, args) => answerOf(await client.callTool({ name, arguments: args }, PATIENCE)),
    async replay() {
      const response = await fetch(mcpUrl, { ...last, signal: null })
      return answerOf(((await response.json()) as { result: CallToolResult }).result)
    },
    close: () => client.close(),
  }
}
