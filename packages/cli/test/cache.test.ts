import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "vitest"
import { documentOf, httpServer, sendJson, writeFiles } from "../../openapi/test/support.ts"
import { served } from "./support.ts"

const CREDENTIAL = "the-credential"

async function largeApi() {
  const api = await httpServer((response) => sendJson(response, { ok: true }))
  const openapi = writeFiles({
    "api.json": documentOf(
      { "GET /t": { parameters: [{ $ref: "part.json" }] }, "GET /u": { operationId: "other" } },
      { "x-padding": "x".repeat(300_000) },
    ),
    "part.json": { name: "first", in: "query" },
  })
  const home = join(dirname(openapi), "cache")
  const start = (era: "2025" | "2026", ...more: Array<string>) =>
    served(
      ["--openapi", openapi, "--base-url", api.url, ...more],
      { XDG_CACHE_HOME: home, COUNTERSIGN_TOKEN: CREDENTIAL },
      { era },
    )

  /** All that one start tells a client. */
  async function told(era: "2025" | "2026" = "2025", ...more: Array<string>): Promise<string> {
    const { client, close } = await start(era, ...more)
    const all = [
      client.getInstructions(),
      (await client.listTools()).tools,
      (await client.listResources()).resources,
    ]
    await close()
    return JSON.stringify(all)
  }
  const entry = () => join(home, "countersign", readdirSync(join(home, "countersign"))[0] ?? "")
  return {
    start,
    told,
    entry,
    change: (name: string) =>
      writeFileSync(join(dirname(openapi), "part.json"), JSON.stringify({ name, in: "query" })),
  }
}

it("a second start tells a client the same, from an entry that only its owner can read", async () => {
  const { told, entry } = await largeApi()
  const first = await told()
  const { mode, ino } = statSync(entry())
  expect([await told("2025"), await told("2026")]).toEqual([first, first])
  expect([mode & 0o777, statSync(entry()).ino, readFileSync(entry(), "utf8").includes(CREDENTIAL)]).toEqual([
    0o600,
    ino,
    false,
  ])
})

it("is never stale: not after a change to any file or setting, nor when it is damaged", async () => {
  const { told, entry, change } = await largeApi()
  await told()
  change("later")
  const changed = await told()
  expect(changed).toContain("later")
  writeFileSync(entry(), readFileSync(entry(), "utf8").replace("later", "wrong"))
  expect([await told(), readFileSync(entry(), "utf8").includes("wrong")]).toEqual([changed, false])
  expect(await told("2025", "--exclude", "other")).not.toContain("other")
})

it("calls the tools that it listed, even if the file changes in between", async () => {
  const { told, start, change } = await largeApi()
  await told()
  const { call, client } = await start("2026")
  await client.listTools()
  change("later")
  expect((await call("op", { query: { first: "1" } })).structured).toEqual({ ok: true })
})
