import { isUtf8 } from "node:buffer"
import {
  type Caller,
  type CatalogUnavailable,
  heapBytesOf,
  inSlices,
  isList,
  type Json,
  JsonTooLarge,
  paced,
  parseInSteps,
  parseMessage,
  type Share,
  SIZABLE,
  type Steps,
  type Tool,
  walk,
} from "@countersign/core"
import { type JSONRPCResponse, ProtocolErrorCode, type RequestId } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import type { Mcp } from "../Mcp.ts"
import { serverFor } from "../server.ts"
import { plainCallOf, takeShortcut } from "../shortcut.ts"
import { callIn, type NamedCall, withoutCancelled } from "./calls.ts"
import { type EventStream, openEventStream } from "./EventStream.ts"
import { headersAgree } from "./headers.ts"
import { type HttpAnswer, type HttpRequest, messageAnswer } from "./messages.ts"
import { openOwnServer, type OwnServer } from "./OwnServer.ts"
import { makeSdk } from "./Sdk.ts"
import { sideBySide } from "./sideBySide.ts"

/** One POST and its answer, in either era. It keeps nothing from one to the next. */
export interface Exchange {
  /** The tool calls and resource reads in a body. Headers have no say, since a 2025 request need not agree with them. */
  callsIn(body: unknown): Effect.Effect<ReadonlyArray<NamedCall>, CatalogUnavailable>
  answer(request: HttpRequest, body: unknown, caller: Caller, share: Share): Effect.Effect<HttpAnswer>
  /** Ends the streams that would never end by themselves. */
  readonly endSubscriptions: Effect.Effect<void>
  /** Waits until an application's servers are closed, and what they held is released. */
  readonly released: Effect.Effect<void>
}

const utf8 = new TextDecoder("utf-8", { fatal: true })
const BOM = Buffer.from("\uFEFF")

/** A long body stays off the heap while it waits for its turn. Throws unless it is UTF-8. */
function textOf(bytes: Uint8Array): string | Buffer {
  if (bytes.length < SIZABLE || !isUtf8(bytes)) return utf8.decode(bytes)
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  return buffer.subarray(BOM.equals(buffer.subarray(0, BOM.length)) ? BOM.length : 0)
}

/** The SDK checks and copies all of a message but the values of its `arguments`, and cannot pause. */
const MAX_FRAME_VALUES = 5000

function* checkFrame(body: Json): Steps<void> {
  const argumentDepth = isList(body) ? 4 : 3
  let values = 0
  yield* walk(body, ({ outer }, depth) => {
    if (++values > MAX_FRAME_VALUES)
      throw new JsonTooLarge(
        `holds over ${MAX_FRAME_VALUES.toLocaleString("en")} values outside its arguments`,
      )
    const isArgument =
      depth === argumentDepth && outer?.step === "arguments" && outer.outer?.step === "params"
    return isArgument ? "skip" : undefined
  })
}

export interface Parsed {
  /** Absent if it is not JSON. The SDK then refuses the request, in its own order of checks. */
  readonly body?: unknown
  /** What a large one takes of the heap. */
  readonly heapBytes?: number | undefined
}

function* parsing(bytes: Uint8Array): Steps<Parsed | JsonTooLarge> {
  try {
    const body = yield* parseInSteps(textOf(bytes), parseMessage)
    if (bytes.length <= MAX_FRAME_VALUES) return { body }
    yield* checkFrame(body)
    return { body, heapBytes: bytes.length + (yield* heapBytesOf(body)) }
  } catch (error) {
    return error instanceof JsonTooLarge ? error : {}
  }
}

export const parseBody = (bytes: Uint8Array): Effect.Effect<Parsed, JsonTooLarge> =>
  Effect.flatMap(
    paced(
      bytes.length,
      inSlices(() => parsing(bytes)),
    ),
    (parsed) => (parsed instanceof JsonTooLarge ? Effect.fail(parsed) : Effect.succeed(parsed)),
  )

const forShortcut = (share: Share, mcp: Mcp["Service"]): Mcp["Service"] => ({
  ...mcp,
  fork: (work, options) => share.start(work, (own) => mcp.fork(own, options)),
})

/** The SDK checks and prints a message at once, so each gets a turn of the event loop to itself. */
const forSdk = (share: Share, mcp: Mcp["Service"]): Mcp["Service"] => ({
  ...mcp,
  callTool: (call) => share.run(mcp.callTool(call)),
  fork: (work, options) => mcp.fork(Effect.andThen(share.takeTurn, work), options),
})

/** Tells each call which request brought it. */
const carriedBy = (carrier: HttpRequest, mcp: Mcp["Service"]): Mcp["Service"] => ({
  ...mcp,
  callTool: (call) => mcp.callTool({ carrier, ...call }),
  pipeline: { ...mcp.pipeline, call: (call) => mcp.pipeline.call({ carrier, ...call }) },
})

/** Sends each call to a tool that the catalog does not hold. */
const withTool = (tool: Tool, mcp: Mcp["Service"]): Mcp["Service"] => ({
  ...mcp,
  callTool: (call) => mcp.callTool({ ...call, tool }),
})

/** The SDK cannot take over an answer that has begun. */
const cannotAsk = (id: RequestId): JSONRPCResponse => ({
  jsonrpc: "2.0",
  id,
  error: {
    code: ProtocolErrorCode.InternalError,
    message: "The call needs a confirmation, and has not run. Repeat it without a progress token.",
  },
})

export function makeExchange(mcp: Mcp["Service"], build?: OwnServer): Exchange {
  const sdk = makeSdk()
  const open = new Set<Promise<void>>()

  const answeringBy =
    (ours: Mcp["Service"]): Exchange["answer"] =>
    (request, body, caller, share) => {
      const bySdk = Effect.promise(() => {
        const carried = carriedBy(request, forSdk(share, ours))
        return sdk.answer(request.web(), body, (era) => serverFor(carried, caller, era))
      })
      const call = plainCallOf(body)
      if (!call || !headersAgree(call, request)) return bySdk
      return Effect.callback((resume) => {
        // The answer is JSON, unless progress comes first. Only then is it a stream.
        let events: EventStream | undefined
        const cancel = takeShortcut(
          forShortcut(share, ours),
          call,
          { caller, carrier: request },
          {
            notify(notification) {
              if (!events) resume(Effect.succeed((events = openEventStream()).answer))
              events.offer(notification)
            },
            done(response) {
              if (events) events.end(response ?? cannotAsk(call.id))
              else resume(response ? Effect.sync(() => messageAnswer(response)) : bySdk)
            },
          },
        )
        request.onEnd(cancel)
      })
    }

  const answer: Exchange["answer"] = build
    ? (request, body, caller, share) =>
        sideBySide(mcp, body, {
          ours: (tool) => answeringBy(tool ? withTool(tool, mcp) : mcp)(request, body, caller, share),
          own: Effect.promise(() =>
            openOwnServer({ build, sdk, onDefect: mcp.onDefect, open }, request, caller),
          ),
        })
    : answeringBy(mcp)

  return {
    callsIn: (body) =>
      Effect.map(
        Effect.forEach(Array.isArray(body) ? body : [body], (message) => callIn(mcp, message)),
        (calls) => calls.filter((call) => call !== undefined),
      ),
    answer: (request, body, caller, share) => answer(request, withoutCancelled(body), caller, share),
    endSubscriptions: Effect.promise(sdk.endSubscriptions),
    released: Effect.asVoid(Effect.promise(() => Promise.all(open))),
  }
}
