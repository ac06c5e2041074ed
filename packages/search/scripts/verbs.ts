// Writes src/verbs.json: the common words that WordNet has seen used as a verb three times in ten or more.
import { writeFileSync } from "node:fs"
import { gloveWords, modulesFolder, senses } from "./sources.ts"

const modules = modulesFolder()
const byLemma = Map.groupBy(senses(modules), ({ lemma }) => lemma)
const frequency = (word: string, parts: string) =>
  (byLemma.get(word) ?? []).reduce(
    (sum, { part, rank, uses }) => sum + (parts.includes(part) ? uses + 1 / rank : 0),
    0,
  )

const verbs = gloveWords(modules)
  .slice(0, 40_000)
  .map(({ word }) => word)
  .filter((word) => frequency(word, "v") > 0.3 * frequency(word, "nvar"))
writeFileSync(new URL("../src/verbs.json", import.meta.url), `${JSON.stringify(verbs.toSorted(), null, 2)}\n`)
