// Installs the package as a user would. That needs the npm registry, so it runs only with TEST_PACKAGE set.
import { execFile } from "node:child_process"
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import { promisify } from "node:util"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { connectClient } from "countersign/testing"
import { beforeAll, describe, expect, it, onTestFinished } from "vitest"
import manifest from "../../package.json" with { type: "json" }
import { answerWith, startApi } from "../../packages/cli/scripts/faultRun/CountingApi.ts"
import { writeNotesDocument } from "../../packages/openapi/test/support.ts"

const ROOT = fileURLToPath(new URL("../..", import.meta.url))
const execute = promisify(execFile)
const run = async (cwd: string, program: string, ...args: Array<string>) =>
  (await execute(program, args, { cwd })).stdout

const CONSUMER = `
import { createCountersignHandler, defineTool, Ledger } from "countersign"
import { createGuestCraftMcpHandler } from "countersign/guestcraft"
import { layerPostgres } from "countersign/postgres"
import { connectClient } from "countersign/testing"
import { Context, Effect, Layer, Schema } from "effect"

const tool = defineTool({ name: "add", description: "", effect: "read", input: Schema.Struct({ n: Schema.Int }), handler: ({ n }) => Effect.succeed(n + 1) })
const handler = createCountersignHandler({ authenticate: () => ({ binding: "b" }), tools: [tool], observers: { onAudit: ({ tool }) => void tool } })
const { text } = await (await connectClient(handler)).call("add", { n: 1 })
await handler.close()
const sharesEffect = Object.getPrototypeOf(layerPostgres({ url: "" })) === Object.getPrototypeOf(Layer.empty)
console.log(text, sharesEffect, Context.isKey(Ledger), typeof createGuestCraftMcpHandler)
// @ts-expect-error The types are real, and not any.
void (() => createCountersignHandler({ openapi: 7 }))
`

const SCRIPT = 'const id: number = 1; await api.edit({ path: { id }, body: { text: "New" } })'

/** Plans and applies the script, or with an id undoes it. Each run is a process of its own. */
const JOB = `
import { createCountersignServers } from "countersign"
import { layerLocalLedger } from "countersign/sqlite"
import { connectClient } from "countersign/testing"

const [openapi, baseUrl, id] = process.argv.slice(2)
const ledger = layerLocalLedger({ folder: "ledger" })
const servers = createCountersignServers({ openapi, baseUrl, confirmations: { ledger } })
const { call } = await connectClient(servers, { answer: "accept" })
const planned = await (id ? call("plan_undo", { id }) : call("run_script", { code: ${JSON.stringify(SCRIPT)} }))
const { plan } = planned.structured as { plan: { id: string } }
console.log(JSON.stringify((await call("apply_plan", { plan: plan.id })).structured))
await servers.close()
`

/** An API with one note. */
async function startNotes() {
  const note = { id: 1, text: "Old" }
  const api = await startApi(({ body }, response) =>
    answerWith(response, 200, Object.assign(note, JSON.parse(body || "{}"))),
  )
  onTestFinished(() => api.close())
  const openapi = writeNotesDocument()
  return { note, openapi, url: api.url }
}

/** Packing builds anew, so it is done in a copy, away from the build that other tests are running. */
async function copyOfTree(folder: string): Promise<string> {
  const copy = join(folder, "source")
  for (const file of (await run(ROOT, "git", "ls-files", "--cached", "--others", "--exclude-standard"))
    .trim()
    .split("\n"))
    cpSync(join(ROOT, file), join(copy, file))
  return copy
}

const SOURCES = {
  async "npm pack"(copy: string) {
    cpSync(join(ROOT, "dist"), join(copy, "dist"), { recursive: true })
    // Without its prepare script, since what that makes is already here.
    writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }))
    return join(copy, (await run(copy, "npm", "pack", "--silent")).trim())
  },
  async git(copy: string) {
    await run(
      copy,
      "sh",
      "-c",
      "git init -q && git add -A && git -c user.name=test -c user.email=test@example.test commit -qm test",
    )
    return `git+${pathToFileURL(copy).href}`
  },
}

