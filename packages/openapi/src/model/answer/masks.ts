// Puts an answer through a step's masks: a `redact` rule's, and then the one for secrets.
import {
  type ApiRequest,
  type ApiResponse,
  type Body,
  type CallContext,
  type Hints,
  isList,
  type Json,
  type Redaction,
  type Reveal,
  type Secrecy,
  secrecyOf,
  type Steps,
  valueOf,
  withoutSecrets,
} from "@countersign/core"
import type { Decoded } from "./decode.ts"

interface Answer {
  readonly request: ApiRequest
  readonly response: ApiResponse
  readonly decoded: Decoded
}

type Masks = Pick<CallContext, "mask" | "secrecy">

/** A new token is shown only once, and that is in the answer to a POST. */
const staysWhole = ({ request: { method, kind }, response }: Answer): boolean =>
  method === "POST" && kind !== "read" && kind !== "rehearsal" && response.status < 400

/** A rule's path may be written for one line, or for the list of them. */
function* redactedLines(lines: ReadonlyArray<Json>, mask: Redaction): Steps<Body> {
  const shown: Array<Json> = []
  for (const value of lines) {
    shown.push(valueOf({ body: yield* mask({ kind: "json", value }) }))
    yield
  }
  return yield* mask({ kind: "json", value: shown })
}

function forLines({ revealed, masked }: Secrecy): Secrecy {
  if (revealed === "all") return { revealed, masked }
  const inEachLine = revealed.map(
    (reveals): Reveal =>
      (way) =>
        reveals(way.slice(1), "line"),
  )
  return { revealed: [...revealed, ...inEachLine], masked }
}

export function* maskedAnswer(
  answer: Answer,
  { mask, secrecy }: Masks,
  hintsOf: (value: Json, isLines: boolean) => Hints,
): Steps<Decoded> {
  const { decoded, response } = answer
  // Half of a file is a damaged file.
  if (response.incomplete && decoded.body.kind === "binary") return { body: { kind: "empty" } }
  const value = valueOf(decoded)
  const lines = decoded.isLines && isList(value) ? value : undefined
  const body = !mask ? decoded.body : yield* lines ? redactedLines(lines, mask) : mask(decoded.body)
  if (staysWhole(answer)) return { ...decoded, body }
  const ofSuccess = hintsOf(value, lines !== undefined)
  // The declared schema is that of a success, and so of the thing that an error may quote.
  const hints: Hints =
    response.status < 300 ? ofSuccess : { quoted: { declared: ofSuccess.declared, isEcho: true } }
  if (decoded.looksHarmless && !hints.declared && !hints.quoted) return mask ? { ...decoded, body } : decoded
  return { ...decoded, body: yield* withoutSecrets(body, lines ? forLines(secrecy) : secrecy, hints) }
}

/** A `redact` rule cannot name a header, so where there is one, no header that may be a secret is shown. */
const MAY_BE_SECRET = /key|token|secret|auth|password|session|signature/

export function showsHeader(answer: Answer, { mask, secrecy }: Masks, name: string): boolean {
  if (mask) return !MAY_BE_SECRET.test(name)
  if (secrecy.revealed === "all" || staysWhole(answer)) return true
  const value = answer.response.headers[name]
  if (typeof value !== "string" || secrecyOf(name, value) !== "secret") return true
  secrecy.masked.add(`the header ${name}`)
  return false
}
