import { userInfo } from "node:os"
import type { ServerResponse } from "node:http"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, it } from "vitest"
import { answerWith, refundOf } from "../../scripts/faultRun/CountingApi.ts"
import { freePort } from "../../scripts/faultRun/Postgres.ts"
import {
  command,
  type Env,
  eventually,
  hasDatabase,
  newKey,
  previewed,
  replica,
  sharedLedger,
  shop,
  stdio,
} from "./support.ts"

const ledger = async (env: Env, ...args: Array<string>) =>
  JSON.parse((await command(["ledger", ...args, "--json"], env)).stdout)

it.each([
  ["keys without a ledger", { COUNTERSIGN_SEAL_KEYS: newKey() }, /need a shared ledger/],
  ["a key that is not base64", { COUNTERSIGN_SEAL_KEYS: `${newKey()},open sesame` }, /key 2 is not base64/],
  [
    "a short key",
    { COUNTERSIGN_SEAL_KEYS: "c2hvcnQ=", COUNTERSIGN_DATABASE_URL: "postgres://127.0.0.1:1/none" },
    /key 1 is shorter than 32 bytes/,
  ],
])("refuses to start with %s", async (_, env, message) => {
  const { status, stderr } = await command(["serve", ...(await shop()).flags], env)
  expect([status, stderr]).toEqual([2, expect.stringMatching(message)])
  expect(stderr).not.toContain(env.COUNTERSIGN_SEAL_KEYS)
})

it("does not start while the ledger is out of reach, and keeps its password to itself", async () => {
  const url = `postgres://user:planted@127.0.0.1:${await freePort()}/ledger`
  const env = { COUNTERSIGN_DATABASE_URL: url, COUNTERSIGN_SEAL_KEYS: newKey() }
  const { status, stderr } = await command(["serve", ...(await shop()).flags], env)
  expect([status, stderr]).toEqual([1, expect.stringContaining("cannot be opened")])
  expect(stderr).not.toContain("planted")
})

describe.skipIf(!hasDatabase)("on PostgreSQL", () => {
  it("refuses to start with a ledger and no keys", async () => {
    const { COUNTERSIGN_DATABASE_URL } = await sharedLedger()
    const { status, stderr } = await command(["serve", ...(await shop()).flags], { COUNTERSIGN_DATABASE_URL })
    expect([status, stderr]).toEqual([2, expect.stringContaining("needs shared seal keys")])
  })

  async function holdingShop() {
    const held: Array<ServerResponse> = []
    const { flags } = await shop((_, response) => held.push(response))
    const dispatched = () => eventually(() => expect(held).toHaveLength(1))
    return {
      flags,
      env: await sharedLedger(),
      dispatched,
      release: () => held.forEach((one) => answerWith(one)),
    }
  }

  it.each(["SIGTERM", "stdin closing"])("finishes and records a dispatched write after %s", async (how) => {
    const { flags, env, dispatched, release } = await holdingShop()
    const server = stdio(flags, env)
    void server.call("refund", await previewed(server, 1))
    await dispatched()
    if (how === "SIGTERM") server.child.kill("SIGTERM")
    else server.child.stdin?.end()
    expect(await ledger(env, "list")).toMatchObject([{ state: "dispatched" }])
    expect(server.child.exitCode).toBeNull()
    release()
    expect((await server.ended).status).toBe(0)
    expect(await ledger(env, "list")).toMatchObject([{ state: "succeeded", status: 200 }])
  })

  it("over HTTP, turns unready on SIGTERM, then answers and records a dispatched write", async () => {
    const { flags, env, dispatched, release } = await holdingShop()
    const server = await replica([...flags, "--shutdown-grace", "1"], env)
    const readiness = async () => (await fetch(new URL("/readyz", server.url))).status
    expect(await readiness()).toBe(200)
    const answer = server.call("refund", await previewed(server, 1))
    await dispatched()
    const stopped = server.stop()
    await eventually(async () => expect(await readiness()).toBe(503))
    await sleep(1000)
    release()
    expect([(await answer).structuredContent, await stopped]).toMatchObject([{ done: true }, 0])
    expect(await ledger(env, "list")).toMatchObject([{ state: "succeeded" }])
  })

  it("loses no pending confirmation in a key rotation, and voids those of a withdrawn key", async () => {
    const [{ api, flags }, env] = [await shop(), await sharedLedger()]
    const [old, fresh] = [newKey(), newKey()]
    const withRing = (...keys: Array<string>) => stdio(flags, { ...env, COUNTERSIGN_SEAL_KEYS: keys.join() })
    const [before, added, promoted, after] = [
      withRing(old),
      withRing(old, fresh),
      withRing(fresh, old),
      withRing(fresh),
    ]
    const steps = [
      [before, added],
      [added, promoted],
      [promoted, after],
      [added, before],
      [promoted, added],
      [after, promoted],
    ] as const
    for (const [order, [issuer, redeemer]] of steps.entries()) {
      const confirmed = await previewed(issuer, order)
      expect((await redeemer.call("refund", confirmed))?.structuredContent).toMatchObject({ done: true })
      expect((await issuer.call("refund", confirmed))?.structuredContent?.outcome?.state).toBe("succeeded")
    }
    const voided = await after.call("refund", await previewed(before, 99))
    expect(voided?.structuredContent?.code).toBe("invalid_confirmation")
    expect(api.arrivals).toHaveLength(steps.length)
  })

  it("lets an operator list, show and resolve outcomes", async () => {
    const { flags } = await shop(({ url }, response) => answerWith(response, url.includes("/2/") ? 503 : 200))
    const env = await sharedLedger()
    const server = stdio(flags, env)
    await server.call("refund", await previewed(server, 1))
    const id = (await server.call("refund", await previewed(server, 2)))?.structuredContent?.outcome?.id ?? ""
    const again = async () => (await server.call("refund", refundOf(2)))?.structuredContent
    const run = (...args: Array<string>) => command(["ledger", ...args], env)
    const refusal = (text: string) => ({ status: 2, stderr: expect.stringContaining(text) })
    expect(await again()).toMatchObject({
      approval: "pending",
      preview: expect.stringContaining("MAY ALREADY HAVE RUN"),
    })

    expect((await run("list")).stdout).toMatch(
      new RegExp(
        ` pending +refund .*\n${id} .* unknown +503 +refund .* POST /orders/2/refund\n.* succeeded +200`,
      ),
    )
    expect(
      await ledger(env, "list", "--state", "unknown", "--tool", "refund", "--since", "2h"),
    ).toMatchObject([{ id }])
    expect(await ledger(env, "list", "--until", "2h")).toEqual([])
    expect(await ledger(env, "show", id)).toMatchObject({ id, state: "unknown", status: 503, level: "token" })
    expect(await run("show", "nothing")).toMatchObject(refusal("There is no confirmation"))
    expect(await run("list", "--since", "lately")).toMatchObject(refusal("--since needs a time"))

    expect(await ledger(env, "resolve", id, "failed")).toMatchObject({
      id,
      state: "failed",
      was: "unknown",
      resolved_by: userInfo().username,
    })
    expect(await run("resolve", id, "succeeded")).toMatchObject(refusal("this one is failed"))
    expect(await again()).not.toHaveProperty("approval")
  })
})
