// One caller sends costly calls, while another keeps reading. docs/performance.md describes the options.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { parseArgs } from "node:util"
import { Worker } from "node:worker_threads"
import { KB } from "../inputs.js"
import { COMMAND, listeningUrl } from "../interfaces.js"
import { startMeasured } from "../Measured.js"
import { makeAnswers, startApi } from "./api.js"
import { fuzzDocument, RULES } from "./document.js"
import { GENERATORS } from "./generators.js"
import { post } from "./post.js"
import { makeRandom } from "./Random.js"

const HEAP_MB = 512
const LONGEST_WAIT_MS = 100
const SMALL_READ = JSON.stringify({ name: "get_answer", arguments: { path: { name: `list-${KB}` } } })

const { values } = parseArgs({
  options: {
    seconds: { type: "string", default: "600" },
    seed: { type: "string", default: "1" },
    corpus: { type: "string" },
    only: { type: "string", multiple: true, default: Object.keys(GENERATORS) },
    case: { type: "string" },
    short: { type: "boolean" },
  },
})
const [seed, scale] = [Number(values.seed), values.short ? 0.04 : 1]

const folder = mkdtempSync(join(tmpdir(), "countersign-fuzz-"))
process.on("exit", () => rmSync(folder, { recursive: true, force: true }))
const [answers, { document, bodies }] = [makeAnswers(scale), fuzzDocument(makeRandom(seed), values.corpus)]
writeFileSync(join(folder, "openapi.json"), JSON.stringify(document))
writeFileSync(
  join(folder, "countersign.yaml"),
  JSON.stringify({ openapi: "openapi.json", confirm: "token", rules: RULES }),
)
const serve = [
  "serve",
  "--http",
  "--port",
  "0",
  "--log-requests",
  "errors",
  "--base-url",
  await startApi(answers),
]
const server = startMeasured(
  [`--max-old-space-size=${HEAP_MB}`, COMMAND, ...serve, "--config", join(folder, "countersign.yaml")],
  { XDG_STATE_HOME: folder },
)
const url = await listeningUrl(server)
for (const key of ["hostile", "other"]) await post(url, key, SMALL_READ)

/** The time that the server's main thread has run. On a busy machine it tells our delays from others'. */
const SCHEDULE = `/proc/${server.child.pid}/schedstat`
const busyMs = () => (existsSync(SCHEDULE) ? Number.parseInt(readFileSync(SCHEDULE, "utf8")) / 1e6 : NaN)

const [problems, counts, waits] = [[], {}, new Map()]
let [current, isRunning] = ["the start", true]
const caller = new Worker(new URL("caller.js", import.meta.url), {
  workerData: {
    url,
    seed,
    first: Number(values.case ?? 0),
    last: Number(values.case ?? (values.short ? 80 : Infinity)),
    names: values.only,
    isTimed: !values.short,
    endsAt: Date.now() + 1000 * Number(values.seconds),
    world: { document, bodies, scale, answers: [...answers].map(([name, { bytes }]) => ({ name, bytes })) },
  },
})
caller.on("exit", () => (isRunning = false))
caller.on("message", ({ begins, generator, endings = [] }) => {
  current = begins ?? current
  for (const ending of endings) (counts[generator] ??= { answered: 0, refused: 0, broken: 0 })[ending]++
  if (endings.includes("broken")) problems.push(`The server failed in ${current}`)
})
const isAlive = () => server.child.exitCode === null && server.child.signalCode === null

let reads = 0
for (; isRunning && isAlive(); reads++) {
  const [during, began, busyBefore] = [current, performance.now(), busyMs()]
  if ((await post(url, "other", SMALL_READ)) !== "answered")
    problems.push(`The other caller's read failed in ${during}`)
  const wait = { ms: performance.now() - began, busyMs: busyMs() - busyBefore }
  if (wait.ms > (waits.get(during)?.ms ?? LONGEST_WAIT_MS)) waits.set(during, wait)
  await sleep(5)
}

console.table(counts)
if (isAlive())
  console.log(
    `The other caller made ${reads} reads. The server's memory peaked at ${Math.round((await server.usage()).peakMb)} MB.`,
  )
else problems.push(`The server died in ${current}\n${server.errors()}`)
if (!values.short) {
  for (const [during, wait] of [...waits].sort(([, a], [, b]) => b.busyMs - a.busyMs || b.ms - a.ms))
    problems.push(
      `A read waited ${Math.round(wait.ms)} ms, of which the server ran ${Math.round(wait.busyMs)}, in ${during}`,
    )
}
for (const problem of problems.slice(0, 25)) console.log(problem)
console.log(`${problems.length} problems with seed ${seed}.`)
await server.stop()
process.exit(problems.length > 0 ? 1 : 0)
