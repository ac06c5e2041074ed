// What makes a text a secret: the name of its field, and how it looks.
import { keptByName } from "../memo.ts"
import { REDACTED } from "../result/Reply.ts"
import { findInSteps, replaceInSteps, SEARCH_STEP } from "../searchInSteps.ts"
import type { Steps } from "../turns.ts"

/** `plain` is a secret whatever it holds. The others are one only if the value looks like it. */
type Sign = "plain" | "ifRandom" | "ifNoIdentifier" | "ifCredential" | "none"

const PLAIN = new RegExp(
  `^secret$|(^|_)(${[
    "pass(word|wd|_?phrase)(_hash|_digest)?",
    "(client|app|api|webhook|shared|signing|consumer|jwt|oauth|totp|otp)_?secret",
    "(api|private|secret|secret_access)_?key",
    "(access|refresh|auth|api|bearer|session|private|secret|id)_?token",
  ].join("|")})$`,
)
/** A name such as `existingSecret` may as well hold the name of a secret. */
const IF_RANDOM =
  /_secret$|(^|_)((runners?|registration|root|admin|bot|deploy|agent|oauth)_token|(master|admin|signing|encryption)_key)$/
const VARIABLE = /^[A-Z\d_]+_TOKEN$/
const CURSOR =
  /(^|_)(next|prev|previous|page|paging|pagination|cursors?|continue|continuation|marker|sync)(_|$)/
const IDENTIFIER = /^(?!.*secret)(.*_)?(id|uid|uuid|arn)$/

const inSnakeCase = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[^a-z\d]+/gi, "_")
    .toLowerCase()

export const namesCursor = (name: string): boolean => CURSOR.test(inSnakeCase(name))

export const namesIdentifier = (name: string): boolean => IDENTIFIER.test(inSnakeCase(name))

const MAY_BE_SECRET = /pass|secret|key|token|authorization/i
const LONGEST_NAME = 200

function signOf(name: string): Sign {
  if (name.length > LONGEST_NAME || !MAY_BE_SECRET.test(name)) return "none"
  const words = inSnakeCase(name)
  if (PLAIN.test(words)) return "plain"
  if (words === "key" || words === "token") return "ifNoIdentifier"
  if (words.includes("authorization")) return "ifCredential"
  return (IF_RANDOM.test(words) || VARIABLE.test(name)) && !CURSOR.test(words) ? "ifRandom" : "none"
}

const keptSignOf = keptByName(signOf)

const WORD = /[A-Z][a-z]{2,}|[a-z]{3,}|(?<![A-Za-z\d])[A-Z]{2,}(?![A-Za-z\d])/g

/** Whether it is long, and made by a machine rather than of words. */
export function looksRandom(text: string): boolean {
  if (text.length < 24 || text.length > 16_000 || !/^[\w+/=.~|-]+$/.test(text)) return false
  if (/^[\da-f]+$/i.test(text)) return text.length >= 32
  const characters = text.replace(/[^a-z\d]/gi, "")
  if (!/[a-z]/i.test(characters)) return false
  if (/(\d+[a-z]+){4}/i.test(characters.slice(-200)) && /[a-z\d]{20}/i.test(text)) return true
  const words = text.match(WORD)?.filter((word) => /[aeiouy]/i.test(word) && !/[^aeiouy]{6}/i.test(word))
  // A code such as `INV-2024-…` has short parts and one case. Base64 may be split as finely, but mixes its cases.
  const isJumbled = /[a-z\d]{12}/i.test(text) || (characters.match(/[a-z]\d*[A-Z]/g)?.length ?? 0) >= 3
  return isJumbled && (words?.join("").length ?? 0) < characters.length * 0.75
}

/** A UUID, a ULID, a file's name, or a path or a label that begins with a word, such as `uploads/…` or `Linux-node-…`. */
const LIKE_AN_IDENTIFIER =
  /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$|^0[\dA-HJKMNP-TV-Z]{25}$|\.[a-z\d]{2,4}$|^(?!gl[a-z]+-|xox)[A-Za-z][a-z]{3,}[/-]/

/** How the usual RSA and EC public keys begin in base64. */
const PUBLIC_KEY = /^(MII[BC]IjAN|MIGfMA0|MFkwEw)/

