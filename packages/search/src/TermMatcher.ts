import { add, dot } from "./arithmetic.ts"
import { type Posting, usualRarity } from "./TermIndex.ts"
import type { WordVectors } from "./WordVectors.ts"

export interface Matches {
  /** For each document: how well its words match the query's. */
  scores: Float32Array
  /** For each document: how many terms of the query it holds as they are. */
  literal: Uint16Array
  /** For each indexed term, up to 1: how well it stands in for some term of the query. */
  likeness: Map<string, number>
  /** For each document: 1 if it holds a term of the query, or one clearly related to it. */
  related: Uint8Array
}

/** Cosines: below the first, two terms have nothing in common; above the second, it is no accident. */
const unrelated = 0.15
const clearlyRelated = 0.3
/** The most that another term can stand in for the one asked for. */
const synonymous = 0.85

/** Matches each term of a query to itself and, for less, to its synonyms and the terms near it in meaning. */
export function termMatcher(postings: ReadonlyMap<string, Posting>, size: number, vectors: WordVectors) {
  const vocabulary = [...postings].map(([term, posting]) => ({
    term,
    posting,
    direction: vectors.direction(term),
  }))

  function neighbours(wanted: string, synonyms: readonly string[] = []) {
    const aim = vectors.direction(wanted)
    const found = []
    for (const { term, posting, direction } of vocabulary) {
      const cosine =
        term === wanted || synonyms.includes(term) ? 1 : aim && direction ? dot(aim, direction) : 0
      if (cosine < unrelated) continue
      found.push({
        term,
        posting,
        cosine,
        likeness: term === wanted ? 1 : Math.min(synonymous, 2.5 * (cosine - 0.13)),
      })
    }
    return found
  }

  return (terms: Iterable<string>, synonyms: ReadonlyMap<string, readonly string[]>): Matches => {
    const matches: Matches = {
      scores: new Float32Array(size),
      literal: new Uint16Array(size),
      likeness: new Map(),
      related: new Uint8Array(size),
    }
    for (const wanted of terms) {
      // Only the best match counts: ten loose ones must not beat the word itself.
      const best = new Float32Array(size)
      const own = postings.get(wanted)
      for (const document of own?.documents ?? [])
        matches.literal[document] = 1 + (matches.literal[document] ?? 0)
      // A rare neighbour of a common word says no more than the word itself.
      const ceiling = own?.rarity ?? usualRarity
      for (const { term, posting, cosine, likeness } of neighbours(wanted, synonyms.get(wanted))) {
        matches.likeness.set(term, Math.max(likeness, matches.likeness.get(term) ?? 0))
        const weight = likeness * Math.min(ceiling, posting.rarity)
        posting.documents.forEach((document, i) => {
          const score = weight * (posting.strengths[i] ?? 0)
          best[document] = Math.max(score, best[document] ?? 0)
          if (cosine > clearlyRelated) matches.related[document] = 1
        })
      }
      add(matches.scores, best, 1)
    }
    return matches
  }
}