describe.runIf(process.env.TEST_PACKAGE).each(Object.entries(SOURCES))(
  "installed from %s",
  (source, sourceFrom) => {
    let app = ""
    let warnings = ""
    const bin = () => join(app, "node_modules/.bin/countersign")
    const install = (...packages: Array<string>) =>
      execute("npm", ["install", "--no-audit", "--prefer-offline", ...packages], { cwd: app })
    const countersign = (...args: Array<string>) =>
      execute(bin(), args, { cwd: app, env: { PATH: process.env.PATH, XDG_STATE_HOME: app } })

    beforeAll(async () => {
      const folder = mkdtempSync(join(tmpdir(), "countersign-package-"))
      app = join(folder, "app")
      mkdirSync(app)
      const files = {
        "package.json": '{"type": "module"}',
        "app.ts": CONSUMER,
        "job.ts": JOB,
        script: SCRIPT,
      }
      for (const [name, text] of Object.entries(files)) writeFileSync(join(app, name), text)
      const installed = await install(
        await sourceFrom(await copyOfTree(folder)),
        `effect@${manifest.dependencies.effect}`,
        `@types/node@${manifest.devDependencies["@types/node"]}`,
      )
      warnings = installed.stderr
      const flags = "--strict --module nodenext --target es2023 --lib esnext,dom --types node".split(" ")
      await run(app, join(ROOT, "node_modules/.bin/tsc"), ...flags, "app.ts", "job.ts").catch(({ stdout }) =>
        expect.fail(stdout),
      )
      return () => rmSync(folder, { recursive: true })
    }, 240_000)

    it("each entry point works with its types, and no engine is warned of", async () => {
      expect(await run(app, process.execPath, "app.js")).toBe("2 true true function\n")
      expect(warnings).not.toContain("EBADENGINE")
    })

    it("the command serves", async () => {
      const { note, openapi, url } = await startNotes()
      const args = ["serve", "--openapi", openapi, "--base-url", url]
      const server = { command: bin(), args, env: { XDG_STATE_HOME: app }, stderr: "ignore" } as const
      const { call, close } = await connectClient(new StdioClientTransport(server), { answer: "accept" })
      await call("edit", { path: { id: 1 }, body: { text: "Served" } })
      await close()
      expect(note.text).toBe("Served")
    })

    it("the command applies a script's plan, and undoes it from the local ledger", async () => {
      const { note, openapi, url } = await startNotes()
      const flags = ["--openapi", openapi, "--base-url", url, "--yes"]
      const { outcome } = JSON.parse((await countersign("run", "script", ...flags)).stdout)
      expect([outcome.state, note.text]).toEqual(["succeeded", "New"])
      await countersign("undo", outcome.id, ...flags)
      expect(note.text).toBe("Old")
      expect((await countersign("ledger", "list", "--json")).stdout).toContain(outcome.id)
    })

    it("the library does the same", async () => {
      const { note, openapi, url } = await startNotes()
      const job = async (...id: Array<string>) =>
        JSON.parse(await run(app, process.execPath, "job.js", openapi, url, ...id)).outcome
      const outcome = await job()
      expect([outcome.state, note.text]).toEqual(["succeeded", "New"])
      expect([(await job(outcome.id)).state, note.text]).toEqual(["succeeded", "Old"])
      expect(readdirSync(join(app, "ledger"))).toContain("ledger.db")
    })

    it.runIf(source === "npm pack")(
      "the demo plays once its database is added, as it advises",
      { timeout: 120_000 },
      async () => {
        const { code, stderr } = await countersign("demo").catch((error) => error)
        const [, database = ""] = /npm install (\S+)/.exec(stderr) ?? []
        expect([code, database]).toEqual([2, expect.stringContaining("pglite@")])
        await install(database)
        expect((await countersign("demo")).stdout).toContain("changed once")
      },
    )
  },
)

it("importing the library loads no PostgreSQL driver, command or demo", () => {
  const built = readdirSync(join(ROOT, "dist/lib"))
  const reached = new Set(["library.js"])
  const texts: Array<string> = []
  for (const file of reached) {
    texts.push(readFileSync(join(ROOT, "dist/lib", file), "utf8"))
    for (const other of built) if (texts.at(-1)?.includes(`"./${other}"`)) reached.add(other)
  }
  expect(texts.join()).toContain("packages/core/src/Pipeline.ts")
  expect(
    texts.join().match(/sql-pg|pglite|effect\/sql|packages\/(cli|hotel-api|postgres|guestcraft)\//),
  ).toBeNull()
})

it("the package's types need no package that an install lacks", () => {
  const reached = new Set(Object.values(manifest.exports).map(({ types }) => join(ROOT, types)))
  const needed = new Set<string>()
  for (const file of reached)
    for (const [, name = ""] of readFileSync(file, "utf8").matchAll(/(?:from |import\()"([^"]+)"/g))
      if (name.startsWith(".")) reached.add(join(dirname(file), name.replace(/\.[jt]s$/, ".d.ts")))
      else if (!name.startsWith("node:")) needed.add(/^(@[^/]+\/)?[^/]+/.exec(name)?.[0] ?? "")
  expect(needed).toContain("effect")
  expect([...needed].filter((name) => !(name in manifest.dependencies))).toEqual([])
})
