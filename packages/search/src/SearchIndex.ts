import { firstSentence } from "@countersign/core"
import { dot } from "./arithmetic.ts"
import {
  type AskedChange,
  changeAskedFor,
  changeMadeBy,
  hasPlural,
  leaning,
  namesIn,
  plainly,
  soundsLikeRead,
} from "./intent.ts"
import { synonymsIn } from "./lexicon.ts"
import { indexTerms, usualRarity } from "./TermIndex.ts"
import { termMatcher } from "./TermMatcher.ts"
import { initials, shortForms, termReader } from "./terms.ts"
import { type Hit, withVariety } from "./variety.ts"
import { readWordVectors } from "./WordVectors.ts"

export interface SearchEntry {
  /** The tool's name, in snake case. */
  name: string
  summary: string
  description: string
  method?: string
  path?: string
  tags: readonly string[]
  deprecated: boolean
  writes: boolean
  /** Names, enum values and descriptions of parameters and top-level body fields. */
  inputs: string
  /** The success answer's description and top-level field names. */
  outputs: string
  /** Names and enum values of the fields that it can set, nested ones too. */
  settable?: string
}

export interface SearchIndex {
  /** Positions in the entries, best first. Empty when nothing relates. */
  search(query: string, limit: number): number[]
}

/** What each signal adds to an entry's score. */
const weights = {
  words: 2,
  allWords: 2,
  meaning: 8,
  title: 1,
  route: 2,
  leaning: 5,
  collection: 1,
  sameChange: 0.5,
  updatesRecord: 1.5,
  unaskedDelete: -1.2,
  wholeForPart: -6,
  findsName: 3,
  segment: -0.3,
  deprecated: -0.6,
}

/** What a word's synonyms together add to the meaning of a query, where the word itself adds 1. */
const synonymShare = 0.5

/** Bounds the work of one search. The rest of a longer query is ignored. */
const longestQuery = 500

/** The same for a name however it is spaced, and for a route however its method is capitalized. */
const exactKey = (text: string) =>
  text
    .trim()
    .replace(/^[^/]*/, (start) => start.toLowerCase())
    .replace(/\s+/g, "_")

function outline(entry: SearchEntry, terms: (text: string) => string[]) {
  const title = entry.summary || firstSentence(entry.description.replace(/<[^<>]*>/g, " "))
  const segments = entry.path?.split("/").length ?? 0
  return {
    entry,
    title: terms(title),
    route: terms(entry.path?.replace(/\{[^{}]*\}/g, " ") ?? entry.name),
    shortForms: shortForms(`${entry.name} ${title}`),
    collection: !entry.writes && !entry.path?.endsWith("}"),
    changes: entry.writes && !soundsLikeRead(title),
    change: entry.writes ? changeMadeBy(title || entry.name, entry.method, entry.path) : undefined,
    searches: /search/i.test(`${entry.name} ${title}`),
    prior: weights.segment * segments + weights.deprecated * Number(entry.deprecated),
  }
}

/** How well the kind of change that an operation makes suits what was asked. `record` is the terms of `asked.record`. */
function changeFit(
  { change, route }: ReturnType<typeof outline>,
  asked: AskedChange,
  record: readonly string[],
): number {
  if (change === undefined) return 0
  if (change === asked.kind) return weights.sameChange
  const isOnRecord = record.includes(route.at(-1) ?? "")
  if (change === "update") return isOnRecord ? weights.updatesRecord : 0
  if (asked.isOfPart && isOnRecord) return weights.wholeForPart
  return change === "delete" && !asked.mayDelete ? weights.unaskedDelete : 0
}

