import { startApi } from "./api.js"
import { FEATURES } from "./features.js"
import { BIG_INTEGER } from "./inputs.js"
import { GROWTH, measure, measureIdle, measureStall } from "./measure.js"
import { figure, printTable } from "./table.js"

const GOALS = { growth: 12, jwtRatio: 1.25, roundTrips: 3, waitMs: 100, scriptRatio: 4, stepRatio: 1.2 }
/** A smaller difference may be no more than the timing of the garbage collector. */
const LEAST_MB = 10
const STALLS = { list: "item-0", map: "item-0", integers: BIG_INTEGER }
const TITLES = { stdio: "stdio", http: "HTTP", library: "Library", cli: "CLI" }
const compact = new Intl.NumberFormat("en", { notation: "compact" })

export const FEATURE_NAMES = [...Object.keys(FEATURES), "stall"]

const beside = (number, goal) => `${number > goal ? `**${figure(number)}**` : figure(number)} (goal: ${goal})`

function printGrowth(results) {
  const addedMb = ({ peakMb }, { idleMb }) => Math.max(LEAST_MB, peakMb - idleMb)
  const growths = {
    CPU: ({ small, large }) => large.cpuMs / small.cpuMs,
    "added memory": (result) => addedMb(result.large, result) / addedMb(result.small, result),
  }
  for (const [what, growthOf] of Object.entries(growths)) {
    const [worst] = results.toSorted((a, b) => growthOf(b) - growthOf(a))
    const where = `\`${worst.name}\` through ${TITLES[worst.through]}`
    console.log(
      `- Ten times the input cost at most ${beside(growthOf(worst), GOALS.growth)} times the ${what}, in ${where}.`,
    )
  }
}

async function printFacts(world, through, results, withStalls) {
  const resultOf = (name) => results.find((result) => result.name === name && result.through === through)
  const [key, jwt, postgres, direct, script] = [
    "caller-key",
    "caller-jwt",
    "confirm-postgres",
    "direct-reads",
    "script-reads",
  ].map((name) => resultOf(name)?.large)
  const plan = resultOf("plan")
  const tell = (fact) => console.log(`- ${TITLES[through]}: ${fact}.`)
  if (key && jwt)
    tell(`a JWT caller costs ${beside(jwt.cpuMs / key.cpuMs, GOALS.jwtRatio)} times an API key's`)
  if (postgres)
    tell(`a confirmed write takes ${beside(postgres.roundTrips, GOALS.roundTrips)} round trips to PostgreSQL`)
  if (direct && script)
    tell(
      `a read in a script costs ${beside(script.cpuMs / direct.cpuMs, GOALS.scriptRatio)} times a direct one`,
    )
  if (plan) {
    const ratio = beside(plan.large.cpuMs / plan.small.cpuMs / GROWTH, GOALS.stepRatio)
    tell(`a step of a 1,000-step plan costs ${ratio} times one of a 100-step plan`)
  }
  if (!withStalls) return
  const waits = []
  for (const [kind, expected] of Object.entries(STALLS))
    waits.push(await measureStall(world, through, kind, expected))
  tell(`beside an answer of 20 MB, another call waits at most ${beside(Math.max(...waits), GOALS.waitMs)} ms`)
}

/** Prints the table of the chosen features, through the chosen interfaces. */
export async function timeFeatures(names, interfaces, { folder, databaseUrl }) {
  const world = { api: await startApi(), databaseUrl, folder }
  const idle = {}
  for (const through of interfaces) idle[through] = await measureIdle(world, through)

  const [results, rows] = [[], []]
  for (const [name, feature] of Object.entries(FEATURES)) {
    const offered = interfaces.filter((through) => feature.through?.includes(through) ?? true)
    if (!names.includes(name) || offered.length === 0 || (feature.needs === "database" && !databaseUrl))
      continue
    console.error(name)
    const own = []
    // The interfaces run side by side, since the figures are each process's own.
    const cells = interfaces.map(async (through) => {
      if (!offered.includes(through)) return ""
      try {
        const [small, large] = await measure(world, through, feature)
        own.push({ name, through, small, large, idleMb: idle[through] })
        return `${figure(small.cpuMs)}, ${figure(large.cpuMs)}`
      } catch (error) {
        console.error(`${name} failed through ${through}: ${error.message}`)
        process.exitCode = 1
        return "failed"
      }
    })
    const input = `${compact.format(feature.size)}, ${compact.format(feature.size * GROWTH)} ${feature.unit}`
    rows.push([
      `\`${name}\``,
      input,
      ...(await Promise.all(cells)),
      figure(Math.max(0, ...own.map(({ large }) => large.peakMb))),
    ])
    results.push(...own)
  }

  if (rows.length > 0)
    printTable(["Feature", "Small, large", ...interfaces.map((one) => TITLES[one]), "Peak MB"], rows, 2)
  console.log()
  if (results.length > 0) printGrowth(results)
  for (const through of interfaces)
    if (through !== "cli") await printFacts(world, through, results, names.includes("stall"))
}
