import { randomUUID } from "node:crypto"
import type { Resumed } from "@countersign/core"
import {
  type CallToolResult,
  type InputRequiredResult,
  isInputRequiredResult,
  type ServerContext,
} from "@modelcontextprotocol/server"
import { resumedFrom } from "./elicitation.ts"
import { CONFIRMATION } from "./results.ts"

/** As long as the question's confirmation is valid. */
const PATIENCE_MS = 600_000

/**
 * A 2025 client is asked while its call waits. The SDK would do that for us, but when no answer comes it ends the
 * call with an error that leaves open whether the write ran. Here that counts as a dismissed question.
 */
export async function askWithinCall(
  mcpReq: ServerContext["mcpReq"],
  attempt: (resumed?: Resumed) => Promise<CallToolResult | InputRequiredResult>,
): Promise<CallToolResult> {
  let result = await attempt()
  while (isInputRequiredResult(result)) {
    const request = result.inputRequests?.[CONFIRMATION]
    if (request?.method !== "elicitation/create") throw new Error("The gate asked for no confirmation.")
    const params = {
      ...request.params,
      ...(request.params.mode === "url" && { elicitationId: randomUUID() }),
    }
    const response = await mcpReq
      .send({ method: "elicitation/create", params }, { timeout: PATIENCE_MS, signal: mcpReq.signal })
      .catch(() => ({ action: "cancel" }))
    mcpReq.signal.throwIfAborted()
    result = await attempt(resumedFrom(result.requestState, { [CONFIRMATION]: response }))
  }
  return result
}
