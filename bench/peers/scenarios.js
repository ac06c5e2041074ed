// Each scenario gives rows: a figure of ours, and the best peer's. Every answer that is counted is verified.
import { setTimeout as sleep } from "node:timers/promises"
import { isDeepStrictEqual } from "node:util"
import { itemText } from "./api.js"
import { ASSISTANTS, connectAs, recordingOf, revisionOf } from "./clients.js"
import { IVOTOBY, OURS, SDK, start, startListening, TOKEN } from "./servers.js"

const TURN_MS = 400
const HTTP_CALLERS = 15
const STARTS = 3
const GITHUB_OPERATIONS = 1234
const EVERY_TOOL = ["--tools", "all"]
/** Starts and lists are asked for as this assistant does, since every server speaks its revision. */
const LEGACY = recordingOf(
  ASSISTANTS.find(({ name }) => name === "gemini"),
  "stdio",
)

async function listTools(client, atLeast) {
  const { result, at } = await client.request("tools/list")
  const named = new Set(
    result.tools.filter(({ inputSchema }) => inputSchema?.type === "object").map(({ name }) => name),
  )
  if (named.size < atLeast) throw new Error(`The list has only ${named.size} tools.`)
  return { names: [...named], at }
}

let lastItem = 0

/** A function that reads a new item as one caller, so that a cached, cut or crossed answer fails the run. */
async function readerFor(contender, client) {
  const name = (await listTools(client, 1)).names.find((one) => /^get[-_]?item$/i.test(one))
  return async (caller) => {
    const [id, token] = [`item-${++lastItem}`, `caller-${caller}`]
    const { result } = await client.request(
      "tools/call",
      { name, arguments: contender.argumentsFor(id) },
      token,
    )
    const expected = itemText(id, contender.isLegacy ? TOKEN : token)
    const isRight = (value) =>
      JSON.stringify(value) === expected || isDeepStrictEqual(value, JSON.parse(expected))
    const { text } = result.content[0]
    if (
      result.isError ||
      !(text === expected || isRight(JSON.parse(text))) ||
      !(contender.isLegacy || isRight(result.structuredContent))
    )
      throw new Error(`${contender.name} gave a wrong answer: ${text.slice(0, 200)}`)
  }
}

/** Each caller repeats the work until the time is up, or `most` are done. Gives how many were. */
async function turn({ client, work }, callers, ms, most = Infinity) {
  const end = performance.now() + ms
  let done = 0
  async function repeat(_, caller) {
    do await work(caller)
    while (++done < most && performance.now() < end)
  }
  await Promise.all(Array.from({ length: callers }, repeat))
  client.rest?.()
  return done
}

/**
 * Each server's CPU milliseconds for one piece of work. They take short turns, so that noise falls on all alike.
 * All get the same number of calls to warm up, since a JIT compiler counts calls and not seconds.
 */
async function cpuInTurns(subjects, { callers, warmUpCalls, turns }) {
  for (let calls = 0; calls < warmUpCalls; calls += 300)
    for (const subject of subjects) await turn(subject, callers, Infinity, 300)
  const runs = subjects.map((subject) => ({ ...subject, before: subject.server.usage().cpuMs, done: 0 }))
  for (let round = 0; round < turns; round++)
    for (const run of runs) run.done += await turn(run, callers, TURN_MS)
  const costs = runs.map(({ server, before, done }) => (server.usage().cpuMs - before) / done)
  await Promise.all(subjects.map(({ server }) => server.stop()))
  return costs
}

const calls = (assistant, transport) =>
  async function ({ small: document, baseUrl, newCache, effort }) {
    const recording = recordingOf(assistant, transport)
    const revision = revisionOf(recording)
    const isModern = revision >= "2026"
    const subjects = []
    for (const contender of isModern ? [OURS, SDK] : [OURS, SDK, IVOTOBY]) {
      const server = await (transport === "http" ? startListening : start)(contender, {
        document,
        baseUrl,
        cache: newCache(),
      })
      const client = await connectAs(recording, server)
      subjects.push({ server, client, work: await readerFor(contender, client) })
    }
    const callers = transport === "http" ? HTTP_CALLERS : 1
    const [ours, ...peers] = await cpuInTurns(subjects, {
      callers,
      warmUpCalls: 9000 * effort,
      turns: 10 * effort,
    })
    const label = `${transport === "http" ? "HTTP" : "stdio"}, as ${assistant.version.replace(/ [\d.]+$/, "")} (${revision}): CPU per call`
    const goal = transport === "stdio" ? 2.5 : isModern ? 5 : 3
    return [{ label, goal, unit: "µs", ours: 1000 * ours, peer: 1000 * Math.min(...peers) }]
  }

