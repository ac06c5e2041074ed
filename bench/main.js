// Measures the command beside its peers, and each feature alone. docs/performance.md describes the options.
import { mkdtempSync, rmSync } from "node:fs"
import { availableParallelism, cpus, tmpdir } from "node:os"
import { join } from "node:path"
import { parseArgs } from "node:util"
import { FEATURE_NAMES, timeFeatures } from "./featureTable.js"
import { INTERFACES } from "./interfaces.js"
import { compareWithPeers } from "./peers/compare.js"
import { SCENARIOS } from "./peers/scenarios.js"

const { values } = parseArgs({
  options: {
    only: { type: "string", multiple: true, default: [""] },
    through: { type: "string", multiple: true, default: Object.keys(INTERFACES) },
    quick: { type: "boolean" },
  },
})
const only = values.only.flatMap((list) => list.split(","))
const tables = { peers: Object.keys(SCENARIOS), features: FEATURE_NAMES }
const chosenIn = (table, starts = only) =>
  tables[table].filter((name) => starts.some((start) => start === table || name.startsWith(start)))
const isKnown = (start) => Object.keys(tables).some((table) => chosenIn(table, [start]).length > 0)

if (!only.every(isKnown) || !values.through.every((name) => Object.hasOwn(INTERFACES, name))) {
  console.error(`--only takes the start of any of these: ${Object.entries(tables).flat(2).join(", ")}.`)
  console.error(`--through takes ${Object.keys(INTERFACES).join(", ")}.`)
  process.exit(2)
}

const folder = mkdtempSync(join(tmpdir(), "countersign-bench-"))
process.on("exit", () => rmSync(folder, { recursive: true, force: true }))
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1))

console.log(`Node ${process.version}, on ${availableParallelism()} cores of ${cpus()[0].model}.`)
const [scenarios, features] = [chosenIn("peers"), chosenIn("features")]
if (scenarios.length > 0)
  await compareWithPeers(scenarios, {
    folder,
    ...(values.quick ? { runs: 1, effort: 0.5 } : { runs: 3, effort: 1 }),
  })
if (features.length > 0)
  await timeFeatures(features, values.through, { folder, databaseUrl: process.env.BENCH_DATABASE_URL })
process.exit()
