import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import { inspect } from "node:util"
import { Ledger } from "@countersign/core"
import { Effect, ManagedRuntime } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { describe, expect, onTestFinished, test } from "vitest"
import { serverOf } from "../../core/test/support/harness.ts"
import { claimOf } from "../../core/test/support/ledgerContract.ts"
import { layerPostgres } from "../src/index.ts"
import { execute, freshDatabase, PGBOUNCER_URL, SERVER_URL } from "./databases.ts"

const open = (url: string) =>
  Effect.provide(
    Ledger.use(({ now }) => now),
    layerPostgres({ url }),
  )

/** Stands between the ledger and `target`, and counts the times that the ledger speaks after listening. */
async function relayTo(target: string) {
  const url = new URL(target)
  const address = { host: url.hostname, port: Number(url.port || 5432) }
  const sockets = new Set<Socket>()
  const relay = { mode: "up" as "up" | "down" | "hung", turns: 0 }
  const server = createServer((client) => {
    if (relay.mode === "down") return void client.destroy()
    const database = connect(address)
    let listening = true
    for (const [from, to] of [
      [client, database],
      [database, client],
    ] as const) {
      sockets.add(from)
      from.on("error", () => {}).on("close", () => to.destroy())
      from.on("data", (bytes) => {
        if (from === client && listening) relay.turns++
        listening = from === database
        if (relay.mode === "up") to.write(bytes)
      })
    }
  }).listen(0, "127.0.0.1")
  await once(server, "listening")
  url.host = `127.0.0.1:${(server.address() as AddressInfo).port}`
  const cut = () => sockets.forEach((socket) => socket.destroy())
  onTestFinished(() => {
    cut()
    server.close()
  })
  return Object.assign(relay, { url: url.href, cut })
}

async function emptyDatabase(server: string, isolation?: string): Promise<string> {
  const { url, drop } = await freshDatabase(server, isolation)
  onTestFinished(drop)
  return url
}

async function relayedLedger() {
  const url = await emptyDatabase(SERVER_URL)
  const relay = await relayTo(url)
  const runtime = ManagedRuntime.make(layerPostgres(relay))
  onTestFinished(() => runtime.dispose())
  return { url, relay, runtime, ledger: await runtime.runPromise(Ledger) }
}

test.each([
  "postgres://user:s3cret@",
  "mysql://user:s3cret@host.invalid/db",
  "postgres://user:a@s3cret/b@host.invalid/db",
  "postgres://user:1#s3cret@host.invalid/db",
  "postgres://user:s3cret%@host.invalid/db",
  "password=s3cret",
])("%s is refused without its password", async (url) => {
  const error = await Effect.runPromise(Effect.flip(open(url)))
  expect(error._tag).toBe("InvalidSettings")
  expect(inspect(error, { depth: null })).not.toContain("s3cret")
})

test("a database that is down at start is unavailable, and the error has no password", async () => {
  const relay = await relayTo("postgres://user:s3cret@127.0.0.1/db")
  relay.mode = "down"
  const error = await Effect.runPromise(Effect.flip(open(relay.url)))
  expect(error._tag).toBe("LedgerUnavailable")
  expect(inspect(error, { depth: null })).not.toContain("s3cret")
})

for (const [name, server] of Object.entries({ "a server": SERVER_URL, PgBouncer: PGBOUNCER_URL })) {
  test.skipIf(!server)(`eight replicas start together on ${name}`, async () => {
    const url = await emptyDatabase(server, "serializable")
    await Promise.all(Array.from({ length: 8 }, () => Effect.runPromise(open(url))))
    expect(await execute(url, "select 1 from countersign_migrations where format = 1")).toHaveLength(1)
  })
}

describe.skipIf(!SERVER_URL)("on a server", () => {
  test("a database that does not exist is a wrong setting, and is named", async () => {
    const error = await Effect.runPromise(Effect.flip(open(new URL("/not_there", SERVER_URL).href)))
    expect(error).toMatchObject({ _tag: "InvalidSettings", message: expect.stringContaining("not_there") })
  })

  test("a confirmed write takes three round trips", async () => {
    const { relay, ledger } = await relayedLedger()
    relay.turns = 0
    expect(await serverOf({ ledger }).confirm()).toMatchObject({ done: true })
    expect(relay.turns).toBe(3)
  })

  test("a claim is committed even inside a transaction of the caller's", async () => {
    const { runtime, ledger } = await relayedLedger()
    const claim = claimOf()
    const rolledBack = Effect.andThen(ledger.claim(claim), Effect.fail("rolled back"))
    await runtime.runPromiseExit(Effect.flatMap(SqlClient, (sql) => sql.withTransaction(rolledBack)))
    expect((await Effect.runPromise(ledger.claim(claim))).kind).toBe("used")
  })

  test.each(["down", "hung"] as const)(
    "sends nothing while the database is %s, and recovers",
    async (mode) => {
      const { relay, ledger } = await relayedLedger()
      const server = serverOf({ ledger })
      const confirmed = await server.withToken()
      relay.mode = mode
      if (mode === "down") relay.cut()
      const refusals = await Promise.all(Array.from({ length: 15 }, () => server.call(confirmed)))
      expect(refusals.map(({ code }) => code)).toEqual(Array(15).fill("ledger_unavailable"))
      expect(server.sent).toEqual([])
      relay.cut()
      relay.mode = "up"
      await expect.poll(() => server.call(confirmed), { timeout: 20_000 }).toMatchObject({ done: true })
      expect(server.sent).toHaveLength(1)
    },
  )
})
