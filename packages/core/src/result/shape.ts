import { bothForms, isObject, type Json, type JsonObject, printJson } from "../json.ts"
import { fit, type Loss, startOf } from "./fit.ts"
import type { Attachment, Reply, ToolResult } from "./Reply.ts"

const FACTS = "_response"
/** In base64 this stays under the 10 MiB at which clients drop the connection. */
export const MAX_ATTACHMENT_BYTES = 7_000_000
export const MIN_RESULT_BUDGET = 2000

const NOT_AGAIN = "This call wrote data, so do not repeat it for more: read the thing back instead."

function describeLoss(loss: Loss): string {
  const path = loss.path.slice(0, 120)
  if (loss.kind === "field") return path
  if (loss.kind === "text") return `the end of ${path || "the text"}`
  return `${loss.of - loss.kept} of the ${loss.of} items of ${path || "the list"}: ${path}[${loss.kept}:]`
}

function cutNotice(losses: ReadonlyArray<Loss>, room: number, wrote: boolean): JsonObject {
  const weight = (loss: Loss) => (loss.kind === "items" ? 0 : 1000) + loss.path.split(".").length
  const lines = losses.toSorted((a, b) => weight(a) - weight(b)).map(describeLoss)
  const listed: Array<string> = []
  for (const line of lines) if (JSON.stringify([...listed, line]).length <= room) listed.push(line)
  if (listed.length < lines.length) listed.push(`and ${lines.length - listed.length} more`)
  const skipsItems = losses.some(({ kind }) => kind === "items")
  const howToGet =
    "Call again with `select` (JMESPath over the whole answer) for the parts that you need, or ask for less." +
    (skipsItems ? " A next page starts after the items that were left out." : "")
  return { left_out: listed, how_to_get: wrote ? NOT_AGAIN : howToGet }
}

function withFacts(value: Json, facts: JsonObject | undefined): JsonObject {
  if (!facts) return isObject(value) ? value : { data: value }
  return isObject(value) && !(FACTS in value) ? { ...value, [FACTS]: facts } : { data: value, [FACTS]: facts }
}

/** Nothing for a value that is too deeply nested to print. */
function tryForms(value: JsonObject): { text: string; plain: JsonObject } | undefined {
  try {
    return bothForms(value)
  } catch {
    return undefined
  }
}

function shapeJson(
  value: Json,
  { facts, isError = false }: Reply,
  budget: number,
  wrote: boolean,
): ToolResult {
  const whole = tryForms(withFacts(value, facts))
  // Quotes make the structured form of an exact number longer than its text.
  if (whole && whole.text.length <= budget * (whole.plain === value ? 1 : 0.95)) {
    return { text: whole.text, structured: whole.plain, isError }
  }
  const noticeRoom = Math.floor(Math.min(1500, budget / 8))
  const told = withFacts(fit(facts ?? {}, budget / 4).value, undefined)
  const fitted = fit(value, budget - noticeRoom - printJson(told).length - 320)
  const cut =
    fitted.losses.length > 0 ? { ...told, cut: cutNotice(fitted.losses, noticeRoom, wrote) } : facts && told
  const { text, plain } = bothForms(withFacts(fitted.value, cut))
  return { text, structured: plain, isError }
}

function shapeText(
  text: string,
  mediaType: string | undefined,
  reply: Reply,
  budget: number,
  wrote: boolean,
) {
  const { isError = false } = reply
  const room = budget - (reply.facts ? printJson(reply.facts).length + 40 : 0)
  if (!reply.facts && text.length <= room) return { text, mediaType, isError }
  const kept = JSON.stringify(text.slice(0, room)).length <= room ? text : startOf(text, room - 300)
  const cut = {
    left_out: [`the last ${text.length - kept.length} of ${text.length} characters`],
    how_to_get: wrote ? NOT_AGAIN : `Call again with select "[${kept.length}:]", or ask for less.`,
  }
  const facts = kept === text ? reply.facts : { ...reply.facts, cut }
  return {
    text: kept,
    mediaType,
    note: printJson({ [FACTS]: facts }),
    structured: { text: kept, [FACTS]: facts },
    isError,
  }
}

function shapeBinary(attachment: Attachment, reply: Reply, budget: number, wrote: boolean): ToolResult {
  const { bytes, mediaType } = attachment
  if (bytes.length > MAX_ATTACHMENT_BYTES) {
    const left_out = `The answer is ${bytes.length} bytes of ${mediaType}, and a result holds ${MAX_ATTACHMENT_BYTES} at most.`
    return shapeJson(
      {},
      { ...reply, isError: !wrote, facts: { ...reply.facts, cut: { left_out: [left_out] } } },
      budget,
      wrote,
    )
  }
  // With structure beside it, some clients would hide the attachment from the model.
  const note = reply.facts && printJson({ [FACTS]: reply.facts })
  return { note, attachment, isError: reply.isError ?? false }
}

/** Fits a reply to the budget. `wrote` says that repeating the call is no way to see more. */
export function shape(reply: Reply, budget: number, wrote: boolean): ToolResult {
  const { body } = reply
  switch (body.kind) {
    case "empty":
      return shapeJson({}, reply, budget, wrote)
    case "json": {
      const result = shapeJson(body.value, reply, budget, wrote)
      const isBare = body.unwrapped && !isObject(body.value) && !result.structured?.[FACTS]
      return isBare ? { text: printJson(body.value), isError: result.isError } : result
    }
    case "text":
      return shapeText(body.text, body.mediaType, reply, budget, wrote)
    case "binary":
      return shapeBinary(body, reply, budget, wrote)
    case "notice": {
      const result = shapeJson(body.fields, reply, budget, wrote)
      return body.text.length <= budget ? { ...result, text: body.text } : result
    }
  }
}
