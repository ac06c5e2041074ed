import { mkdtempSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { API_KEY } from "./api.js"
import { startDatabaseRelay } from "./database.js"
import { documentWith, toYaml } from "./document.js"
import { reading } from "./features.js"
import { KB, MB, range } from "./inputs.js"
import { INTERFACES } from "./interfaces.js"

export const GROWTH = 10
/** So many uses are quick enough that the large input gets as many, and a warm-up of its own. */
const MANY_USES = 50

const smallRead = reading("list")(KB)

/** Runs `work` with a new process behind the interface. */
async function withSession({ api, databaseUrl, folder }, through, { document: format, needs }, size, work) {
  const document = documentWith(format ? size : 0)
  const openapi = join(mkdtempSync(join(folder, through)), `openapi.${format ?? "json"}`)
  writeFileSync(openapi, format === "yaml" ? toYaml(document) : JSON.stringify(document))
  const database = needs === "database" ? await startDatabaseRelay(databaseUrl) : undefined
  const session = await INTERFACES[through]({
    openapi,
    baseUrl: api.url,
    issuer: needs === "issuer" ? api.url : undefined,
    databaseUrl: database?.url,
  })
  try {
    return await work({ ...session, roundTrips: () => database?.roundTrips() ?? 0 })
  } finally {
    await session.stop()
  }
}

async function repeat(times, use, atOnce = 1) {
  let left = times
  async function takeTurns() {
    while (left-- > 0) await use()
  }
  await Promise.all(range(atOnce, takeTurns))
}

/** The CPU time and the database's round trips for one use, and the peak memory of the process. */
async function timeUses({ api }, through, feature, size, session) {
  const use = feature.prepare(size, api)
  const once = () => use(session.call)
  const isOnce = feature.cold || through === "cli"
  const isSlow = size > feature.size && feature.uses < MANY_USES
  const uses = isOnce ? 1 : isSlow ? Math.ceil(feature.uses / 4) : feature.uses
  if (feature.cold === "first use") await smallRead(session.call)
  if (!isOnce && !isSlow) await repeat(Math.ceil(uses / 2), once, feature.atOnce)
  const before = feature.cold === "start" ? { cpuMs: 0 } : await session.usage()
  const tripsBefore = session.roundTrips()
  await repeat(uses, once, feature.atOnce)
  const { cpuMs, peakMb } = await session.usage()
  return {
    cpuMs: (cpuMs - before.cpuMs) / uses,
    peakMb,
    roundTrips: (session.roundTrips() - tripsBefore) / uses,
  }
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