export function makeIndex(entries: readonly SearchEntry[]): SearchIndex {
  const vectors = readWordVectors()
  const terms = termReader()
  const outlines = entries.map((entry) => outline(entry, terms))
  const postings = indexTerms(outlines, [
    { weight: 1, terms: ({ entry }) => terms(entry.name) },
    { weight: 0.8, terms: ({ title }) => title },
    { weight: 1.3, terms: ({ route }) => route },
    { weight: 0.5, terms: ({ entry }) => terms(entry.tags.join(" ")) },
    { weight: 1.3, terms: ({ entry }) => terms(entry.description) },
    { weight: 0.5, terms: ({ entry }) => terms(entry.inputs) },
    { weight: 0.5, terms: ({ entry }) => terms(entry.outputs) },
    { weight: 1, terms: ({ entry, change }) => terms((change === "update" && entry.settable) || "") },
    { weight: 1, terms: (each) => [...each.shortForms, ...initials(each.title)] },
  ])
  const match = termMatcher(postings, entries.length, vectors)
  const rarity = (term: string) => postings.get(term)?.rarity ?? usualRarity
  const weighed = (own: readonly string[]) => own.map((term) => ({ term, weight: rarity(term) }))
  const operations = outlines.map((each) => ({
    meaning: vectors.embed(new Set([...each.title, ...each.route]), rarity),
    weighedTitle: weighed(each.title),
    weighedRoute: weighed(each.route),
    ...each,
  }))
  const exact = new Map<string, number>()
  for (const [position, { name, method, path }] of entries.entries()) {
    exact.set(exactKey(name), position)
    if (method && path) exact.set(exactKey(`${method} ${path}`), position)
  }

  function meaningOf(wanted: ReadonlySet<string>, synonyms: ReadonlyMap<string, readonly string[]>) {
    const shares = new Map([...wanted].map((term) => [term, 1]))
    for (const term of wanted) {
      const used = synonyms.get(term)?.filter((other) => postings.has(other) && !wanted.has(other)) ?? []
      for (const other of used) shares.set(other, synonymShare / used.length)
    }
    return vectors.embed(shares.keys(), (term) => rarity(term) * (shares.get(term) ?? 0))
  }

  function rank(query: string): number[] {
    // A reader of its own, so that the index does not grow with what is asked.
    const read = termReader()
    const wanted = new Set([...read(query), ...shortForms(query)])
    const synonyms = synonymsIn(query)
    const { scores, literal, likeness, related } = match(wanted, synonyms)
    const meaning = meaningOf(wanted, synonyms)
    const plural = hasPlural(query)
    const towardsChange = leaning(query)
    const asked = changeAskedFor(query)
    const record = read(asked?.record ?? "")
    // A thing that is asked about by its name must be found before it can be read.
    const seeksName = towardsChange <= 0 && read(namesIn(query).join(" ")).some((term) => !postings.has(term))

    /** How much of a title or route the query accounts for. The rest is what the caller did not ask for. */
    function covered(own: ReturnType<typeof weighed>) {
      let found = 0
      let all = 0
      for (const { term, weight } of own) {
        found += weight * (likeness.get(term) ?? 0)
        all += weight
      }
      return all && found / all
    }

    const score = (operation: (typeof operations)[number], position: number) =>
      weights.words * (scores[position] ?? 0) +
      weights.allWords * Number(literal[position] === wanted.size) +
      weights.meaning * dot(meaning, operation.meaning) +
      weights.title * covered(operation.weighedTitle) +
      weights.route * covered(operation.weighedRoute) +
      weights.leaning * (operation.changes ? towardsChange : 0) +
      weights.collection * Number(plural && operation.collection) +
      weights.findsName * Number(seeksName && operation.searches) +
      (asked ? changeFit(operation, asked, record) : 0) +
      operation.prior

    const hits: Hit[] = []
    operations.forEach((operation, position) => {
      if (related[position])
        hits.push({ position, score: score(operation, position), meaning: operation.meaning })
    })
    return withVariety(hits).map(({ position }) => position)
  }

  return {
    search(query, limit) {
      const named = exact.get(exactKey(query))
      const ranked = rank(plainly(query.slice(0, longestQuery)))
      return (
        named === undefined ? ranked : [named, ...ranked.filter((position) => position !== named)]
      ).slice(0, limit)
    },
  }
}
