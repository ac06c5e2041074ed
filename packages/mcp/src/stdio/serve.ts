import type { Readable, Writable } from "node:stream"
import { type Caller, isObject, memberOf } from "@countersign/core"
import {
  type JSONRPCMessage,
  parseJSONRPCMessage,
  ProtocolErrorCode,
  type Server,
  type Transport,
} from "@modelcontextprotocol/server"
import { serveStdio } from "@modelcontextprotocol/server/stdio"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { reachOf } from "../elicitation.ts"
import { Mcp } from "../Mcp.ts"
import { type Era, serverFor } from "../server.ts"
import { plainCallOf, takeShortcut } from "../shortcut.ts"
import { openWire } from "./Wire.ts"

/** At the end, how long requests that are under way get to be answered. Writes get as long as they need. */
const LAST_ANSWERS = "2 seconds"

export interface Streams {
  readonly input: Readable
  readonly output: Writable
}

function connect(mcp: Mcp["Service"], caller: Caller, { input, output }: Streams) {
  /** The requests that await an answer, each with the way to cancel it if it took the shortcut. */
  const pending = new Map<unknown, (() => void) | undefined>()
  const idle = Latch.makeUnsafe(true)
  let connection: { readonly era: Era; readonly server: Server } | undefined

  function forget(id: unknown): void {
    if (pending.delete(id) && pending.size === 0) idle.openUnsafe()
  }

  function send(message: JSONRPCMessage): void {
    wire.send(message)
    if (!("method" in message)) forget(message.id)
  }

  function passToSdk(message: unknown): void {
    let parsed: JSONRPCMessage
    try {
      parsed = parseJSONRPCMessage(message)
    } catch {
      const id = isObject(message) ? message.id : undefined
      return wire.refuse(
        id,
        ProtocolErrorCode.InvalidRequest,
        "Invalid request: this is not a JSON-RPC message of MCP",
      )
    }
    if ("method" in parsed && "id" in parsed) pending.set(parsed.id, undefined)
    transport.onmessage?.(parsed)
  }

  function receive(message: unknown): void {
    const call = plainCallOf(message)
    if (call && call.era === connection?.era) {
      const { id } = call
      pending.set(id, undefined)
      const reach = reachOf(connection.server.getClientCapabilities())
      const cancel = takeShortcut(
        mcp,
        call,
        { caller, reach },
        {
          notify(notification) {
            if (pending.has(id)) wire.send(notification)
          },
          done(response) {
            if (!pending.has(id)) return
            if (response) send(response)
            else passToSdk(message)
          },
        },
      )
      if (pending.has(id)) pending.set(id, cancel)
      return
    }
    if (isObject(message) && message.method === "notifications/cancelled") {
      const id = memberOf(message.params, "requestId")
      const cancel = pending.get(id)
      forget(id)
      cancel?.()
    }
    passToSdk(message)
  }

  const wire = openWire(input, output, receive)
  const transport: Transport = {
    start: async () => {},
    close: async () => {},
    send: async (message) => send(message),
  }
  const sdk = serveStdio(
    async ({ era }) => {
      connection = { era, server: await serverFor(mcp, caller, era) }
      return connection.server
    },
    { transport },
  )

  const lastAnswers = Effect.suspend(() => {
    if (pending.size > 0) idle.closeUnsafe()
    return Effect.ignore(Effect.timeout(idle.await, LAST_ANSWERS))
  })
  return Effect.gen(function* () {
    yield* mcp.pipeline.stopPlans
    yield* lastAnswers
    yield* mcp.pipeline.drain
    // A write that has just been recorded is still on its way to the wire.
    yield* Effect.promise(() => new Promise(setImmediate))
    for (const cancel of pending.values()) cancel?.()
    yield* Effect.promise(() => sdk.close())
    yield* Effect.promise(() => wire.close())
  })
}

const ended = ({ input, output }: Streams) =>
  Effect.callback<void>((resume) => {
    const end = () => resume(Effect.void)
    input.once("end", end).once("close", end).on("error", end)
    output.on("error", end)
  })

/** Serves one caller in both eras, until the input ends or the effect is interrupted. Either way, writes finish. */
export const serveOnStreams = (caller: Caller, streams: Streams): Effect.Effect<void, never, Mcp> =>
  Effect.acquireUseRelease(
    Mcp.useSync((mcp) => connect(mcp, caller, streams)),
    () => ended(streams),
    (close) => close,
  )
