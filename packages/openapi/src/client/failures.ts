import { isObject, messageOf, NoAnswer } from "@countersign/core"

export const TIMED_OUT = "The call's time ran out"

export const overLimit = (maxBytes: number): string =>
  `The answer is over the limit of ${Math.round(maxBytes / 2 ** 20)} MB. Ask for less of it.`

/** `fetch` and Node's connect attempts wrap the error that says what happened. */
function rootOf(error: unknown): unknown {
  const inner =
    error instanceof AggregateError ? error.errors[0] : error instanceof Error ? error.cause : undefined
  return inner === undefined ? error : rootOf(inner)
}

const codeOf = (error: unknown): string =>
  isObject(error) && typeof error.code === "string" ? error.code : ""

const UNTRUSTED = /^(UNABLE_TO_(VERIFY|GET)_|SELF_SIGNED_|DEPTH_ZERO_)/

/** Whether the error is one that only comes before a connection. */
export function neverConnected(error: unknown): boolean {
  const code = codeOf(rootOf(error))
  return (
    UNTRUSTED.test(code) ||
    /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|CERT_HAS_EXPIRED|ERR_TLS_CERT_ALTNAME_INVALID)$/.test(
      code,
    )
  )
}

export const brokeOff = (error: unknown): string => `The answer broke off: ${messageOf(rootOf(error))}.`

export function noAnswer(origin: string, error: unknown, mayHaveArrived: boolean): NoAnswer {
  const root = rootOf(error)
  const hint = UNTRUSTED.test(codeOf(root))
    ? " If a private CA signed its certificate, give that CA with --ca-file."
    : ""
  const what = mayHaveArrived
    ? `No answer came from ${origin}`
    : `Nothing was sent, since no connection to ${origin} could be made`
  return new NoAnswer({ message: `${what}: ${messageOf(root).trim()}.${hint}`, mayHaveArrived })
}
