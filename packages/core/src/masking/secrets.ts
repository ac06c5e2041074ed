// The mask that holds by default, and what a result says of it.
import { fieldName } from "../arguments.ts"
import type { Json } from "../json.ts"
import { type Body, REDACTED, type Reply, valueOf } from "../result/Reply.ts"
import { mayFit } from "../result/size.ts"
import { findInSteps, replaceInSteps } from "../searchInSteps.ts"
import { atOnce, type Steps } from "../turns.ts"
import { locationOf, type Place, wayTo } from "../walk.ts"
import {
  type Hints,
  type Secret,
  SECRETS_IN_A_STEP,
  secretsIn,
  withoutSecretParts,
  withShown,
} from "./find.ts"
import { secrecyOf, withoutPrivateKeys } from "./signs.ts"
import { placesOfMasks } from "./writeBack.ts"

/** Whether a rule reveals the secret to which these places lead, from the root or from one of the answer's lines. */
export type Reveal = (way: ReadonlyArray<Place>, from?: "line") => boolean

/** How one step treats the secrets in what it is answered. */
export interface Secrecy {
  /** `all` once a person has agreed, and else what the rules reveal. */
  readonly revealed: "all" | ReadonlyArray<Reveal>
  /** The fields that were masked in this call so far. */
  readonly masked: Set<string>
}

const MOST_TOLD = 12

function note({ masked }: Secrecy, field: string): void {
  if (masked.size <= MOST_TOLD)
    masked.add(
      field
        .replace(/\[\d+\]/g, "[]")
        .slice(0, 200)
        .toWellFormed(),
    )
}

/** The items of a long list repeat their fields, and naming each again would cost more than masking it. */
function isSameField(one: Place | undefined, other: Place | undefined): boolean {
  for (; one && other && one !== other; [one, other] = [one.outer, other.outer])
    if (one.step !== other.step && (typeof one.step === "string" || typeof other.step === "string"))
      return false
  return one === other
}

function* maskedValue(
  root: Json,
  secrecy: Secrecy,
  rules: ReadonlyArray<Reveal>,
  hints?: Hints,
): Steps<Json> {
  const hidden: Array<Secret> = []
  for (const [index, secret] of (yield* secretsIn(root, hints)).entries()) {
    if ((index + 1) % SECRETS_IN_A_STEP === 0) yield
    if (rules.some((reveals) => reveals(wayTo(secret)))) continue
    if (secrecy.masked.size <= MOST_TOLD && !isSameField(secret, hidden.at(-1)))
      note(secrecy, secret.outer ? fieldName(locationOf(secret)) : "the answer")
    hidden.push(secret)
  }
  return yield* withShown(root, hidden)
}

/** Each gives what stands before a value, the field's name, and the value, whose end may have been cut off. */
const FIELD_IN_JSON = /("([\w.-]{3,60})"\s{0,9}:\s{0,9}")((?:[^"\\]|\\.){1,16000})/g
const FIELD_IN_XML = /(<(?:\w{1,30}:)?([\w.-]{3,60})(?:\s[^<>]{0,200})?(?<!\/)>)([^<\s][^<]*)/g
const FIELD_IN_FORM = /((?:^|&)([\w.-]{3,60})=)([^&]+)/g

function fieldsIn(text: string, mediaType: string): RegExp | undefined {
  if (/^\s*(\{|\[\s*\{|(data|event|id):)/.test(text.slice(0, 100))) return FIELD_IN_JSON
  if (/[/+]xml$/.test(mediaType)) return FIELD_IN_XML
  return mediaType.endsWith("x-www-form-urlencoded") ? FIELD_IN_FORM : undefined
}

const KUBERNETES_SECRET = /"kind"\s*:\s*"Secret(List)?"/g

function* maskedText(whole: string, mediaType: string, secrecy: Secrecy): Steps<string> {
  const text = yield* withoutPrivateKeys(whole)
  if (text !== whole) note(secrecy, "a private key")
  const fields = fieldsIn(text, mediaType)
  if (!fields) return text
  // JSON that is cut off cannot be walked, and the names in a Secret's data may be any.
  if (fields === FIELD_IN_JSON && (yield* findInSteps(text, KUBERNETES_SECRET))) {
    note(secrecy, "the answer")
    return REDACTED
  }
  return yield* replaceInSteps(text, fields, ([, lead, name = "", value = ""]) => {
    if (!secrecyOf(name, value)) return undefined
    note(secrecy, name)
    return lead + REDACTED
  })
}

/** Masks what is secret and not revealed. A JSON value is changed in place. */
export function* withoutSecrets(body: Body, secrecy: Secrecy, hints?: Hints): Steps<Body> {
  const { revealed } = secrecy
  if (revealed === "all") return body
  if (body.kind === "json") {
    const value = yield* maskedValue(body.value, secrecy, revealed, hints)
    return value === body.value ? body : { ...body, value }
  }
  // Of all paths, only `$` matches a text.
  if (body.kind !== "text" || revealed.some((reveals) => reveals([{ value: body.text, step: "" }])))
    return body
  const byNames = yield* maskedText(body.text, body.mediaType ?? "", secrecy)
  const text = yield* withoutSecretParts(byNames, hints)
  if (text !== byNames) note(secrecy, "a part of the text")
  return { ...body, text }
}

/** A longer result is taken to hold a mask. */
const MOST_SEARCHED = 200_000

const HOW_TO_SEE = {
  read: "These are secrets. If the user needs them, call again with reveal: true, which asks the user.",
  other:
    "These are secrets. If the user needs them, do not repeat this call: run the operation that reads them with reveal: true, which asks the user.",
}

/** Says what was masked. A `select` may have computed with a mask, so one answer of the API always says so. */
export function tellingOfMasks(reply: Reply, masked: ReadonlySet<string>, canRepeat: boolean): Reply {
  if (masked.size === 0 || reply.confirmation) return reply
  const isOneRead = canRepeat && reply.status !== undefined
  const value = valueOf(reply)
  if (!isOneRead && mayFit(value, MOST_SEARCHED) && atOnce(placesOfMasks(value, 1)).length === 0) return reply
  const fields = [...masked].map((field, index) => (index < MOST_TOLD ? field : "and more"))
  const told = { fields, how_to_see: HOW_TO_SEE[canRepeat ? "read" : "other"] }
  return { ...reply, facts: { ...reply.facts, masked: told } }
}
