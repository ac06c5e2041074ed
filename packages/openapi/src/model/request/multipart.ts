import { createHash } from "node:crypto"
import { mapInSteps, type Steps } from "@countersign/core"

export interface Part {
  readonly name: string
  readonly bytes: Uint8Array
  readonly type?: string | undefined
  readonly filename?: string | undefined
}

/** As browsers do it. A backslash goes too, since a final one would escape the closing quote. */
const quoted = (text: string): string => `"${text.replace(/["\\\p{Cc}]/gu, encodeURIComponent)}"`

function headOf({ name, filename, type }: Part): string {
  const disposition = `Content-Disposition: form-data; name=${quoted(name)}${filename === undefined ? "" : `; filename=${quoted(filename)}`}`
  return `${disposition}\r\n${type ? `Content-Type: ${type}\r\n` : ""}\r\n`
}

/** The boundary is a hash of the parts: the same for the same call, and one that no part can hold. */
export function* encodeMultipart(
  parts: ReadonlyArray<Part>,
): Steps<{ readonly boundary: string; readonly bytes: Uint8Array }> {
  const hash = createHash("sha256")
  yield* mapInSteps(parts, (part) => hash.update(headOf(part)).update(part.bytes))
  const boundary = hash.digest("hex").slice(0, 40)
  const pieces = yield* mapInSteps(parts, (part) => [
    Buffer.from(`--${boundary}\r\n${headOf(part)}`),
    part.bytes,
    Buffer.from("\r\n"),
  ])
  return { boundary, bytes: Buffer.concat([...pieces.flat(), Buffer.from(`--${boundary}--\r\n`)]) }
}
