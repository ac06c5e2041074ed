import {
  type Attachment,
  type CallError,
  isQuestion,
  type Question,
  type ToolResult,
} from "@countersign/core"
import {
  type BlobResourceContents,
  type CallToolResult,
  type ContentBlock,
  inputRequired,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server"
import * as Cause from "effect/Cause"
import { PRINTED, type Printed } from "./printMessage.ts"

/** The key of our one input request. */
export const CONFIRMATION = "confirmation"

/** What models take as an image. Any other kind is an embedded resource. */
const IMAGE_TYPES = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"])

export const blobOf = ({ bytes, mediaType }: Attachment, uri: string): BlobResourceContents => ({
  uri,
  mimeType: mediaType,
  blob: Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64"),
})

function attachmentBlock(attachment: Attachment, uri: string): ContentBlock {
  const resource = blobOf(attachment, uri)
  return IMAGE_TYPES.has(attachment.mediaType)
    ? { type: "image", data: resource.blob, mimeType: attachment.mediaType }
    : { type: "resource", resource }
}

function toolResult(
  { text, note, structured, structuredJson, attachment, isError }: ToolResult,
  uriOf: (path: string) => string,
): CallToolResult {
  const content: Array<ContentBlock> = text === undefined ? [] : [{ type: "text", text }]
  if (attachment) content.push(attachmentBlock(attachment, uriOf(attachment.source)))
  if (note) content.push({ type: "text", text: note })
  const result: CallToolResult & Printed = { content, [PRINTED]: structuredJson }
  if (structured) result.structuredContent = structured
  if (isError) result.isError = true
  return result
}

/** A client selects the first choice or the default, so that one is no. */
function answerSchema({ offersPage }: Extract<Question, { kind: "form" }>) {
  const title = "Run it?"
  if (!offersPage) return { type: "boolean" as const, title, default: false }
  const oneOf = [
    { const: "no", title: "No" },
    { const: "yes", title: "Yes, run it" },
    { const: "page", title: "Show the whole preview on a page" },
  ]
  return { type: "string" as const, title, oneOf, default: "no" }
}

export function callResult(
  answer: ToolResult | Question,
  uriOf: (path: string) => string,
): CallToolResult | InputRequiredResult {
  if (!isQuestion(answer)) return (answer.verbatim as CallToolResult | undefined) ?? toolResult(answer, uriOf)
  const { message, state: requestState } = answer
  const request =
    answer.kind === "link"
      ? inputRequired.elicitUrl({ message, url: answer.url })
      : inputRequired.elicit({
          message,
          requestedSchema: {
            type: "object",
            properties: { confirm: answerSchema(answer) },
            required: ["confirm"],
          },
        })
  return inputRequired({ requestState, inputRequests: { [CONFIRMATION]: request } })
}

export const protocolError = ({ _tag, message }: CallError): ProtocolError =>
  new ProtocolError(
    _tag === "CatalogUnavailable" ? ProtocolErrorCode.InternalError : ProtocolErrorCode.InvalidParams,
    message,
  )

/** The error to answer with. The SDK would show the message of any other, so a defect gets a fixed one. */
export function errorFor(
  cause: Cause.Cause<ProtocolError>,
  onDefect: (cause: unknown) => void,
): ProtocolError {
  const error = Cause.squash(cause)
  if (error instanceof ProtocolError) return error
  if (!Cause.hasInterruptsOnly(cause)) onDefect(error)
  return new ProtocolError(ProtocolErrorCode.InternalError, "Internal error")
}
