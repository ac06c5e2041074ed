import { type ApiResponse, REDACTED } from "@countersign/core"

/** Long or mixed enough to be nothing else, wherever it stands. */
const TELLING = /^.{20}|^(?=.*\d)(?=.*[a-z]).{10}/is
/** Such as `admin`, `production` or `2024`, which data holds too. */
const WORD = /^([A-Za-z][a-z]*|[A-Z]+|\d+)$/

/** Not within a longer name, though an escape may stand before it. Nor as a key or a number of JSON, which must still parse. */
const ALONE = [
  String.raw`(?:(?<![a-z\d][._'-]?)|(?<=\\[nrt]|%[\da-f]{2}|\\u[\da-f]{4}))(?<!":\s?(?=(?:[\d.]+|true|false|null)\s*[,}]))`,
  String.raw`(?![._'-]?[a-z\d]|"\s?:)`,
] as const
/** What announces a credential, such as `Bearer `, `"password":"` or `?api_key=`. */
const ANNOUNCED = String.raw`(?<=(?:bearer|basic|token|secret|pass(?:word|wd)?|pwd|credentials?|auth(?:orization)?|cookie|(?:api|[_ ?&-])key)(?:[\s"'\\:=>[]{1,6}|%20|%3d))`

/** Matches the secret as it is, percent-encoded, or escaped for JSON or HTML. */
function spellingsOf(secret: string): string {
  const spellings = (char: string) => {
    const code = char.codePointAt(0) ?? 0
    const bytes = [...Buffer.from(char)].map((byte) => byte.toString(16).padStart(2, "0"))
    const [raw, escaped] = [
      bytes.map((byte) => `\\x${byte}`).join(""),
      bytes.map((byte) => `%(?:25)?${byte}`).join(""),
    ]
    return `(?:\\\\?${raw}|${code > 127 ? `${char}|` : ""}${escaped}|\\\\u${code.toString(16).padStart(4, "0")}|&#${code};|&#x${code.toString(16)};)`
  }
  return secret.replace(/[^a-z\d]/giu, spellings)
}

/** A plain word counts only where it is announced, or in an answer that refuses the credential. */
function patternOf(secret: string, isRefusal: boolean): RegExp {
  if (TELLING.test(secret)) return new RegExp(spellingsOf(secret), "gi")
  const lead = WORD.test(secret) && !isRefusal ? ANNOUNCED : ""
  return new RegExp(lead + ALONE.join(spellingsOf(secret)), "gi")
}

/** A text to take out. */
export interface Sought {
  readonly secret: string
  /** The part that no escaping changes, which is quick to look for. */
  readonly stem: string
}

export const sought = (secret: string): Sought => ({
  secret,
  stem: secret.match(/[a-z\d]+/gi)?.reduce((a, b) => (b.length > a.length ? b : a)) ?? "",
})

/** Whether it may be in the text: each other character is there as it is, or as an escape. This builds no pattern. */
const mayBeIn = (text: string, { secret, stem }: Sought): boolean =>
  secret !== "" && text.includes(stem) && (text.includes(secret) || /[%\\&\x80-\xff]/.test(text))

interface Wanted {
  readonly secrets: ReadonlyArray<Sought>
  readonly isRefusal?: boolean
}

export function scrubText(text: string, { secrets, isRefusal = false }: Wanted): string {
  return secrets.reduce((rest, one) => {
    if (!mayBeIn(rest, one)) return rest
    const { secret, stem } = one
    // Only the escapes may be in either case.
    return rest.replace(patternOf(secret, isRefusal), (found) => (found.includes(stem) ? REDACTED : found))
  }, text)
}

/** Both encodings map each unit to itself, so the rest is unchanged whatever it holds. */
function scrubAs(encoding: "latin1" | "utf16le", bytes: Buffer, wanted: Wanted): Buffer {
  const text = bytes.toString(encoding)
  const clean = scrubText(text, wanted)
  return clean === text ? bytes : Buffer.from(clean, encoding)
}

const swapped = (bytes: Buffer): Buffer => Buffer.from(bytes.subarray(0, bytes.length & ~1)).swap16()

/** Gives the same buffer when it holds no secret. UTF-16 is searched in both byte orders, whatever the label says. */
function scrubBytes(bytes: Buffer, wanted: Wanted): Buffer {
  const stems = wanted.secrets.map(({ stem }) => stem)
  const narrow = stems.some((stem) => bytes.includes(stem)) ? scrubAs("latin1", bytes, wanted) : bytes
  if (!narrow.includes(0) || !stems.some((stem) => narrow.includes(stem.split("").join("\0")))) return narrow
  const little = scrubAs("utf16le", narrow, wanted)
  const turned = swapped(little)
  const big = scrubAs("utf16le", turned, wanted)
  return big === turned ? little : swapped(big)
}

/** Takes the secrets out of an answer that repeats them, as error pages and `Link` headers do. */
export function scrub(response: ApiResponse, secrets: ReadonlyArray<Sought>): ApiResponse {
  if (secrets.length === 0) return response
  const wanted = { secrets, isRefusal: response.status === 401 || response.status === 403 }
  const bytes = Buffer.from(response.body.buffer, response.body.byteOffset, response.body.length)
  const body = scrubBytes(bytes, wanted)
  const holdsStem = (value = "") => secrets.some(({ stem }) => value.includes(stem))
  if (body === bytes && !Object.values(response.headers).some(holdsStem)) return response
  const headers = Object.entries(response.headers).map(([name, value = ""]) => [
    name,
    scrubText(value, wanted),
  ])
  return { ...response, headers: Object.fromEntries(headers), body, scrubbed: body !== bytes }
}
