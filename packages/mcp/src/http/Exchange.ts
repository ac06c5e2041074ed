import type { Caller, CatalogUnavailable } from "@countersign/core"
import { isJsonContentType, ProtocolErrorCode } from "@modelcontextprotocol/server"
import * as Effect from "effect/Effect"
import type { Mcp } from "../Mcp.ts"
import { serverFor } from "../server.ts"
import { plainCallOf, takeShortcut } from "../shortcut.ts"
import { callIn, type NamedCall } from "./calls.ts"
import { headersAgree } from "./headers.ts"
import { errorAnswer, type HttpAnswer, type HttpRequest, jsonAnswer, TRANSPORT_ERROR } from "./messages.ts"
import { answerByOwnServer, type OwnServer } from "./OwnServer.ts"
import { makeSdk } from "./Sdk.ts"
import { sideBySide } from "./sideBySide.ts"

/** One POST and its answer, in either era. It keeps nothing from one to the next. */
export interface Exchange {
  /** The tool calls and resource reads in a body. Headers have no say, since a 2025 request need not agree with them. */
  callsIn(body: unknown): Effect.Effect<ReadonlyArray<NamedCall>, CatalogUnavailable>
  answer(request: HttpRequest, body: unknown, caller: Caller): Effect.Effect<HttpAnswer>
  /** Ends the streams that would never end by themselves. */
  readonly endSubscriptions: Effect.Effect<void>
}

const NOT_JSON_TYPE = errorAnswer(415, {
  code: TRANSPORT_ERROR,
  message: "Unsupported Media Type: Content-Type must be application/json",
})
const NOT_JSON = errorAnswer(400, {
  code: ProtocolErrorCode.ParseError,
  message: "Parse error: Invalid JSON",
})

const utf8 = new TextDecoder("utf-8", { fatal: true })

/** The JSON of a POST, or the answer that refuses it. */
export function parseBody(request: HttpRequest, bytes: Uint8Array): Effect.Effect<unknown, HttpAnswer> {
  if (!isJsonContentType(request.header("content-type"))) return Effect.fail(NOT_JSON_TYPE)
  try {
    return Effect.succeed(JSON.parse(utf8.decode(bytes)))
  } catch {
    return Effect.fail(NOT_JSON)
  }
}

export function makeExchange(mcp: Mcp["Service"], build?: OwnServer): Exchange {
  const sdk = makeSdk()

  function ours(request: HttpRequest, body: unknown, caller: Caller): Effect.Effect<HttpAnswer> {
    const bySdk = Effect.promise(() => sdk.answer(request.web(), body, (era) => serverFor(mcp, caller, era)))
    const call = plainCallOf(body)
    if (!call || !headersAgree(call, request)) return bySdk
    return Effect.callback((resume) =>
      Effect.sync(
        takeShortcut(mcp, call, caller, undefined, (response) =>
          resume(response ? Effect.sync(() => jsonAnswer(200, response)) : bySdk),
        ),
      ),
    )
  }

  return {
    callsIn: (body) =>
      Effect.map(
        Effect.forEach(Array.isArray(body) ? body : [body], (message) => callIn(mcp, message)),
        (calls) => calls.filter((call) => call !== undefined),
      ),
    answer: build
      ? (request, body, caller) =>
          sideBySide(mcp, body, {
            ours: ours(request, body, caller),
            own: (alsoOffers) =>
              Effect.promise(() =>
                answerByOwnServer({ build, sdk, onDefect: mcp.onDefect }, request, body, caller, alsoOffers),
              ),
          })
      : ours,
    endSubscriptions: Effect.promise(sdk.endSubscriptions),
  }
}
