import { type ApiResponse, REDACTED, refusesCredential, type Steps } from "@countersign/core"
import { bufferOf, concatInSteps } from "../model/bytes.ts"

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

/** Whether it may be in the text as it is, with escapes, or as the bytes of its UTF-8. This builds no pattern. */
const mayBeIn = (text: string, { secret, stem }: Sought): boolean =>
  secret !== "" &&
  text.includes(stem) &&
  ([secret, "%", "\\", "&"].some((sign) => text.includes(sign)) || /[^ -~]/.test(secret))

/** The text from `from` on with the secret masked, as far as the last match that begins before `to`, or else `to`. */
function scrubPart(text: string, { stem }: Sought, pattern: RegExp, from: number, to: number) {
  let [clean, end] = ["", from]
  pattern.lastIndex = from
  for (let found = pattern.exec(text); found && found.index < to; found = pattern.exec(text)) {
    // Only the escapes may be in either case.
    clean += text.slice(end, found.index) + (found[0].includes(stem) ? REDACTED : found[0])
    end = pattern.lastIndex
  }
  return { clean: clean + text.slice(end, to), end: Math.max(end, to) }
}

export const scrubText = (text: string, secrets: ReadonlyArray<Sought>, isRefusal = false): string =>
  secrets.reduce(
    (rest, one) =>
      mayBeIn(rest, one)
        ? scrubPart(rest, one, patternOf(one.secret, isRefusal), 0, rest.length).clean
        : rest,
    text,
  )

/** The characters that are searched in one step. */
const WINDOW = 128 * 1024
/** More than the longest spelling of one character, and than all that a pattern looks at around its match. */
const MARGIN = 64

/** Both encodings map each unit to itself, so the rest is unchanged whatever it holds. */
function* scrubAs(
  encoding: "latin1" | "utf16le",
  bytes: Buffer,
  one: Sought,
  isRefusal: boolean,
): Steps<Buffer> {
  const unit = encoding === "latin1" ? 1 : 2
  const [length, reach] = [Math.floor(bytes.length / unit), MARGIN * (one.secret.length + 1)]
  const parts: Array<Buffer> = []
  let [kept, pattern]: [number, RegExp?] = [0]
  for (let from = 0; from < length; from = Math.max(from + WINDOW, kept)) {
    if (from > 0) yield
    const [start, to] = [Math.max(0, from - MARGIN), Math.min(from + WINDOW, length)]
    const text = bytes.toString(encoding, start * unit, (to + reach) * unit)
    if (!mayBeIn(text, one)) continue
    pattern ??= patternOf(one.secret, isRefusal)
    const { clean, end } = scrubPart(text, one, pattern, from - start, to - start)
    if (clean === text.slice(from - start, end)) continue
    parts.push(bytes.subarray(kept * unit, from * unit), Buffer.from(clean, encoding))
    kept = start + end
  }
  return parts.length === 0 ? bytes : yield* concatInSteps([...parts, bytes.subarray(kept * unit)])
}

const swapped = (bytes: Buffer): Buffer => Buffer.from(bytes.subarray(0, bytes.length & ~1)).swap16()

/** Gives the same buffer when it does not hold the secret. UTF-16 is searched in both byte orders, whatever the label says. */
function* scrubBytes(bytes: Buffer, one: Sought, isRefusal: boolean): Steps<Buffer> {
  const narrow = yield* scrubAs("latin1", bytes, one, isRefusal)
  if (!narrow.includes(0) || !narrow.includes(one.stem.split("").join("\0"))) return narrow
  const little = yield* scrubAs("utf16le", narrow, one, isRefusal)
  const turned = swapped(little)
  const big = yield* scrubAs("utf16le", turned, one, isRefusal)
  return big === turned ? little : swapped(big)
}

/** Takes the secrets out of an answer that repeats them, as error pages and `Link` headers do. */
export function* scrub(response: ApiResponse, secrets: ReadonlyArray<Sought>): Steps<ApiResponse> {
  const isRefusal = refusesCredential(response.status)
  const bytes = bufferOf(response.body)
  let body = bytes
  for (const one of secrets) body = yield* scrubBytes(body, one, isRefusal)
  const holdsStem = (value = "") => secrets.some(({ stem }) => value.includes(stem))
  if (body === bytes && !Object.values(response.headers).some(holdsStem)) return response
  const headers = Object.entries(response.headers).map(([name, value = ""]) => [
    name,
    scrubText(value, secrets, isRefusal),
  ])
  return { ...response, headers: Object.fromEntries(headers), body, scrubbed: body !== bytes }
}
