import { createHmac, randomBytes } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import type { Desk } from "@countersign/core"
import * as Effect from "effect/Effect"
import { nodeRequest, writeAnswer } from "../adapters/node.ts"
import type { EdgeRequest } from "../EdgeRequest.ts"
import { notice, type Page } from "./pages.ts"
import { isSecret, queryOf, STORE_DOWN, visit } from "./visit.ts"

const PATH = /^\/approvals\/([\da-f]{32,40})$/
/** Whoever has the secret. On this machine there is no other name for them. */
const APPROVER = "local user"

const NOT_HERE = notice(404, "Not found", "There is no page at this address.")
const LOOK_ELSEWHERE = notice(
  200,
  "Look for the tab that Countersign opened",
  "Your assistant has this link too, so it cannot show or approve anything. The approval page was opened in your default browser, on the computer where Countersign runs. If you closed it, reopen it from the browser's history, or ask your assistant to make the call again.",
)

export interface LoopbackServer {
  urlOf(id: string): string
  /** For the person's browser alone. */
  secretUrlOf(id: string): string
  close(): void
}

export async function startLoopbackServer(desk: Desk["Service"]): Promise<LoopbackServer> {
  const server = createServer().listen(0, "127.0.0.1").unref()
  await once(server, "listening")
  const { host, origin } = new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}`)
  const key = randomBytes(32)
  // It stays in the URL: a browser would send a cookie to every other port of this machine too.
  const secretOf = (id: string) => createHmac("sha256", key).update(id).digest("base64url")

  function answer(request: EdgeRequest): Page {
    const id = PATH.exec(request.path)?.[1]
    if (!id || request.host !== host) return NOT_HERE
    const secret = secretOf(id)
    if (!isSecret(queryOf(request).get("secret"), secret)) {
      const status = request.method === "POST" ? 403 : 200
      return Effect.map(LOOK_ELSEWHERE, (page) => ({ ...page, status }))
    }
    return Effect.catch(visit(desk, request, { id, name: APPROVER, origin, csrf: secret }), () => STORE_DOWN)
  }

  server.on("request", (incoming, response) => {
    const request = nodeRequest(incoming, response)
    const fiber = Effect.runFork(Effect.map(answer(request), (page) => writeAnswer(response, page)))
    request.onEnd(() => fiber.interruptUnsafe())
  })
  const urlOf = (id: string) => `${origin}/approvals/${id}`
  return {
    urlOf,
    secretUrlOf: (id) => `${urlOf(id)}?secret=${secretOf(id)}`,
    close: () => server.close().closeAllConnections(),
  }
}
