// Finds the secrets in a JSON value, in one walk that can pause.
import { isList, isObject, type Json, type JsonObject } from "../json.ts"
import { keysOf } from "../parseInSteps.ts"
import { REDACTED } from "../result/Reply.ts"
import { atOnce, type Steps } from "../turns.ts"
import { isBlank, namesCursor, namesIdentifier, secrecyOf, withoutPrivateKeys } from "./signs.ts"

export type Location = ReadonlyArray<string | number>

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
}

/** A value, and the way back to the root. */
export interface Place {
  readonly value: Json
  readonly step: string | number
  readonly outer?: Place | undefined
  readonly declared?: Declared | undefined
}

export interface Secret extends Place {
  /** What is shown in its place. */
  readonly shown: string
}

export function locationOf(place: Place): Location {
  const steps: Array<string | number> = []
  for (let at = place; at.outer; at = at.outer) steps.push(at.step)
  return steps.reverse()
}

const VALUES_IN_A_STEP = 4096
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
/** The private members of a JSON Web Key (RFC 7518). */
const PRIVATE_IN_JWK = /^(d|p|q|dp|dq|qi|k)$/

const kindOf = (place: Place | undefined) => (isObject(place?.value) ? place.value.kind : undefined)

/** The items of a list do not repeat their kind. */
const isKubernetesSecret = (place: Place | undefined): boolean =>
  kindOf(place) === "Secret" || (place?.outer?.step === "items" && kindOf(place.outer.outer) === "SecretList")

/** `kubectl apply` keeps a copy of the whole object as text. */
function copyHoldsSecrets(text: string): boolean {
  try {
    return atOnce(secretsIn(JSON.parse(text))).length > 0
  } catch {
    return false
  }
}

function isSecretText(holder: Place, name: string, text: string, { isPublic }: Hints): boolean {
  const [record, { step, outer }] = [holder.value as JsonObject, holder]
  if ((step === "data" || step === "stringData") && isKubernetesSecret(outer)) return text !== ""
  if (name === LAST_APPLIED) return isKubernetesSecret(outer?.outer) || copyHoldsSecrets(text)
  if (name.length <= 2 && record.kty !== undefined) return PRIVATE_IN_JWK.test(name)
  // As an environment variable is listed.
  const label = name === "value" ? (record.name ?? record.key) : name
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

export function* secretsIn(root: Json, hints: Hints = {}): Steps<Array<Secret>> {
  const found: Array<Secret> = []
  const pending: Array<Place> = []

  function visit(outer: Place | undefined, step: string | number, value: Json): void {
    const declared = outer ? outer.declared?.within(step) : hints.declared
    if (declared?.isSecret && isDeclarable(step, value)) found.push({ value, step, outer, shown: REDACTED })
    else if (typeof value === "string") {
      const isSecret = outer && typeof step === "string" && isSecretText(outer, step, value, hints)
      const shown = isSecret ? REDACTED : withoutPrivateKeys(value)
      if (shown !== value) found.push({ value, step, outer, shown })
    } else if (typeof value === "object" && value !== null) pending.push({ value, step, outer, declared })
  }

  visit(undefined, "", root)
  let visited = 0
  for (let place = pending.pop(); place; place = pending.pop()) {
    const members = place.value as Readonly<Record<string | number, Json | undefined>>
    const names = isList(place.value) ? undefined : keysOf(members)
    const count = (names ?? (place.value as ReadonlyArray<Json>)).length
    for (let index = 0; index < count; index++) {
      const step = names?.[index] ?? index
      visit(place, step, members[step] ?? null)
      if (++visited % VALUES_IN_A_STEP === 0) yield
    }
  }
  return found
}
