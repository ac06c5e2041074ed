// npm run bench -- [--only <start of a name>]... [--through <interface>]...
// With BENCH_DATABASE_URL, a PostgreSQL database that may be written to, confirmed writes are timed there too.
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { parseArgs } from "node:util"
import { startApi } from "./api.js"
import { FEATURES } from "./features.js"
import { BIG_INTEGER } from "./inputs.js"
import { INTERFACES } from "./interfaces.js"
import { GROWTH, measure, measureIdle, measureStall } from "./measure.js"

const GOALS = { growth: 12, jwtRatio: 1.25, roundTrips: 3 }
/** Less than this is the garbage collector's whim. */
const LEAST_MB = 10
const STALLS = { list: "item-0", map: "item-0", integers: BIG_INTEGER }
const WIDTHS = [-18, -8, -24, 9, 9, 8, 9, 9, 8]

const { values } = parseArgs({
  options: { only: { type: "string", multiple: true }, through: { type: "string", multiple: true } },
})
const { only = [""], through: interfaces = Object.keys(INTERFACES) } = values
const isChosen = (name) => only.some((start) => name.startsWith(start))
const chosenOf = (available = Object.keys(INTERFACES)) => available.filter((one) => interfaces.includes(one))

const names = [...Object.keys(FEATURES), "stall"]
if (!names.some(isChosen) || chosenOf().length === 0) {
  console.error(`--only takes ${names.join(", ")}.\n--through takes ${Object.keys(INTERFACES).join(", ")}.`)
  process.exit(2)
}

const pad = (cell, width) => (width < 0 ? cell.padEnd(-width) : cell.padStart(width))
const printRow = (...cells) => console.log(cells.map((cell, at) => pad(cell, WIDTHS[at])).join(" "))
const figure = (number) => (number < 100 ? number.toPrecision(3) : number.toFixed(0))
const judged = (number, goal) => `${number > goal ? "! " : ""}${figure(number)}`
const compact = new Intl.NumberFormat("en", { notation: "compact" })

function columnsOf(small, large, idleMb) {
  const addedMb = ({ peakMb }) => Math.max(LEAST_MB, peakMb - idleMb)
  return [
    figure(small.cpuMs),
    figure(large.cpuMs),
    judged(large.cpuMs / small.cpuMs, GOALS.growth),
    figure(small.peakMb),
    figure(large.peakMb),
    judged(addedMb(large) / addedMb(small), GOALS.growth),
  ]
}

const world = {
  api: await startApi(),
  databaseUrl: process.env.BENCH_DATABASE_URL,
  folder: mkdtempSync(join(tmpdir(), "countersign-bench-")),
}
process.on("exit", () => rmSync(world.folder, { recursive: true }))

console.log(`Node ${process.version}. The server's CPU time for one use, and its peak memory.`)
console.log(`Memory's growth is that of the part over an idle process, taken as ${LEAST_MB} MB at least.`)
console.log(`The cli's figures include its start. A ! marks a missed goal.\n`)
printRow(
  "Feature",
  "Through",
  "Small, large",
  "Small ms",
  "Large ms",
  "Growth",
  "Small MB",
  "Large MB",
  "Growth",
)

const idle = {}
for (const through of chosenOf()) idle[through] = await measureIdle(world, through)

const results = new Map()
for (const [name, feature] of Object.entries(FEATURES)) {
  if (!isChosen(name) || (feature.needs === "database" && !world.databaseUrl)) continue
  const input = `${compact.format(feature.size)}, ${compact.format(feature.size * GROWTH)} ${feature.unit}`
  // The interfaces run side by side, since the figures are each process's own.
  const rows = chosenOf(feature.through).map(async (through) => {
    try {
      const [small, large] = await measure(world, through, feature)
      results.set(`${name} ${through}`, large)
      return [through, input, ...columnsOf(small, large, idle[through])]
    } catch (error) {
      process.exitCode = 1
      return [through, `FAILED: ${error.message}`]
    }
  })
  for (const row of await Promise.all(rows)) printRow(name, ...row)
}

console.log()
for (const through of chosenOf(["stdio", "http", "library"])) {
  const [key, jwt, postgres] = ["caller-key", "caller-jwt", "confirm-postgres"].map((name) =>
    results.get(`${name} ${through}`),
  )
  const tell = (fact) => console.log(`${through}: ${fact}`)
  if (key && jwt)
    tell(`a JWT caller costs ${judged(jwt.cpuMs / key.cpuMs, GOALS.jwtRatio)} times an API key's`)
  if (postgres) tell(`a confirmed write takes ${judged(postgres.roundTrips, GOALS.roundTrips)} round trips`)
  if (!isChosen("stall")) continue
  const waits = []
  for (const [kind, expected] of Object.entries(STALLS))
    waits.push(`${figure(await measureStall(world, through, kind, expected))} ms (${kind})`)
  tell(`beside an answer of 20 MB, another call waits at most ${waits.join(", ")}`)
}
console.log(`\nThe run took ${figure(process.uptime())} s.`)
process.exit()
