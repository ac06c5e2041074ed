import { prefixOf, type Toolset } from "./Catalog.ts"
import { UnknownTool } from "./errors.ts"

function pairsOf(name: string): Set<string> {
  const letters = `^${name.toLowerCase().replace(/[^a-z0-9]/g, "")}$`
  return new Set(Array.from({ length: letters.length - 1 }, (_, at) => letters.slice(at, at + 2)))
}

/** The names most like `typed`, by the letter pairs that they share. */
function closestNames(typed: string, names: ReadonlyArray<string>): Array<string> {
  const wanted = pairsOf(typed.slice(0, 200))
  const likeness = (name: string) => {
    const pairs = pairsOf(name)
    return (2 * [...pairs].filter((pair) => wanted.has(pair)).length) / (pairs.size + wanted.size)
  }
  return names
    .map((name) => ({ name, score: likeness(name) }))
    .filter(({ score }) => score >= 0.45)
    .sort((a, b) => b.score - a.score)
    .slice(0, 3)
    .map(({ name }) => name)
}

export function didYouMean(typed: string, names: ReadonlyArray<string>): string {
  const close = closestNames(typed, names)
  return close.length > 0 ? ` Did you mean ${close.join(", ")}?` : ""
}

export function unknownTool(name: string, { listed, tools, unavailable }: Toolset): UnknownTool {
  const [api, why] = Object.entries(unavailable).find(([down]) => name.startsWith(prefixOf(down))) ?? []
  if (why) return new UnknownTool({ message: `The API ${api} has no tools just now. ${why}` })
  const hint = didYouMean(name, [...new Set([...listed, ...tools].map((tool) => tool.name))])
  return new UnknownTool({ message: `There is no tool named ${JSON.stringify(name.slice(0, 200))}.${hint}` })
}
