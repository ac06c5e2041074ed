// Finds the secrets in a JSON value, in one walk that can pause.
import { isObject, type Json, type JsonObject } from "../json.ts"
import { JsonTooLarge, parseInSteps } from "../parseInSteps.ts"
import { REDACTED } from "../result/Reply.ts"
import { eachMatch, findInSteps } from "../searchInSteps.ts"
import type { Steps } from "../turns.ts"
import { type Location, locationOf, type Place, walk } from "../walk.ts"
import { mayHoldQuote, type QuoteMask, withQuotesMasked } from "./quotes.ts"
import {
  isBlank,
  mayHoldSecretPart,
  namesCursor,
  namesIdentifier,
  secrecyOf,
  withoutPrivateKeys,
  withoutUrlPasswords,
} from "./signs.ts"

/** What a document says of one place in an answer. */
export interface Declared {
  readonly isSecret: boolean
  within(step: string | number): Declared | undefined
}

/** What a tool knows of its answer. */
export interface Hints {
  readonly declared?: Declared | undefined
  /** Whether a random value under `key` or `token` here is no secret, as the way to the next page is not. */
  readonly isPublic?: ((location: Location) => boolean) | undefined
  /** What is known of the JSON that the answer's texts quote. */
  readonly quoted?: Hints | undefined
  /** Set for what an error quotes. The request may have changed the `kind` or the `name` that marks a secret there. */
  readonly isEcho?: boolean | undefined
}

export interface Secret extends Place {
  /** What is shown in its place. */
  readonly shown: string
}

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
/** The private members of a JSON Web Key (RFC 7518). */
const PRIVATE_IN_JWK = /^(d|p|q|dp|dq|qi|k)$/

const kindOf = (place: Place | undefined) => (isObject(place?.value) ? place.value.kind : undefined)

/** The items of a list do not repeat their kind. */
const isKubernetesSecret = (place: Place | undefined): boolean =>
  kindOf(place) === "Secret" || (place?.outer?.step === "items" && kindOf(place.outer.outer) === "SecretList")

/** `kubectl apply` keeps a copy of the whole object as text. */
function* copyHoldsSecrets(text: string): Steps<boolean> {
  try {
    return (yield* secretsIn(yield* parseInSteps(text, JSON.parse))).length > 0
  } catch (error) {
    return error instanceof JsonTooLarge
  }
}

function isSecretText(holder: Place, name: string, text: string, { isPublic, isEcho }: Hints): boolean {
  const [record, { step, outer }] = [holder.value as JsonObject, holder]
  const isValue = name === "value" || name === "Value"
  if ((step === "data" || step === "stringData") && (isEcho || isKubernetesSecret(outer))) return text !== ""
  if (isEcho && (isValue || name === LAST_APPLIED)) return text !== ""
  if (name === LAST_APPLIED) return isKubernetesSecret(outer?.outer)
  if (name.length <= 2 && record.kty !== undefined) return PRIVATE_IN_JWK.test(name)
  // As an environment variable is listed.
  const label = isValue ? (record.name ?? record.key ?? record.Name) : name
  const secrecy = typeof label === "string" ? secrecyOf(label, text) : undefined
  if (secrecy === undefined) return false
  // Such as `errors: {password: "is too short"}`.
  if (secrecy === "secret") return !(/errors?$/i.test(String(step)) && text.includes(" "))
  return record.id !== text && !namesCursor(String(step)) && !isPublic?.([...locationOf(holder), name])
}

/** Some documents mark all that is personal, and with it what is needed to go on. */
const isDeclarable = (step: string | number, value: Json): boolean =>
  value !== null &&
  typeof value !== "boolean" &&
  !(typeof value === "string" && isBlank(value)) &&
  !(typeof step === "string" && (namesCursor(step) || namesIdentifier(step)))

/** Stands for a value that is not known, and so may be a random one. */
const RANDOM = "0123456789abcdef".repeat(2)
const TEXT_MEMBER = /"([^"]{1,200})"\s{0,9}:\s{0,9}"(?=([^"]{0,16000}))/g
const HOLDER_OF_SECRETS = /"kind"\s{0,9}:\s{0,9}"Secret(List)?"|"kty"|"(data|stringData)":\{"[^"]{1,253}":"/g

/** For JSON that cannot be parsed, where a name and its value may be far apart. */
function* showsSignOfSecret(quote: string): Steps<boolean> {
  if (yield* findInSteps(quote, HOLDER_OF_SECRETS)) return true
  const seen = { secret: false, value: false, secretLabel: false }
  yield* eachMatch(quote, TEXT_MEMBER, ([, name = "", text = ""]) => {
    seen.secret ||= secrecyOf(name, text) !== undefined
    seen.value ||= /^value$/i.test(name)
    seen.secretLabel ||= /^(name|key)$/i.test(name) && secrecyOf(text, RANDOM) !== undefined
  })
  return seen.secret || (seen.value && seen.secretLabel)
}

export const SECRETS_IN_A_STEP = 512

/** Masks these secrets of the value, in place. */
export function* withShown(root: Json, secrets: ReadonlyArray<Secret>): Steps<Json> {
  for (const [index, { outer, step, shown }] of secrets.entries()) {
    if (!outer) return shown
    Object.defineProperty(outer.value, step, { value: shown })
    if ((index + 1) % SECRETS_IN_A_STEP === 0) yield
  }
  return root
}

const quoteMask = (hints: Hints = {}): QuoteMask => ({
  *masked(value) {
    return yield* withShown(value, yield* secretsIn(value, hints))
  },
  *withholds(quote) {
    return hints.isEcho === true || (yield* showsSignOfSecret(quote))
  },
})

/** Masks the passwords in a text's URLs, and the secrets in the JSON that it quotes. */
export function* withoutSecretParts(text: string, { quoted }: Hints = {}): Steps<string> {
  return yield* withQuotesMasked(yield* withoutUrlPasswords(text), quoteMask(quoted))
}

export function* secretsIn(root: Json, hints: Hints = {}): Steps<Array<Secret>> {
  const found: Array<Secret> = []
  const toSearch: Array<Place> = []
  const declaredAt: Array<Declared | undefined> = [hints.declared]
  yield* walk(root, (place, depth) => {
    const { value, step, outer } = place
    const declared = outer ? (declaredAt[depth] = declaredAt[depth - 1]?.within(step)) : hints.declared
    const isText = typeof value === "string"
    const isSecret =
      (declared?.isSecret && isDeclarable(step, value)) ||
      (isText && outer && typeof step === "string" && isSecretText(outer, step, value, hints))
    if (isSecret && value !== REDACTED) found.push({ value, step, outer, shown: REDACTED })
    else if (isText && (step === LAST_APPLIED || mayHoldSecretPart(value) || mayHoldQuote(value)))
      toSearch.push(place)
    return isSecret ? "skip" : undefined
  })
  for (const { value, step, outer } of toSearch) {
    const text = value as string
    const shown =
      step === LAST_APPLIED && (yield* copyHoldsSecrets(text))
        ? REDACTED
        : yield* withoutSecretParts(yield* withoutPrivateKeys(text), hints)
    if (shown !== value) found.push({ value, step, outer, shown })
    yield
  }
  return found
}
