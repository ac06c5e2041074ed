import type { RunningHotel } from "@countersign/hotel-api"
import { type JsonObject, VERSION } from "@countersign/library"
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"

/** A person may take as long as the confirmation is valid. */
const PATIENCE = { timeout: 600_000 }

/** A real MCP client at the hotel's endpoint. */
export interface Assistant {
  /** The tool's structured answer. An error is thrown. */
  call<Answer>(name: string, args: JsonObject): Promise<Answer>
  /** Sends the last request again, byte for byte, as a proxy or a client that timed out might. */
  replay<Answer>(): Promise<Answer>
  close(): Promise<void>
}

interface Result {
  readonly isError?: boolean | undefined
  readonly structuredContent?: unknown
}

function answerOf<Answer>({ isError, structuredContent }: Result): Answer {
  if (isError) throw new Error(`The hotel refused: ${JSON.stringify(structuredContent)}`)
  return structuredContent as Answer
}

export async function connectAssistant(
  { mcpUrl, credentials }: RunningHotel,
  ask: (question: string) => Promise<boolean>,
): Promise<Assistant> {
  let last: RequestInit | undefined
  const client = new Client(
    { name: "countersign-demo", version: VERSION },
    { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: { pin: "2026-07-28" } } },
  )
  client.setRequestHandler("elicitation/create", async ({ params }) =>
    (await ask(params.message)) ? { action: "accept", content: { confirm: true } } : { action: "decline" },
  )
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
      return answerOf(((await response.json()) as { result: Result }).result)
    },
    close: () => client.close(),
  }
}
