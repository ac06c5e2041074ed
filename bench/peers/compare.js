import { execSync } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { figure, printTable } from "../table.js"
import { createApi, smallDocument } from "./api.js"
import { SCENARIOS } from "./scenarios.js"
import { fileAt } from "./servers.js"

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1]

/** One row of the table, from that row of each run. */
function cellsOf(runs) {
  const [{ label, goal, unit }] = runs
  const ratios = runs.map(({ ours, peer }) => peer / ours)
  const [lowest, highest] = [Math.min(...ratios), Math.max(...ratios)].map((ratio) => ratio.toFixed(1))
  const range = lowest === highest ? lowest : `${lowest}–${highest}`
  const [ours, peer] = ["ours", "peer"].map((side) => figure(median(runs.map((run) => run[side]))))
  return [label, String(goal), Number(lowest) < goal ? `**${range}**` : range, `${ours} and ${peer} ${unit}`]
}

/** Prints the table of the chosen scenarios, beside the peers. */
export async function compareWithPeers(names, { folder, runs, effort }) {
  execSync("npm install --no-package-lock --ignore-scripts --no-audit --no-fund --prefer-offline", {
    cwd: fileAt("."),
    stdio: ["ignore", 2, 2],
  })
  const api = createApi().listen(0, "127.0.0.1").unref()
  await once(api, "listening")
  const baseUrl = `http://127.0.0.1:${api.address().port}`
  const world = {
    baseUrl,
    effort,
    small: join(folder, "small.json"),
    github: fileAt("node_modules/@octokit/openapi/generated/api.github.com.json"),
    newCache: () => mkdtempSync(join(folder, "cache-")),
  }
  writeFileSync(world.small, JSON.stringify(smallDocument(baseUrl)))

  const rows = []
  for (const name of names) {
    const results = []
    for (let run = 1; run <= runs; run++) {
      console.error(`${name}, run ${run} of ${runs}`)
      results.push(await SCENARIOS[name](world))
    }
    rows.push(...results[0].map((_, at) => cellsOf(results.map((result) => result[at]))))
  }
  printTable(["Scenario", "Goal", "Ratio", "Median: ours, the peer's"], rows)
}
