import {
  ApiClient,
  type Caller,
  Catalog,
  jsonReply,
  layerMemoryLedger,
  type PreparedCall,
  type JsonObject,
  Policy,
  Scopes,
  Sealer,
  Settings,
  settingsOf,
  type Tool,
  ToolRefused,
} from "@countersign/core"
import { Effect, Layer, Redacted } from "effect"

export const MODERN = "2026-07-28"
export const LEGACY = "2025-11-25"
export const INFO = { name: "shop", version: "1" }

export const toolOf = (
  name: string,
  run: (args: JsonObject, context: Parameters<PreparedCall["run"]>[0]) => ReturnType<PreparedCall["run"]>,
  more: Partial<Tool> = {},
): Tool => ({
  name,
  description: name,
  effect: "read",
  idempotent: true,
  permissions: [],
  inputSchema: () => ({ type: "object" }),
  prepare: (args) => Effect.succeed({ args, input: args, run: (context) => run(args, context) }),
  ...more,
})

const described = Effect.fnUntraced(function* (args: JsonObject, caller: Caller) {
  yield* Effect.yieldNow
  const secret = caller.credential && Redacted.value(yield* caller.credential.get)
  const { defaults, authenticator, principal } = caller
  return jsonReply({ args, secret, defaults, authenticator, principal: principal as string | undefined })
})

/** A few tools, and a record of what they did. */
export function makeShop() {
  const deleted: Array<JsonObject> = []
  const tools = [
    toolOf("whoami", (args, { caller }) => described(args, caller)),
    toolOf("get_order", (args, { caller }) => described(args, caller), {
      permissions: [[["read"]]],
      endpoint: {
        method: "GET",
        path: "/orders/{id}",
        tags: [],
        deprecated: false,
        details: "",
        address: "/orders/{id}",
        hasDryRun: false,
        argumentsFor: (path) => ({ path }),
        vocabulary: () => ({ inputs: "", outputs: "" }),
        schemaOf: () => undefined,
      },
    }),
    toolOf("delete_order", (args) => Effect.sync(() => jsonReply({ deleted: deleted.push(args) })), {
      effect: "delete",
      permissions: [[["write"], ["admin", "owner"]]],
    }),
    toolOf("count", (_, { report }) =>
      Effect.sync(() => (report({ progress: 1, total: 1 }), jsonReply({ n: 1 }))),
    ),
    toolOf("refuse", () => Effect.fail(new ToolRefused({ message: "Closed today." }))),
    toolOf("crash", () => Effect.die(new Error("a private cause"))),
  ]
  return { tools, deleted }
}

const layerAuto = Layer.succeed(Settings, settingsOf({ confirmations: { level: "auto" } }))

export const memoryLayers = (tools: ReadonlyArray<Tool>) =>
  Layer.mergeAll(
    Catalog.layerMemory(tools),
    ApiClient.layerMemory(() => Effect.die("These tools call no API.")),
    Layer.provide(Layer.orDie(Policy.layer()), [Scopes.layerGranted(), layerAuto]),
    Sealer.layerRandom,
    layerMemoryLedger(),
  )

export const envelope = (capabilities: object = {}, revision = MODERN) => ({
  "io.modelcontextprotocol/protocolVersion": revision,
  "io.modelcontextprotocol/clientCapabilities": capabilities,
})

export const POST_HEADERS = {
  "content-type": "application/json",
  accept: "application/json, text/event-stream",
}
