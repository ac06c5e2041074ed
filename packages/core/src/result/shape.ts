import { allForms, isObject, type Json, type JsonObject, printJson } from "../json.ts"
import { type Advice, charactersIn, cutNotice, selectForRest } from "./cut.ts"
import { fit, type Loss } from "./fit.ts"
import type { Attachment, Reply, ToolResult } from "./Reply.ts"
import { mayFit, sizeOf, startOf } from "./size.ts"

const FACTS = "_response"
/** In base64 this stays under the 10 MiB at which clients drop the connection. */
const MAX_ATTACHMENT_BYTES = 7_000_000
export const MIN_RESULT_BUDGET = 2000

const NOT_AGAIN = "This call wrote data, so do not repeat it for more: read the thing back instead."

const ONLY_AN_ERROR = "This is an error, and neither a select nor a repeat shows more of it."

/** Nothing where a `select` can get the rest. */
const adviceFor = ({ isError }: Reply, wrote: boolean): string | undefined =>
  isError ? ONLY_AN_ERROR : wrote ? NOT_AGAIN : undefined

/** For the words of a cut's notice, and the keys around it. */
const WORDING = 360

/** The facts in a quarter of the budget. */
function fitFacts(facts: JsonObject | undefined, budget: number) {
  const { value, losses } = fit(facts ?? {}, budget / 4, FACTS)
  return { told: isObject(value) ? value : {}, losses }
}

function withFacts(value: Json, facts: JsonObject | undefined): JsonObject {
  if (!facts) return isObject(value) ? value : { data: value }
  return isObject(value) && !(FACTS in value) ? { ...value, [FACTS]: facts } : { data: value, [FACTS]: facts }
}

function shapeJson(value: Json, reply: Reply, budget: number, wrote: boolean): ToolResult {
  const { facts, select, howToGet, isError = false } = reply
  // The value is measured alone first, since adding the facts copies all of its keys.
  const whole = mayFit(value, budget) ? withFacts(value, facts) : undefined
  const printed = whole && (whole === value || mayFit(whole, budget)) ? allForms(whole) : undefined
  const { text, plain, plainText } =
    printed && printed.plainText.length <= budget
      ? printed
      : allForms(shortened(value, facts, budget, { select, howToGet: howToGet ?? adviceFor(reply, wrote) }))
  return { text, structured: plain, structuredJson: plainText, isError }
}

function shortened(value: Json, facts: JsonObject | undefined, budget: number, advice: Advice): JsonObject {
  const noticeRoom = Math.min(1500, budget / 8)
  const { told, losses } = fitFacts(facts, budget)
  const fitted = fit(value, budget - noticeRoom - sizeOf(told) - WORDING)
  // A select cannot reach the facts, so none is given for them.
  const unreachable = losses.map(({ kind, path }): Loss => ({
    kind: "field",
    path: kind === "field" ? path : `part of ${path}`,
  }))
  const lost = [...fitted.losses, ...unreachable]
  return withFacts(
    fitted.value,
    lost.length > 0 ? { ...told, cut: cutNotice(lost, noticeRoom, advice) } : told,
  )
}

function shapeText(
  text: string,
  mediaType: string | undefined,
  reply: Reply,
  budget: number,
  wrote: boolean,
): ToolResult {
  const { isError = false } = reply
  if (!reply.facts && text.length <= budget) return { text, mediaType, isError }
  const { told, losses } = fitFacts(reply.facts, budget)
  const kept = startOf(text, budget - sizeOf(told) - WORDING)
  const leftOut = [
    ...(kept === text ? [] : [`the last ${text.length - kept.length} of ${text.length} characters`]),
    ...(losses.length > 0 ? [`parts of ${FACTS}`] : []),
  ]
  const howToGet = `Call again with select "${selectForRest(reply.select, "", charactersIn(kept))}", or ask for less.`
  const cut = { left_out: leftOut, how_to_get: adviceFor(reply, wrote) ?? howToGet }
  const { text: note, plain } = allForms({ [FACTS]: leftOut.length > 0 ? { ...told, cut } : told })
  return { text: kept, mediaType, note, structured: { text: kept, ...plain }, isError }
}

function shapeBinary(attachment: Attachment, reply: Reply, budget: number, wrote: boolean): ToolResult {
  const { bytes, mediaType } = attachment
  if (bytes.length > MAX_ATTACHMENT_BYTES) {
    const left_out = `The answer is ${bytes.length} bytes of ${mediaType}, and a result holds ${MAX_ATTACHMENT_BYTES} at most.`
    return shapeJson(
      {},
      {
        ...reply,
        isError: reply.isError || !wrote,
        facts: { ...reply.facts, cut: { left_out: [left_out] } },
      },
      budget,
      wrote,
    )
  }
  // With structure beside it, some clients would hide the attachment from the model.
  const note = reply.facts && shapeJson({}, reply, budget, wrote).text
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
