import { dot } from "./arithmetic.ts"

export interface Hit {
  position: number
  score: number
  meaning: Float32Array
}

/** Only so many of the best hits change places, whatever the limit, so that pages of results agree. */
const contenders = 20
/** The cosine above which two hits begin to say the same. */
const alike = 0.5

/** Best first, but a hit loses score for each one like it above, so that one wrong guess does not fill the top. */
export function withVariety(hits: readonly Hit[]): Hit[] {
  const sorted = hits.toSorted((a, b) => b.score - a.score)
  const waiting = sorted.slice(0, contenders).map((hit) => ({ ...hit }))
  const placed: Hit[] = []
  for (let best = waiting.shift(); best; best = waiting.shift()) {
    placed.push(best)
    for (const hit of waiting) hit.score -= Math.max(0, dot(best.meaning, hit.meaning) - alike)
    waiting.sort((a, b) => b.score - a.score)
  }
  return [...placed, ...sorted.slice(contenders)]
}
