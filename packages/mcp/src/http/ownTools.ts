// The tools of an application's own server as tools of the pipeline, for those that the policy has a say in.
import {
  type Body,
  type CallContext,
  inSlices,
  isList,
  isObject,
  type Json,
  type JsonObject,
  memberOf,
  type Progress,
  type Reply,
  timeLeft,
  type Tool,
  type ToolEffect,
  ToolRefused,
} from "@countersign/core"
import { InMemoryTransport, ProtocolErrorCode, type Server } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import type { OpenServer } from "./OwnServer.ts"

const MOST_PAGES = 100

interface Listening {
  readonly signal?: AbortSignal
  readonly onProgress?: (progress: Progress) => void
}

function progressOf(params: object | undefined): Progress {
  const { progress, total, message } = params as Progress
  return { progress, total, message }
}

/** Gives the server's response to one request in process, and leaves it as unconnected as it was. */
async function ask(
  server: Server,
  method: string,
  params: JsonObject,
  { signal, onProgress }: Listening = {},
): Promise<JsonObject> {
  const [near, far] = InMemoryTransport.createLinkedPair()
  const { onclose } = server
  await server.connect(far)
  try {
    return await new Promise((resolve, reject) => {
      signal?.addEventListener("abort", () => reject(signal.reason))
      near.onmessage = (message) => {
        if (!("method" in message)) resolve(message as JsonObject)
        else if (message.method === "notifications/progress") onProgress?.(progressOf(message.params))
      }
      near.send({ jsonrpc: "2.0", id: 0, method, params }).catch(reject)
    })
  } finally {
    // The application hears only of the close that ends its request.
    server.onclose = undefined
    await near.close()
    server.onclose = onclose
  }
}

/** How the server lists this tool. If it cannot say, the tool counts as destructive. */
export async function definitionOf({ lowLevel }: OpenServer, name: string): Promise<JsonObject> {
  let cursor: Json | undefined
  for (let page = 0; page < MOST_PAGES; page++) {
    const { result, error } = await ask(lowLevel, "tools/list", cursor === undefined ? {} : { cursor })
    if (memberOf(error, "code") === ProtocolErrorCode.MethodNotFound) return { name }
    const tools = memberOf(result, "tools")
    if (!isList(tools)) break
    const found = tools.find((tool) => memberOf(tool, "name") === name)
    cursor = memberOf(result, "nextCursor")
    if (isObject(found) || cursor === undefined) return isObject(found) ? found : { name }
  }
  return { name, annotations: { destructiveHint: true } }
}

function effectOf({ annotations }: JsonObject): ToolEffect {
  if (memberOf(annotations, "destructiveHint") === true) return "undeclared"
  return memberOf(annotations, "readOnlyHint") === true ? "read" : "create"
}

function bodyOf({ content, structuredContent }: JsonObject): Body {
  if (structuredContent !== undefined) return { kind: "json", value: structuredContent }
  const texts = (isList(content) ? content : []).map((block) => memberOf(block, "text"))
  const text = texts.filter((one) => typeof one === "string").join("\n")
  try {
    return { kind: "json", value: JSON.parse(text) }
  } catch {
    return { kind: "text", text }
  }
}

function replyOf({ result, error }: JsonObject, { mask }: CallContext): Effect.Effect<Reply, ToolRefused> {
  if (!isObject(result)) {
    const message = memberOf(error, "message")
    // Any other error may have come after the tool did its work.
    const isRefusal =
      memberOf(error, "code") === ProtocolErrorCode.InvalidParams && typeof message === "string"
    return isRefusal
      ? Effect.fail(new ToolRefused({ code: "invalid_arguments", message }))
      : Effect.die(new Error(JSON.stringify(error)))
  }
  const [body, isError] = [bodyOf(result), result.isError === true]
  if (!mask) return Effect.succeed({ body, isError, verbatim: result })
  return Effect.map(
    inSlices(() => mask(structuredClone(body))),
    (masked) => ({ body: masked, isError }),
  )
}

const timedOut = () => new ToolRefused({ code: "timeout", message: "The call's time ran out." })

/** Without a server it can only be listed. */
export function toolOf(definition: JsonObject, server?: OpenServer): Tool {
  const [name, title, description] = ["name", "title", "description"].map((key) => {
    const value = definition[key]
    return typeof value === "string" ? value : undefined
  })
  const effect = effectOf(definition)

  const run = (args: JsonObject, context: CallContext) =>
    Effect.promise((signal) => {
      if (!server) throw new Error(`${name} was listed, and is called without its server.`)
      const params = { name, arguments: args, _meta: { progressToken: 0 } }
      const call = () => ask(server.lowLevel, "tools/call", params, { signal, onProgress: context.report })
      return effect === "read" ? call() : server.finish(call)
    }).pipe(
      Effect.timeoutOrElse({ duration: timeLeft(context.deadline), orElse: timedOut }),
      Effect.flatMap((response) => replyOf(response, context)),
    )

  return {
    name: name ?? "",
    title,
    description: description ?? "",
    effect,
    idempotent: false,
    permissions: [],
    inputSchema: () => (isObject(definition.inputSchema) ? definition.inputSchema : { type: "object" }),
    prepare: (args) => Effect.succeed({ args, input: args, run: (context) => run(args, context) }),
  }
}
