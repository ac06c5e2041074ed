import { createHmac, randomBytes } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { Desk, type Ledger, type Safe, TRAYS } from "@countersign/core"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import { nodeRequest, writeAnswer } from "../adapters/node.ts"
import type { EdgeRequest } from "../EdgeRequest.ts"
import { INBOX, isApprovalId, pageOf } from "./address.ts"
import { formOf, isSecret, queryOf } from "./form.ts"
import { NOT_HERE, notice, STORE_DOWN } from "./html.ts"
import { makeReadInbox } from "./inbox.ts"
import { beforeIn, inboxPage } from "./inboxPage.ts"
import { makeVisit } from "./visit.ts"

/** Whoever has the secret. On this machine there is no other name for them. */
const APPROVER = "local user"
/** A page that waits for an outcome loads again within this time, unless it has been closed. */
const RETURN_MS = 3500

const lookElsewhere = (status: number) =>
  notice(
    { status, title: "Look for the tab that Countersign opened" },
    "Your assistant has this link too, so it cannot show or approve anything. The approval page was opened in your default browser, on the computer where Countersign runs. If you closed it, reopen it from the browser's history. At level ask, countersign approve in a terminal will do too.",
  )

export interface LoopbackServer {
  urlOf(id: string): string
  /** For the person's browser alone. */
  secretUrlOf(id: string): string
  /** A process that ends with the call still owes the browser its outcome, so this waits a moment for it. */
  readonly close: Effect.Effect<void>
}

export async function startLoopbackServer(
  services: Context.Context<Desk | Ledger | Safe>,
): Promise<LoopbackServer> {
  const [desk, visit] = [Context.get(services, Desk), Effect.runSyncWith(services)(makeVisit)]
  const readInbox = Effect.runSyncWith(services)(makeReadInbox)
  const server = createServer().listen(0, "127.0.0.1").unref()
  await once(server, "listening")
  const home = new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}`)
  const key = randomBytes(32)
  // It stays in the URL: a browser would send a cookie to every other port of this machine too.
  const secretOf = (id: string) => createHmac("sha256", key).update(id).digest("base64url")
  const urlOf = (id: string) => pageOf(home.origin, id, false)
  const secretUrlOf = (id: string) => `${urlOf(id)}?secret=${secretOf(id)}`
  const inboxOf = (id: string) => `${secretUrlOf(id)}&${INBOX}`
  /** By approval, the time until which its browser may come back. */
  const expected = new Map<string, number>()

  /** Other servers may share the ledger, so it holds what this approval's owner asked of the same API. */
  const inboxBeside = Effect.fnUntraced(function* (id: string, before: number | undefined) {
    const { owner, upstream } = (yield* desk.docket(id))?.entry ?? {}
    if (owner === undefined) return yield* NOT_HERE
    const found = yield* readInbox(
      {
        owners: [owner],
        trays: [TRAYS.askedBy(owner)],
        waitingTrays: [],
        isOwn: ({ entry }) => entry.upstream === upstream,
        among: () => [],
      },
      before,
    )
    return yield* inboxPage(found, before === undefined, { inbox: inboxOf(id), linkTo: secretUrlOf })
  })

  const answer = Effect.fnUntraced(function* (request: EdgeRequest) {
    const id = request.path.replace(/^\/approvals\//, "")
    if (!isApprovalId(id) || request.host !== home.host) return yield* NOT_HERE
    const csrf = secretOf(id)
    if (!isSecret(queryOf(request).get("secret"), csrf))
      return yield* lookElsewhere(request.method === "POST" ? 403 : 200)
    if (queryOf(request).has(INBOX)) return yield* inboxBeside(id, beforeIn(queryOf(request)))
    expected.set(id, performance.now() + RETURN_MS)
    const form = yield* formOf(request, home)
    const visited = yield* visit(
      { id, csrf, link: secretUrlOf(id), inbox: inboxOf(id), name: APPROVER, among: [] },
      yield* desk.read(id),
      form,
    )
    if (!visited.returns) request.onEnd(() => expected.delete(id))
    return visited.answer
  })

  server.on("request", (incoming, response) => {
    const request = nodeRequest(incoming, response)
    const page = Effect.catch(answer(request), () => STORE_DOWN)
    const fiber = Effect.runFork(Effect.map(page, (answered) => writeAnswer(response, answered)))
    request.onEnd(() => fiber.interruptUnsafe())
  })

  const isExpected = Effect.sync(() => [...expected.values()].some((until) => until > performance.now()))
  const lastPages = Effect.repeat(isExpected, {
    while: (waits) => waits,
    schedule: Schedule.spaced(100),
    times: RETURN_MS / 100,
  })
  return {
    urlOf,
    secretUrlOf,
    close: Effect.map(lastPages, () => server.close().closeAllConnections()),
  }
}
