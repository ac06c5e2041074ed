import {
  createMcpHandler,
  legacyStatelessFallback,
  Server,
  type ServerNotifier,
} from "@modelcontextprotocol/server"
import { isObject } from "@countersign/core"
import type { Era } from "../server.ts"
import type { HttpAnswer } from "./messages.ts"
import { legacyAnswer, modernAnswer } from "./sdkAnswer.ts"

/** The SDK's HTTP handler, for a server that is chosen request by request. */
export interface Sdk {
  answer(request: Request, body: unknown, serverFor: (era: Era) => Promise<Server>): Promise<HttpAnswer>
  /** Answers as a server that has never heard of 2026, so that a client falls back. */
  answerAsLegacy(request: Request, body: unknown, server: Server): Promise<HttpAnswer>
  readonly notify: ServerNotifier
  readonly endSubscriptions: () => Promise<void>
}

export function makeSdk(): Sdk {
  const factories = new WeakMap<object, (era: Era) => Promise<Server>>()
  const factory: Parameters<typeof createMcpHandler>[0] = ({ era, requestInfo }) => {
    const serverFor = requestInfo && factories.get(requestInfo)
    // The SDK copies a request that has no JSON, and then refuses it before any server hears of it.
    return serverFor ? serverFor(era) : new Server({ name: "none", version: "0" })
  }
  // Subscriptions have a handler of their own, since closing one also aborts the calls that it serves.
  const [calls, subscriptions] = [createMcpHandler(factory), createMcpHandler(factory)]
  return {
    async answer(request, parsedBody, serverFor) {
      let servedIn: Era | undefined
      factories.set(request, (era) => serverFor((servedIn = era)))
      const listens = isObject(parsedBody) && parsedBody.method === "subscriptions/listen"
      const response = await (listens ? subscriptions : calls).fetch(request, { parsedBody })
      return servedIn === "legacy"
        ? legacyAnswer(response, Array.isArray(parsedBody))
        : modernAnswer(response)
    },
    answerAsLegacy: async (request, parsedBody, server) =>
      legacyAnswer(
        await legacyStatelessFallback(() => server)(request, { parsedBody }),
        Array.isArray(parsedBody),
      ),
    notify: subscriptions.notify,
    endSubscriptions: subscriptions.close,
  }
}
