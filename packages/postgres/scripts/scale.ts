// The cost of a confirmed call (preview, claim, send, settle) on a large ledger against an empty one.
// With Node 24: TEST_DATABASE_URL=postgres://… node packages/postgres/scripts/scale.ts [rows]
import { Ledger } from "@countersign/core"
import { Effect, ManagedRuntime } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { serverOf } from "../../core/test/support/harness.ts"
import { layerPostgres } from "../src/index.ts"
import { freshDatabase, SERVER_URL } from "../test/databases.ts"

const ROWS = Number(process.argv[2] ?? 1_000_000)
const [WARM_UP, CALLS, LIMIT] = [100, 600, 1.2]
const BUSY_ROOM = 0

/** Half of the rows belong to the intent of the busy room, and one in a thousand is `unknown`. */
async function ledgerWith(rows: number) {
  const database = await freshDatabase(SERVER_URL)
  const runtime = ManagedRuntime.make(layerPostgres(database))
  const [ledger, sql] = await runtime.runPromise(Effect.all([Ledger, SqlClient]))
  const server = serverOf({ ledger })
  await server.confirm({ room: BUSY_ROOM })
  await runtime.runPromise(sql`
    insert into countersign_confirmations (id, binding, caller, tool, digest, intent, level, state,
      expires_at, claimed_at, deadline, blocks_until, holds_intent)
    select md5(n::text), binding, caller, tool, digest,
      case when n % 2 = 0 then intent else encode(sha256(n::text::bytea), 'hex') end, level,
      case when n % 1000 < 1 then 'unknown' else 'succeeded' end, at, at, at, at, false
    from countersign_confirmations, generate_series(1, ${rows}::integer) as n,
      lateral (select now() - make_interval(secs => ${rows} - n) as at) as past`)
  if (rows > 0) await runtime.runPromise(sql`vacuum analyze countersign_confirmations`)
  return {
    async time(room: number) {
      const start = performance.now()
      const answer = await server.confirm({ room })
      if (!answer.done) throw new Error(JSON.stringify(answer))
      return performance.now() - start
    },
    close: () => runtime.dispose().then(database.drop),
  }
}

const median = (times: Array<number>) => times.toSorted((a, b) => a - b)[times.length >> 1] ?? NaN

const [empty, full] = [await ledgerWith(0), await ledgerWith(ROWS)]
try {
  for (const isBusy of [false, true]) {
    const [onEmpty, onFull]: [Array<number>, Array<number>] = [[], []]
    // The calls alternate, so that other load on the machine falls on both alike.
    for (let call = 1; call <= WARM_UP + CALLS; call++) {
      onEmpty.push(await empty.time(isBusy ? BUSY_ROOM : call))
      onFull.push(await full.time(isBusy ? BUSY_ROOM : call))
    }
    const [before, after] = [median(onEmpty.slice(WARM_UP)), median(onFull.slice(WARM_UP))]
    console.log(
      `${isBusy ? `An intent with ${ROWS / 2} rows` : "New intents"}: median ${before.toFixed(2)} ms when empty,`,
      `${after.toFixed(2)} ms with ${ROWS} rows, ${(after / before).toFixed(2)} times`,
    )
    if (after / before > LIMIT) process.exitCode = 1
  }
} finally {
  await Promise.all([empty.close(), full.close()])
}
