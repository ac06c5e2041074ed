import {
  type Call,
  isDestructive,
  isObject,
  type Json,
  type JsonObject,
  type Progress,
} from "@countersign/core"
import {
  classifyInboundRequest,
  CLIENT_CAPABILITIES_META_KEY,
  isInputRequiredResult,
  type JSONRPCNotification,
  type JSONRPCResponse,
  PROTOCOL_VERSION_META_KEY,
  type RequestId,
  SERVER_INFO_META_KEY,
} from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { reachOf } from "./elicitation.ts"
import type { Mcp } from "./Mcp.ts"
import { errorFor } from "./results.ts"
import type { Era } from "./server.ts"

export const MODERN_REVISION = "2026-07-28"
const RESERVED = "io.modelcontextprotocol/"

/** A `tools/call` about which nothing is in doubt. */
export interface PlainCall {
  readonly id: RequestId
  readonly era: Era
  readonly name: string
  readonly args: JsonObject
  readonly meta: JsonObject | undefined
}

// Clients send the same envelope every time, so the SDK's verdict on it is kept.
const validEnvelopes = new Set<string>()

function isValidEnvelope(envelope: JsonObject): boolean {
  const key = JSON.stringify(envelope)
  if (validEnvelopes.has(key)) return true
  if (envelope[PROTOCOL_VERSION_META_KEY] !== MODERN_REVISION || key.length > 4000) return false
  const body = { jsonrpc: "2.0", id: 0, method: "tools/call", params: { name: "", _meta: envelope } }
  if (classifyInboundRequest({ httpMethod: "POST", body }).kind !== "modern") return false
  if (validEnvelopes.size >= 100) validEnvelopes.clear()
  validEnvelopes.add(key)
  return true
}

/** A request's id and a progress token take the same values. */
const isId = (value: unknown): value is RequestId => typeof value === "string" || Number.isSafeInteger(value)

function eraOf(meta: JsonObject): Era | undefined {
  if (meta.progressToken !== undefined && !isId(meta.progressToken)) return undefined
  let envelope: Record<string, Json | undefined> | undefined
  for (const key in meta) if (key.startsWith(RESERVED)) (envelope ??= {})[key] = meta[key]
  if (!envelope) return "legacy"
  try {
    return isValidEnvelope(envelope) ? "modern" : undefined
  } catch {
    return undefined // Too deeply nested to print.
  }
}

/** The call in this message, or nothing if the message is one for the SDK. */
export function plainCallOf(message: unknown): PlainCall | undefined {
  if (!isObject(message) || message.method !== "tools/call" || message.jsonrpc !== "2.0") return undefined
  const { id, params } = message
  if (!isId(id) || !isObject(params) || Object.keys(message).length !== 4) return undefined
  for (const key in params) if (key !== "name" && key !== "arguments" && key !== "_meta") return undefined
  const { name, arguments: args = {}, _meta: meta } = params
  if (typeof name !== "string" || !isObject(args) || Object.hasOwn(args, "__proto__")) return undefined
  if (meta !== undefined && !isObject(meta)) return undefined
  const era = meta ? eraOf(meta) : "legacy"
  return era && { id, era, name, args, meta }
}

/** Where the messages of a call go. */
export interface Recipient {
  /** Told of progress if the client asked for it, and never after `done`. */
  readonly notify: (notification: JSONRPCNotification) => void
  /** Gets nothing when the call is one for the SDK after all, because it puts a question to the client. */
  readonly done: (response: JSONRPCResponse | undefined) => void
}

/** Takes a plain call straight to the pipeline. The function that is given back cancels the call. */
export function takeShortcut(
  mcp: Mcp["Service"],
  { id, era, name, args, meta }: PlainCall,
  { caller, reach: connectionReach, carrier }: Pick<Call, "caller" | "reach" | "carrier">,
  { notify, done }: Recipient,
): () => void {
  const reach = era === "modern" ? reachOf(meta?.[CLIENT_CAPABILITIES_META_KEY]) : connectionReach
  const progressToken = meta?.progressToken
  let ended = false
  function onProgress(progress: Progress): void {
    if (progressToken === undefined || ended) return
    notify({ jsonrpc: "2.0", method: "notifications/progress", params: { ...progress, progressToken } })
  }
  const called = mcp.callTool({
    name,
    args,
    caller,
    meta,
    reach,
    message: { method: "tools/call", id },
    carrier,
    onProgress,
  })
  // A call that is likely to ask goes to the SDK at once, so that its preview is not made twice.
  const unlessAsking = () =>
    Effect.matchEffect(mcp.pipeline.toolset, {
      onFailure: () => Effect.undefined,
      onSuccess: (toolset) =>
        isDestructive(toolset.find(name)?.effect ?? "read") ? Effect.undefined : called,
    })
  const fiber = mcp.fork(reach ? unlessAsking() : called)
  fiber.addObserver((exit) => {
    ended = true
    if (!Exit.isSuccess(exit)) {
      const { code, message } = errorFor(exit.cause, mcp.onDefect)
      return done({ jsonrpc: "2.0", id, error: { code, message } })
    }
    if (!exit.value || isInputRequiredResult(exit.value)) return done(undefined)
    const stamps = era === "modern" && { resultType: "complete", _meta: { [SERVER_INFO_META_KEY]: mcp.info } }
    done({ jsonrpc: "2.0", id, result: Object.assign(exit.value, stamps) })
  })
  return () => fiber.interruptUnsafe()
}
