// The mask that holds by default, and what a result says of it.
import { fieldName } from "../arguments.ts"
import type { Json } from "../json.ts"
import { type Body, REDACTED, type Reply, valueOf } from "../result/Reply.ts"
import { atOnce, type Steps } from "../turns.ts"
import { type Location, locationOf, type Place } from "../walk.ts"
import { type Hints, secretsIn, withoutQuotedSecrets } from "./find.ts"
import { mayHoldPrivateKey, secrecyOf, withoutPrivateKeys, withoutUrlPasswords } from "./signs.ts"
import { placesOfMasks } from "./writeBack.ts"

/** Finds what a rule's JSONPath matches. */
export type Locator = (value: Json) => ReadonlyArray<Location>

/** How one step treats the secrets in what it is answered. */
export interface Secrecy {
  /** `all` once a person has agreed, and else what the rules reveal. */
  readonly revealed: "all" | ReadonlyArray<Locator>
  /** The fields that were masked in this call so far. */
  readonly masked: Set<string>
}

const MOST_TOLD = 12
const SECRETS_IN_A_STEP = 512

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
  rules: ReadonlyArray<Locator>,
  hints?: Hints,
): Steps<Json> {
  const secrets = yield* secretsIn(root, hints)
  if (secrets.length === 0) return root
  const revealed = new Set(rules.flatMap((locate) => locate(root)).map((steps) => JSON.stringify(steps)))
  if (revealed.has("[]")) return root
  const isRevealed = (steps: Location) =>
    steps.some((_, at) => revealed.has(JSON.stringify(steps.slice(0, at + 1))))
  let noted: Place | undefined
  for (const [index, secret] of secrets.entries()) {
    if ((index + 1) % SECRETS_IN_A_STEP === 0) yield
    if (revealed.size > 0 && isRevealed(locationOf(secret))) continue
    if (secrecy.masked.size <= MOST_TOLD && !isSameField(secret, noted))
      note(secrecy, secret.outer ? fieldName(locationOf(secret)) : "the answer")
    noted = secret
    if (!secret.outer) return secret.shown
    Object.defineProperty(secret.outer.value, secret.step, { value: secret.shown })
  }
  return root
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

function* maskedText(whole: string, mediaType: string, secrecy: Secrecy): Steps<string> {
  const text = (yield* mayHoldPrivateKey(whole)) ? withoutPrivateKeys(whole) : whole
  if (text !== whole) note(secrecy, "a private key")
  const fields = fieldsIn(text, mediaType)
  if (!fields) return text
  // JSON that is cut off cannot be walked, and the names in a Secret's data may be any.
  if (fields === FIELD_IN_JSON && /"kind"\s*:\s*"Secret(List)?"/.test(text)) {
    note(secrecy, "the answer")
    return REDACTED
  }
  let [shown, from, count] = ["", 0, 0]
  for (const { 1: lead = "", 2: name = "", 3: value = "", index } of text.matchAll(fields)) {
    if (++count % SECRETS_IN_A_STEP === 0) yield
    if (!secrecyOf(name, value)) continue
    note(secrecy, name)
    shown += text.slice(from, index + lead.length) + REDACTED
    from = index + lead.length + value.length
  }
  return shown + text.slice(from)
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
  if (body.kind !== "text" || revealed.some((locate) => locate(body.text).length > 0)) return body
  const byNames = yield* maskedText(body.text, body.mediaType ?? "", secrecy)
  const text = yield* withoutQuotedSecrets(withoutUrlPasswords(byNames), hints)
  if (text !== byNames) note(secrecy, "a part of the text")
  return { ...body, text }
}

const HOW_TO_SEE = {
  read: "These are secrets. If the user needs them, call again with reveal: true, which asks the user.",
  other:
    "These are secrets. If the user needs them, do not repeat this call: run the operation that reads them with reveal: true, which asks the user.",
}

/** Says what was masked. A `select` may have computed with a mask, so one answer of the API always says so. */
export function tellingOfMasks(reply: Reply, masked: ReadonlySet<string>, canRepeat: boolean): Reply {
  if (masked.size === 0 || reply.confirmation) return reply
  const isOneRead = canRepeat && reply.status !== undefined
  if (!isOneRead && atOnce(placesOfMasks(valueOf(reply), 1)).length === 0) return reply
  const fields = [...masked].map((field, index) => (index < MOST_TOLD ? field : "and more"))
  const told = { fields, how_to_see: HOW_TO_SEE[canRepeat ? "read" : "other"] }
  return { ...reply, facts: { ...reply.facts, masked: told } }
}
