/** Where a term occurs. */
export interface Posting {
  /** BM25's inverse document frequency, damped: a rare word in a query is often only an example value. */
  rarity: number
  documents: number[]
  /** For each of `documents`, from 0 to 1: how much it is about the term. */
  strengths: number[]
}

export interface Field<Document> {
  weight: number
  terms(document: Document): readonly string[]
}

/** Stands in for the rarity of a term that no document holds. */
export const usualRarity = 1.7

// BM25's b and k1.
const lengthPenalty = 0.4
const saturation = 0.5

/** An inverted index with BM25F weights. */
export function indexTerms<Document>(
  documents: readonly Document[],
  fields: readonly Field<Document>[],
): Map<string, Posting> {
  const read = fields.map((field) => {
    const texts = documents.map((document) => field.terms(document))
    const filled = texts.filter((terms) => terms.length > 0)
    const average = filled.reduce((sum, terms) => sum + terms.length, 0) / filled.length
    return { weight: field.weight, texts, average }
  })
  const postings = new Map<string, Posting>()
  for (const position of documents.keys()) {
    const counts = new Map<string, number>()
    for (const { weight, texts, average } of read) {
      const terms = texts[position] ?? []
      const each = weight / (1 - lengthPenalty + (lengthPenalty * terms.length) / average)
      for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + each)
    }
    for (const [term, count] of counts) {
      const posting = postings.get(term) ?? { rarity: 0, documents: [], strengths: [] }
      if (posting.documents.length === 0) postings.set(term, posting)
      posting.documents.push(position)
      posting.strengths.push(count / (count + saturation))
    }
  }
  for (const posting of postings.values())
    posting.rarity = Math.sqrt(Math.log((documents.length + 1) / (posting.documents.length + 0.5)))
  return postings
}
