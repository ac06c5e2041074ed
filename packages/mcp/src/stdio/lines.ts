const NEWLINE = 10
const EDGE_BYTES = 300

export interface LineHandlers {
  readonly onLine: (line: string) => void
  /** A line over the limit, of which only the two ends were kept. */
  readonly onOverflow: (head: string, tail: string) => void
}

/** Splits chunks into lines, and never holds more than `maxBytes` of one. */
export function splitLines(maxBytes: number, { onLine, onOverflow }: LineHandlers): (chunk: Buffer) => void {
  let parts: Array<Buffer> = []
  let size = 0
  let head: string | undefined

  function add(part: Buffer): void {
    parts.push(part)
    size += part.length
    if (size <= maxBytes) return
    head ??= Buffer.concat(parts, EDGE_BYTES).toString()
    parts = [Buffer.concat(parts.slice(-2)).subarray(-EDGE_BYTES)]
  }

  function finish(): void {
    const [text, overflowed] = [Buffer.concat(parts).toString(), head]
    parts = []
    size = 0
    head = undefined
    if (overflowed === undefined) onLine(text)
    else onOverflow(overflowed, text)
  }

  return (chunk) => {
    let start = 0
    for (let end: number; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      if (size === 0 && end - start <= maxBytes) {
        onLine(chunk.toString("utf8", start, end))
      } else {
        add(chunk.subarray(start, end))
        finish()
      }
    }
    if (start < chunk.length) add(chunk.subarray(start))
  }
}
