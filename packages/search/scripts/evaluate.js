// Scores `search_operations` beside plain BM25, on sets of labelled queries. docs/search-quality.md has the method.
import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { basename, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { stemmer } from "stemmer"

const COMMAND = fileURLToPath(new URL("../../cli/bin/countersign.js", import.meta.url))
const DEPTH = 10
// BM25's usual parameters.
const K1 = 1.2
const B = 0.75

const routeOf = ({ method, path }) => `${method} ${path}`

const stemsOf = (text) => (text.toLowerCase().match(/[a-z\d]+/g) ?? []).map(stemmer)

/** BM25 over the stems of each tool's name, summary, description and route. */
function plainRanking(document) {
  const listing = execFileSync(process.execPath, [COMMAND, "inspect", "--json", "--openapi", document], {
    maxBuffer: 2 ** 30,
  })
  const tools = JSON.parse(listing.toString()).tools.map((tool) => ({
    route: routeOf(tool),
    stems: stemsOf(`${tool.name} ${tool.description}`),
  }))
  const average = tools.reduce((sum, { stems }) => sum + stems.length, 0) / tools.length
  return (query) => {
    const scored = tools.map((tool) => ({ ...tool, score: 0 }))
    for (const wanted of new Set(stemsOf(query))) {
      const holders = scored.filter(({ stems }) => stems.includes(wanted))
      const rarity = Math.log(1 + (tools.length - holders.length + 0.5) / (holders.length + 0.5))
      for (const tool of holders) {
        const count = tool.stems.filter((stem) => stem === wanted).length
        tool.score += (rarity * count * (K1 + 1)) / (count + K1 * (1 - B + (B * tool.stems.length) / average))
      }
    }
    return scored
      .filter(({ score }) => score > 0)
      .toSorted((a, b) => b.score - a.score)
      .slice(0, DEPTH)
      .map(({ route }) => route)
  }
}

/** For each query, the place of its first acceptable operation in both rankings, or 0. */
async function placesIn({ queries }, document) {
  const plain = plainRanking(document)
  const client = new Client({ name: "evaluate", version: "1" })
  const args = [
    COMMAND,
    "serve",
    "--openapi",
    document,
    "--base-url",
    "https://api.invalid",
    "--tools",
    "search",
  ]
  await client.connect(new StdioClientTransport({ command: process.execPath, args, stderr: "ignore" }))
  const places = []
  for (const { query, accept } of queries) {
    const { structuredContent } = await client.callTool({
      name: "search_operations",
      arguments: { query, limit: DEPTH },
    })
    const placeIn = (routes) => routes.findIndex((route) => accept.includes(route)) + 1
    places.push({ ours: placeIn(structuredContent.operations.map(routeOf)), plain: placeIn(plain(query)) })
  }
  await client.close()
  return places
}

function figuresOf(places) {
  const mean = (score) =>
    Number((places.reduce((sum, place) => sum + score(place), 0) / places.length).toFixed(3))
  const recall = (ranking, k) => mean((place) => Number(place[ranking] > 0 && place[ranking] <= k))
  return {
    queries: places.length,
    "recall@1": recall("ours", 1),
    "recall@5": recall("ours", 5),
    "recall@10": recall("ours", DEPTH),
    MRR: mean(({ ours }) => ours && 1 / ours),
    "BM25 recall@5": recall("plain", 5),
  }
}

const [modules, ...files] = process.argv.slice(2)
if (files.length === 0)
  throw new Error("Give the node_modules folder that holds the documents, and the files of queries.")
const bySet = {}
for (const file of files) {
  const set = JSON.parse(readFileSync(file, "utf8"))
  bySet[basename(file, ".json")] = await placesIn(set, resolve(modules, set.document))
}
bySet.all = Object.values(bySet).flat()
console.table(Object.fromEntries(Object.entries(bySet).map(([name, places]) => [name, figuresOf(places)])))
