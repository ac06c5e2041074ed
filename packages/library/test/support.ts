import { type ClientOptions, connectClient } from "@countersign/testing"
import { onTestFinished } from "vitest"
import { type AuditEvent, createCountersignHandler, type HandlerOptions } from "../src/index.ts"

/** A handler, what its observers were told, and a way to connect to it. */
export function handlerFor<Principal, Services = never>(options: HandlerOptions<Principal, Services>) {
  const [defects, audit]: [Array<unknown>, Array<AuditEvent>] = [[], []]
  const handler = createCountersignHandler({
    ...options,
    confirmations: { level: "auto", ...options.confirmations },
    observers: [{ onDefect: (cause) => defects.push(cause), onAudit: (event) => audit.push(event) }],
  })
  onTestFinished(() => handler.close())
  return {
    handler,
    defects,
    audit,
    connect: (client: ClientOptions = {}) => connectClient(handler, { token: "key", ...client }),
  }
}

export const everyone = () => ({ binding: "everyone" })
