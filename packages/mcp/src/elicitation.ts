import { isObject, type Reach, type Resumed } from "@countersign/core"
import { CONFIRMATION } from "./results.ts"

/** What a client's capabilities offer. An empty `elicitation` means forms only. */
export function reachOf(capabilities: unknown): Reach | undefined {
  const elicitation = isObject(capabilities) ? capabilities.elicitation : undefined
  if (!isObject(elicitation)) return undefined
  return {
    form: elicitation.form !== undefined || elicitation.url === undefined,
    url: elicitation.url !== undefined,
  }
}

/** Answers with no state count for nothing, since anyone can send them on a first call. */
export function resumedFrom(state: unknown, responses: unknown): Resumed | undefined {
  if (typeof state !== "string") return undefined
  const response = isObject(responses) ? responses[CONFIRMATION] : undefined
  if (!isObject(response) || response.action === undefined) return { state }
  if (response.action !== "accept")
    return { state, answer: response.action === "decline" ? "no" : "dismissed" }
  const chosen = isObject(response.content) ? response.content.confirm : undefined
  if (chosen === true || chosen === "yes") return { state, answer: "yes" }
  return { state, answer: chosen === "page" ? "page" : "accepted" }
}
