import { once } from "node:events"
import { request } from "node:http"
import { json } from "node:stream/consumers"

const callOf = (name, args) => JSON.stringify({ name, arguments: args })

/** What a model may do next: confirm the write, ask for its undo, or apply the plan that it was given. */
function callAfter(call, { confirmation_token: token, plan, id, state, _response: facts } = {}) {
  if (token) return `${call.slice(0, -"}}".length)},"confirmation_token":"${token}"}}`
  if (call.startsWith('{"name":"apply_plan","arguments":{"plan"')) return undefined
  if (plan?.id) return callOf("apply_plan", { plan: plan.id })
  const outcome = facts?.outcome?.id ?? (state === "succeeded" && id)
  return outcome && callOf("plan_undo", { id: outcome })
}

/** Makes one call, given as the JSON of its parameters, and those that follow from it. Says in a word how they ended. */
export async function post(url, key, call) {
  const headers = {
    authorization: `Bearer ${key}`,
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
  }
  try {
    const sent = request(url, { method: "POST", headers }).end(
      `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${call}}`,
    )
    const [response] = await once(sent, "response")
    const { result, error } = await json(response)
    if (
      response.statusCode === 500 ||
      error?.code === -32_603 ||
      result?.structuredContent?.code === "internal_error"
    )
      return "broken"
    const next = callAfter(call, result?.structuredContent)
    if (next) return await post(url, key, next)
    return result && !result.isError ? "answered" : "refused"
  } catch {
    return "broken"
  }
}
