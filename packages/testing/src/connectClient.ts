import type { CountersignHandler, CountersignServers, JsonObject } from "@countersign/library"
import {
  Client,
  InMemoryTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client"
import { serveStdio } from "@modelcontextprotocol/server/stdio"

/** What a person answers when asked to confirm. */
export type Decision = "accept" | "decline" | "cancel"

/** How a test client behaves. */
export interface ClientOptions {
  /** The protocol's era: 2026 by default. */
  readonly era?: "2025" | "2026" | undefined
  /** What the person says when asked. Without it the client offers no elicitation, and gets tokens. */
  readonly answer?: Decision | ((question: string) => Decision) | undefined
  /** Over HTTP, the bearer. */
  readonly token?: string | undefined
  /** Over HTTP, more headers for each request. */
  readonly headers?: Readonly<Record<string, string>> | undefined
  /** The URL at which a handler is called. */
  readonly url?: string | undefined
}

/** A tool's result, as a test reads it. */
export interface Called {
  readonly isError: boolean
  /** Every text block, with line breaks between them. */
  readonly text: string
  readonly structured: JsonObject
  readonly content: ReadonlyArray<JsonObject>
}

/** A connected MCP client, for tests. */
export interface TestClient {
  /** The official client, for anything else. */
  readonly client: Client
  /** What the person was asked. */
  readonly questions: ReadonlyArray<string>
  /** Calls a tool once. */
  readonly call: (name: string, args?: JsonObject) => Promise<Called>
  /** Calls, and calls again with the token if the answer is one. */
  readonly confirm: (name: string, args?: JsonObject) => Promise<Called>
  /** Ends the connection. */
  readonly close: () => Promise<void>
}

/** A handler, one caller's servers, a URL, or any client transport. */
export type Target = Pick<CountersignHandler, "fetch"> | CountersignServers | string | URL | Transport

function transportTo(
  target: Target,
  { token, headers, url = "http://localhost/mcp" }: ClientOptions,
): Transport {
  const requestInit = {
    headers: { ...(token !== undefined && { authorization: `Bearer ${token}` }), ...headers },
  }
  if (typeof target === "string" || target instanceof URL)
    return new StreamableHTTPClientTransport(new URL(target), { requestInit })
  if (typeof target === "function") {
    const [near, far] = InMemoryTransport.createLinkedPair()
    serveStdio(target, { transport: far })
    return near
  }
  if ("send" in target) return target
  return new StreamableHTTPClientTransport(new URL(url), {
    requestInit,
    fetch: (input, init) => target.fetch(new Request(input, init)),
  })
}

/** The official MCP client, connected. */
export async function connectClient(target: Target, options: ClientOptions = {}): Promise<TestClient> {
  const { era = "2026", answer } = options
  const questions: Array<string> = []
  const client = new Client(
    { name: "countersign-testing", version: "1" },
    {
      capabilities: answer ? { elicitation: {} } : {},
      ...(era === "2026" && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    },
  )
  if (answer) {
    client.setRequestHandler("elicitation/create", ({ params: { message } }) => {
      questions.push(message)
      const action = typeof answer === "function" ? answer(message) : answer
      return action === "accept" ? { action, content: { confirm: true } } : { action }
    })
  }
  await client.connect(transportTo(target, options))

  const call: TestClient["call"] = async (name, args = {}) => {
    const { content, structuredContent, isError = false } = await client.callTool({ name, arguments: args })
    const text = content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n")
    return {
      isError,
      text,
      structured: (structuredContent ?? {}) as JsonObject,
      content: content as Array<JsonObject>,
    }
  }
  const confirm: TestClient["confirm"] = async (name, args = {}) => {
    const first = await call(name, args)
    const { confirmation_token } = first.structured
    return confirmation_token === undefined ? first : call(name, { ...args, confirmation_token })
  }
  return { client, questions, call, confirm, close: () => client.close() }
}
