import { type ApiResponse, REDACTED } from "@countersign/core"

/** A shorter secret, such as `admin`, cannot be told from data, so only errors are searched for it. */
const TELLING_LENGTH = 10
const SHORTEST = 4

/** Matches the secret as it is, percent-encoded, or escaped for JSON or HTML. */
function patternOf(secret: string): RegExp {
  const spellings = (char: string) => {
    const code = char.codePointAt(0) ?? 0
    const bytes = [...Buffer.from(char)].map((byte) => byte.toString(16).padStart(2, "0"))
    const [raw, escaped] = [
      bytes.map((byte) => `\\x${byte}`).join(""),
      bytes.map((byte) => `%(?:25)?${byte}`).join(""),
    ]
    return `(?:\\\\?${raw}|${code > 127 ? `${char}|` : ""}${escaped}|\\\\u${code.toString(16).padStart(4, "0")}|&#${code};|&#x${code.toString(16)};)`
  }
  return new RegExp(secret.replace(/[^a-z\d]/giu, spellings), "gi")
}

/** The part that no escaping changes, which is quick to look for. */
const stemOf = (secret: string): string =>
  secret.split(/[^a-z\d]+/i).reduce((a, b) => (b.length > a.length ? b : a))

export function scrubText(text: string, secrets: ReadonlyArray<string>): string {
  return secrets.reduce(
    (rest, secret) =>
      secret.length >= SHORTEST && rest.includes(stemOf(secret))
        ? rest.replace(patternOf(secret), REDACTED)
        : rest,
    text,
  )
}

/** Both encodings map each unit to itself, so the rest is unchanged whatever it holds. */
function scrubAs(encoding: "latin1" | "utf16le", bytes: Buffer, secrets: ReadonlyArray<string>): Buffer {
  const text = bytes.toString(encoding)
  const clean = scrubText(text, secrets)
  return clean === text ? bytes : Buffer.from(clean, encoding)
}

const swapped = (bytes: Buffer): Buffer => Buffer.from(bytes.subarray(0, bytes.length & ~1)).swap16()

/** Gives the same buffer when it holds no secret. UTF-16 is searched in both byte orders, whatever the label says. */
function scrubBytes(bytes: Buffer, secrets: ReadonlyArray<string>): Buffer {
  const stems = secrets.map(stemOf)
  const narrow = stems.some((stem) => bytes.includes(stem)) ? scrubAs("latin1", bytes, secrets) : bytes
  if (!narrow.includes(0) || !stems.some((stem) => narrow.includes(stem.split("").join("\0")))) return narrow
  const little = scrubAs("utf16le", narrow, secrets)
  const turned = swapped(little)
  const big = scrubAs("utf16le", turned, secrets)
  return big === turned ? little : swapped(big)
}

/** Takes the secrets out of an answer that repeats them, as error pages and `Link` headers do. */
export function scrub(response: ApiResponse, all: ReadonlyArray<string>): ApiResponse {
  const secrets = response.status >= 300 ? all : all.filter((secret) => secret.length >= TELLING_LENGTH)
  if (secrets.length === 0) return response
  const bytes = Buffer.from(response.body.buffer, response.body.byteOffset, response.body.length)
  const body = scrubBytes(bytes, secrets)
  const head = Object.values(response.headers).join("\n")
  if (body === bytes && !secrets.some((secret) => head.includes(stemOf(secret)))) return response
  const headers = Object.entries(response.headers).map(([name, value = ""]) => [
    name,
    scrubText(value, secrets),
  ])
  return { ...response, headers: Object.fromEntries(headers), body, scrubbed: body !== bytes }
}