/** These tell nothing, or are the API's own mask. */
export const isBlank = (text: string): boolean => text === REDACTED || /^(\**|true|false)$/.test(text)

/** `guessed` is for a random value under `key` or `token`, which its place may yet show to be a cursor. */
export function secrecyOf(name: string, text: string): "secret" | "guessed" | undefined {
  switch (keptSignOf(name)) {
    case "none":
      return undefined
    case "plain":
      return isBlank(text) ? undefined : "secret"
    case "ifRandom":
      return looksRandom(text) ? "secret" : undefined
    case "ifCredential":
      return /^(bearer|basic|token) \S+$/i.test(text) && !text.endsWith(REDACTED) ? "secret" : undefined
    case "ifNoIdentifier":
      return looksRandom(text) && !LIKE_AN_IDENTIFIER.test(text) && !PUBLIC_KEY.test(text)
        ? "guessed"
        : undefined
  }
}

/** Matches an ASCII text as it is, and wherever it falls in base64. */
export function alsoInBase64(text: string): RegExp {
  const encoded = [0, 1, 2].map((offset) => {
    const whole = Buffer.from(" ".repeat(offset) + text).toString("base64")
    return whole.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + text.length) * 4) / 3))
  })
  return new RegExp([text, ...encoded].map((form) => form.replace(/[[\]+]/g, "\\$&")).join("|"))
}

const SHORTEST_KEY = 80
const SIGN_OF_KEY = alsoInBase64("PRIVATE KEY")
const SIGN_IN_A_NAME = new RegExp(`${MAY_BE_SECRET.source}|"kty|last-applied`, "i")
const SIGN_IN_A_URL = /:[^\s"@:/]{1,500}@/
/** Quoted JSON, or a letter that is hidden from the other signs. */
const SIGN_IN_AN_ESCAPE = /\\":|\\u00[2-7]/

/** False for a text, JSON included, in which only a document's word could make anything a secret. A long one is not looked at. */
export const mayHoldSecrets = (text: string): boolean =>
  text.length > SEARCH_STEP ||
  SIGN_IN_A_NAME.test(text) ||
  SIGN_OF_KEY.test(text) ||
  (text.includes("@") && SIGN_IN_A_URL.test(text)) ||
  (text.includes("\\") && SIGN_IN_AN_ESCAPE.test(text))

/** The end may have been cut off. */
const PRIVATE_KEY =
  /-----BEGIN ([A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?)-----(?:[\w\s+/=:,.\\()]|-(?!-)){40,20000}(?:-----END \1-----)?/g
const SIGNS_OF_KEYS = new RegExp(SIGN_OF_KEY, "g")
const NOT_BASE64 = /[^\w\r\n+/=]/g

/** Base64 that holds a private key is masked whole. */
export function* withoutPrivateKeys(text: string): Steps<string> {
  if (text.length < SHORTEST_KEY || !(yield* findInSteps(text, SIGNS_OF_KEYS))) return text
  if (yield* findInSteps(text, NOT_BASE64)) return yield* replaceInSteps(text, PRIVATE_KEY, () => REDACTED)
  return (yield* findInSteps(Buffer.from(text, "base64").toString("latin1"), PRIVATE_KEY)) ? REDACTED : text
}

/** A port that a query or a list follows is no password. */
const PASSWORD_IN_URL = /(:\/\/[^\s:/?#"<>[]{0,200}:)(?!\d+[?#,;)'])([^\s/"<>]{1,500})(?=@)/g
/** Such as `$PASSWORD`, `$(PASSWORD)` or `{{password}}`. */
const PLACEHOLDER = /^(\$[A-Z_]+|\$\(\w+\)|\$?\{+[\w.]+\}+|%s)$/

export function* withoutUrlPasswords(text: string): Steps<string> {
  if (!text.includes("@")) return text
  return yield* replaceInSteps(text, PASSWORD_IN_URL, ([, lead, password = ""]) =>
    isBlank(password) || PLACEHOLDER.test(password) ? undefined : lead + REDACTED,
  )
}

/** False for a text that neither of those two would change. A long one is not looked at. */
export const mayHoldSecretPart = (text: string): boolean =>
  text.length > SEARCH_STEP ||
  (text.length >= SHORTEST_KEY && SIGN_OF_KEY.test(text)) ||
  (text.includes("@") && text.includes("://"))
