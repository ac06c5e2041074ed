import { isJsonContentType, SUPPORTED_PROTOCOL_VERSIONS } from "@modelcontextprotocol/server"
import { MODERN_REVISION, type PlainCall } from "../shortcut.ts"
import type { HttpRequest } from "./messages.ts"

/** Whether the headers plainly agree with the call. When they do not, the SDK says what is wrong. */
export function headersAgree({ era, name }: PlainCall, request: HttpRequest): boolean {
  if (!isJsonContentType(request.header("content-type"))) return false
  const revision = request.header("mcp-protocol-version")
  if (era === "modern") {
    return (
      revision === MODERN_REVISION &&
      request.header("mcp-method") === "tools/call" &&
      request.header("mcp-name") === name &&
      !name.startsWith("=?") // Such a header is Base64, and names another tool.
    )
  }
  const accept = request.header("accept") ?? ""
  return (
    (revision === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(revision)) &&
    accept.includes("application/json") &&
    accept.includes("text/event-stream")
  )
}