async function list({ github: document, baseUrl, newCache, effort }) {
  const subjects = []
  for (const contender of [OURS, IVOTOBY]) {
    const server = start(contender, { document, baseUrl, cache: newCache(), flags: EVERY_TOOL })
    const client = await connectAs(LEGACY, server)
    const work = () => listTools(client, 0.95 * GITHUB_OPERATIONS)
    await work()
    subjects.push({ server, client, work })
  }
  const [ours, peer] = await cpuInTurns(subjects, { callers: 1, warmUpCalls: 0, turns: 10 * effort })
  return [{ label: "CPU per list of GitHub's tools", goal: 3, unit: "ms", ours, peer }]
}

/** From the spawn to the whole list. `afterwards` gives the time of something more. */
async function startOnce(contender, setup, leastTools, afterwards) {
  const began = performance.now()
  const server = start(contender, setup)
  const client = await connectAs(LEGACY, server)
  const { names, at } = await listTools(client, leastTools)
  const figures = { ms: at - began, MB: server.usage().peakMb, laterMs: await afterwards?.(client, names) }
  // It ends as a client ends it, since a cache may be written then.
  server.child.stdin.end()
  if (contender === OURS) await Promise.race([server.ended, sleep(3000)])
  await server.stop()
  return figures
}

/** The least of each figure over a few starts of each, in turns. */
async function quickest(...starts) {
  const runs = starts.map(() => [])
  for (let round = 0; round < STARTS; round++)
    for (const [at, once] of starts.entries()) runs[at].push(await once())
  const least = (own) => Object.keys(own[0]).map((key) => [key, Math.min(...own.map((run) => run[key]))])
  return runs.map((own) => Object.fromEntries(least(own)))
}

const startRows = (label, goal, ours, peer, memoryGoal = 1.2) => [
  { label, goal, unit: "ms", ours: ours.ms, peer: peer.ms },
  { label: `${label}: peak memory`, goal: memoryGoal, unit: "MB", ours: ours.MB, peer: peer.MB },
]

async function startSmall({ small: document, baseUrl, newCache }) {
  const once = (contender) => () => startOnce(contender, { document, baseUrl, cache: newCache() }, 20)
  return startRows("Start, 20 operations", 2.5, ...(await quickest(once(OURS), once(IVOTOBY))))
}

/** The time of a first call, two seconds after the list. */
const firstCall = (tool, args, expected) => async (client, names) => {
  await sleep(2000)
  const began = performance.now()
  const { result, at } = await client.request("tools/call", {
    name: names.find((name) => tool.test(name)),
    arguments: args,
  })
  if (result.isError || !result.content[0].text.includes(expected))
    throw new Error(`A wrong first answer: ${result.content[0].text.slice(0, 200)}`)
  return at - began
}

async function startLarge({ github: document, baseUrl, newCache }) {
  const setup = () => ({ document, baseUrl, cache: newCache() })
  const search = firstCall(/^search_/, { query: "create an issue" }, "/repos/{owner}/{repo}/issues")
  const read = firstCall(/^use?rs-get-by-use?rname$/, { username: "ann" }, "ann")
  const [ours, peer] = await quickest(
    () => startOnce(OURS, setup(), 4, search),
    () => startOnce(IVOTOBY, setup(), 0.95 * GITHUB_OPERATIONS, read),
  )
  return [
    { label: "First start, GitHub's 1,234 operations", goal: 3, unit: "ms", ours: ours.ms, peer: peer.ms },
    {
      label: "A search 2 s later, beside the peer's first call",
      goal: 2,
      unit: "ms",
      ours: ours.laterMs,
      peer: peer.laterMs,
    },
  ]
}

async function startAll({ github: document, baseUrl, newCache }) {
  let cache
  const once = (contender) =>
    startOnce(contender, { document, baseUrl, cache, flags: EVERY_TOOL }, 0.95 * GITHUB_OPERATIONS)
  const [first, later, peer] = await quickest(
    () => ((cache = newCache()), once(OURS)),
    () => once(OURS),
    () => once(IVOTOBY),
  )
  return [
    ...startRows("First start, GitHub, `--tools all`", 1, first, peer, 1),
    ...startRows("Later start, GitHub, `--tools all`", 3, later, peer),
  ]
}

export const SCENARIOS = {
  ...Object.fromEntries(
    ["http", "stdio"].flatMap((transport) =>
      ASSISTANTS.map((assistant) => [`${transport}-${assistant.name}`, calls(assistant, transport)]),
    ),
  ),
  list,
  "start-small": startSmall,
  "start-large": startLarge,
  "start-all": startAll,
}
