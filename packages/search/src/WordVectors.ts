import { add, normalize } from "./arithmetic.ts"
import lines from "./vectors.json" with { type: "json" }

/** What English words mean in API documents: related terms point the same way. */
export interface WordVectors {
  /** Of length 1, or undefined for an unknown term. */
  direction(term: string): Float32Array | undefined
  /** The meaning of some terms together, of length 1. */
  embed(terms: Iterable<string>, weight: (term: string) => number): Float32Array
}

const dimensions = 192

/** The reverse of `pack` in scripts/train.ts. */
function unpack(packed: string) {
  const bytes = Buffer.from(packed, "base64url")
  const direction = new Float32Array(dimensions)
  bytes.subarray(1).forEach((byte, i) => {
    direction[2 * i] = (byte >> 4) - 7.5
    direction[2 * i + 1] = (byte & 15) - 7.5
  })
  return { direction: normalize(direction), size: bytes.readUInt8(0) }
}

/** Each line of the file is a term and its packed vector. */
export function readWordVectors(): WordVectors {
  const packed = new Map(
    lines.map((line) => [line.slice(0, line.indexOf(" ")), line.slice(line.indexOf(" ") + 1)]),
  )
  const unpacked = new Map<string, ReturnType<typeof unpack>>()
  const find = (term: string) => {
    const text = packed.get(term)
    if (text && !unpacked.has(term)) unpacked.set(term, unpack(text))
    return unpacked.get(term)
  }
  return {
    direction: (term) => find(term)?.direction,
    embed(terms, weight) {
      const sum = new Float32Array(dimensions)
      for (const term of terms) {
        const vector = find(term)
        if (vector) add(sum, vector.direction, Math.sqrt(vector.size) * weight(term))
      }
      return normalize(sum)
    },
  }
}
