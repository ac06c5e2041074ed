import * as Effect from "effect/Effect"
import type { ApiClient, ApiRequest, Deadline } from "./ApiClient.ts"
import { invalidArguments, unusableValues } from "./arguments.ts"
import type { Call, TraceHeaders } from "./Call.ts"
import type { Toolset } from "./Catalog.ts"
import { type InsufficientScope, ToolRefused } from "./errors.ts"
import type { JsonObject } from "./json.ts"
import type { Scopes } from "./Scopes.ts"
import { unknownTool } from "./suggestions.ts"
import type { CallContext, PreparedCall, Tool } from "./Tool.ts"

/** Checks the scopes, validates and prepares: for the tool that was called, and for each that it builds on. */
export function checkAndPrepare(
  scopes: Scopes["Service"],
  tool: Tool,
  args: JsonObject,
  context: CallContext,
): Effect.Effect<PreparedCall, ToolRefused | InsufficientScope> {
  const refusal = scopes.refusal(tool, context.caller)
  if (refusal) return Effect.fail(refusal)
  const problems = unusableValues(args)
  return problems.length > 0 ? Effect.fail(invalidArguments(problems)) : tool.prepare(args, context)
}

export interface CallParts {
  readonly api: ApiClient["Service"]
  readonly scopes: Scopes["Service"]
  readonly toolset: Toolset
  readonly deadline: Deadline
  readonly trace: TraceHeaders | undefined
}

const traced = (request: ApiRequest, trace: TraceHeaders | undefined): ApiRequest =>
  trace && !request.foreign ? { ...request, headers: { ...trace, ...request.headers } } : request

/** Its `send` is not guarded yet. */
export function callContext(
  { caller, onProgress }: Call,
  { api, scopes, toolset, deadline, trace }: CallParts,
): CallContext {
  const context: CallContext = {
    caller,
    deadline,
    send: (request) => api.send(traced(request, trace), caller, deadline),
    report: (progress) => onProgress?.(progress),
    prepare(name, args) {
      const tool = toolset.find(name)
      if (!tool || "resolve" in tool)
        return Effect.fail(
          new ToolRefused({ code: "unknown_tool", message: unknownTool(name, toolset.tools).message }),
        )
      // The caller was let in for the tool as a whole, so a part that is closed to them is no reason to sign in again.
      return Effect.catchTag(
        checkAndPrepare(scopes, tool, args, context),
        "InsufficientScope",
        ({ message }) => Effect.fail(new ToolRefused({ code: "insufficient_scope", message })),
      )
    },
  }
  return context
}
