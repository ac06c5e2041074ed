import { createGuestCraftMcpServers } from "@countersign/guestcraft"
import type { ConfirmationOptions, JsonObject } from "@countersign/library"
import { Client, InMemoryTransport } from "@modelcontextprotocol/client"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import { canAsk } from "../terminal.ts"
import { answerOf, type Assistant, CLIENT_INFO, NEWEST_PROTOCOL } from "./Assistant.ts"
import { note, verbatim } from "./screen.ts"
import { showPreview } from "./story.ts"

interface Pending {
  readonly approval?: "pending"
  readonly confirmation_token: string
  readonly preview: string
}

/** A client of the profile as it runs on a laptop, where the person decides on a page. */
export async function askingOnPage(
  instance: { readonly baseUrl: string; readonly apiKey: string },
  open: ConfirmationOptions["openBrowser"],
): Promise<Assistant> {
  // With nobody at a terminal the demo must end by itself, and it never approves for them.
  const seconds = canAsk() ? 900 : open ? 20 : 2
  const page = { url: "", opened: false }
  const servers = createGuestCraftMcpServers({
    ...instance,
    confirmations: {
      level: "approval",
      approvalTimeoutMs: seconds * 1000,
      // The terminal is the person's and not the model's, so it may show the page's secret address.
      async openBrowser(secretUrl) {
        Object.assign(page, { url: secretUrl, opened: open !== undefined })
        page.opened &&= (await open?.(secretUrl)) === true
        return true
      },
    },
  })
  const [near, far] = InMemoryTransport.createLinkedPair()
  serveStdio(servers, { transport: far })
  const client = new Client(CLIENT_INFO, NEWEST_PROTOCOL)
  await client.connect(near)

  let last = { name: "", arguments: {} as JsonObject }
  const replay = async <Answer>() => answerOf<Answer>(await client.callTool(last))
  return {
    async call<Answer>(name: string, args: JsonObject) {
      last = { name, arguments: args }
      let answer = await replay<Answer & Pending>()
      if (!answer.approval) return answer
      showPreview(answer.preview)
      note(
        `${page.opened ? "Decide on the page in your browser" : "Open this page and decide"}. The assistant cannot.`,
      )
      verbatim(page.url)
      if (!canAsk()) note(`There is no terminal, so the demo waits only ${seconds} seconds.`)
      last = { name, arguments: { ...args, confirmation_token: answer.confirmation_token } }
      while (answer.approval) answer = await replay()
      return answer
    },
    replay,
    close: () => client.close().finally(() => servers.close()),
  }
}
