import { type ClientOptions, connectClient, fakeApi, type Respond } from "@countersign/testing"
import { onTestFinished } from "vitest"
import {
  type AuditEvent,
  createCountersignHandler,
  createCountersignServers,
  type HandlerOptions,
  type OneCallerOptions,
} from "../src/index.ts"

/** A handler, what its observers were told, and a way to connect to it. */
export function handlerFor<Principal, Services = never>(options: HandlerOptions<Principal, Services>) {
  const [defects, audit]: [Array<unknown>, Array<AuditEvent>] = [[], []]
  const handler = createCountersignHandler({
    ...options,
    confirmations: { level: "auto", ...options.confirmations },
    observers: [
      ...[options.observers ?? []].flat(),
      { onDefect: (cause) => defects.push(cause), onAudit: (event) => audit.push(event) },
    ],
  })
  onTestFinished(() => handler.close())
  return {
    handler,
    defects,
    audit,
    connect: (client: ClientOptions = {}) => connectClient(handler, { token: "key", ...client }),
  }
}

export const documentWith = (paths: object) => ({
  openapi: "3.1.0",
  info: { title: "Shop", version: "1" },
  paths,
})

/** A client of one caller's server, and what its API was sent. */
export async function serveOne(options: OneCallerOptions, respond?: Respond, client?: ClientOptions) {
  const { baseUrl, fetch, requests } = fakeApi(respond)
  const servers = createCountersignServers({ baseUrl, fetch, ...options })
  onTestFinished(() => servers.close())
  const writes = () => requests.filter(({ method }) => method !== "GET")
  return { ...(await connectClient(servers, client)), requests, writes }
}

export const everyone = () => ({ binding: "everyone" })
