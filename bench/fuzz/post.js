import { once } from "node:events"
import { request } from "node:http"
import { json } from "node:stream/consumers"

/** Makes one call, given as the JSON of its parameters, confirms it if asked, and says in a word how it ended. */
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
    const token = result?.structuredContent?.confirmation_token
    if (token) return await post(url, key, `${call.slice(0, -"}}".length)},"confirmation_token":"${token}"}}`)
    return result && !result.isError ? "answered" : "refused"
  } catch {
    return "broken"
  }
}
