import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { API_KEY } from "./api.js"
import { documentWith, toYaml } from "./document.js"
import { reading } from "./features.js"
import { KB, MB } from "./inputs.js"
import { INTERFACES } from "./interfaces.js"

export const GROWTH = 10
/** So many uses are quick enough that the large input needs as many. */
const MANY_USES = 50

const smallRead = reading("list")(KB)

/** Runs `work` with a new process behind the interface. */
async function withSession({ api, database, folder }, through, { document: format, needs }, size, work) {
  const document = documentWith(format ? size : 0)
  const openapi = join(folder, `openapi.${format ?? "json"}`)
  writeFileSync(openapi, format === "yaml" ? toYaml(document) : JSON.stringify(document))
  const session = await INTERFACES[through]({
    openapi,
    baseUrl: api.url,
    issuer: needs === "issuer" ? api.url : undefined,
    databaseUrl: needs === "database" ? database.url : undefined,
  })
  try {
    return await work(session)
  } finally {
    await session.stop()
  }
}

async function repeat(times, use) {
  for (let turn = 0; turn < times; turn++) await use()
}

/** The CPU time and the database's round trips for one use, and the peak memory of the process. */
async function timeUses({ api, database }, through, feature, size, session) {
  const use = feature.prepare(size, api)
  const once = () => use(session.call)
  const isOnce = feature.cold || through === "cli"
  const isLarge = size > feature.size
  const uses = isOnce ? 1 : isLarge && feature.uses < MANY_USES ? Math.ceil(feature.uses / 4) : feature.uses
  if (feature.cold === "first use") await smallRead(session.call)
  if (!isOnce && (!isLarge || feature.document)) await repeat(Math.ceil(uses / 2), once)
  const before = feature.cold === "start" ? { cpuMs: 0 } : await session.usage()
  const tripsBefore = database?.roundTrips() ?? 0
  await repeat(uses, once)
  const { cpuMs, peakMb } = await session.usage()
  const roundTrips = ((database?.roundTrips() ?? 0) - tripsBefore) / uses
  return { cpuMs: (cpuMs - before.cpuMs) / uses, peakMb, roundTrips }
}

/** The figures for the small input and the large one. They share a process unless they are documents. */
export async function measure(world, through, feature) {
  const sizes = [feature.size, feature.size * GROWTH]
  const figures = []
  for (const together of feature.document ? sizes.map((size) => [size]) : [sizes]) {
    await withSession(world, through, feature, together[0], async (session) => {
      for (const size of together) figures.push(await timeUses(world, through, feature, size, session))
    })
  }
  return figures
}

/** The peak memory of a process that has made one small call. */
export const measureIdle = (world, through) =>
  withSession(world, through, {}, 0, async ({ call, usage }) => {
    await smallRead(call)
    return (await usage()).peakMb
  })

/** Another caller's worst wait, in milliseconds on the clock, while one answer of 20 MB is handled. */
export function measureStall(world, through, kind, expected) {
  world.api.answerOf(kind, 20 * MB)
  return withSession(world, through, {}, 0, async ({ call }) => {
    const other = () => smallRead(call, `${API_KEY}-other`)
    await repeat(50, other)
    let [handling, worst] = [true, 0]
    const large = reading(kind, expected)(20 * MB)(call).finally(() => (handling = false))
    async function keepCalling() {
      while (handling) {
        const start = performance.now()
        await other()
        worst = Math.max(worst, performance.now() - start)
      }
    }
    await Promise.all([large, keepCalling()])
    return worst
  })
}
