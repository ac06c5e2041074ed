import { type Call, type CatalogUnavailable, isObject, memberOf } from "@countersign/core"
import * as Effect from "effect/Effect"
import type { Mcp } from "../Mcp.ts"

export type NamedCall = Pick<Call, "name" | "args">

/** The call in one message. It reads loosely, so that whatever the SDK would run is found. */
export function callIn(
  mcp: Mcp["Service"],
  message: unknown,
): Effect.Effect<NamedCall | undefined, CatalogUnavailable> {
  if (!isObject(message)) return Effect.undefined
  const [name, args, uri] = ["name", "arguments", "uri"].map((key) => memberOf(message.params, key))
  if (message.method === "tools/call" && typeof name === "string")
    return Effect.succeed({ name, args: isObject(args) ? args : {} })
  if (message.method === "resources/read" && typeof uri === "string")
    return Effect.map(mcp.resources, (resources) => resources.callFor(uri))
  return Effect.undefined
}

/** The SDK never answers a cancelled request, and would keep its batch open for that answer. */
export function withoutCancelled(body: unknown): unknown {
  if (!Array.isArray(body)) return body
  const cancelled = new Set(
    body
      .filter(isObject)
      .flatMap(({ method, params }) =>
        method === "notifications/cancelled" ? [memberOf(params, "requestId") ?? null] : [],
      ),
  )
  const isCancelled = (message: unknown) =>
    isObject(message) && "method" in message && message.id !== undefined && cancelled.has(message.id)
  return body.filter((message) => !isCancelled(message))
}

/** What a body weighs against a caller's limits. */
export const messageCount = (body: unknown): number => (Array.isArray(body) ? Math.max(1, body.length) : 1)
