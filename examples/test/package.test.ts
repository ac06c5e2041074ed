// Installs the package as a user would. That needs the npm registry, so it runs only with TEST_PACKAGE set.
import { execFile } from "node:child_process"
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import { promisify } from "node:util"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { connectClient } from "countersign/testing"
import { expect, it, onTestFinished } from "vitest"
import manifest from "../../package.json" with { type: "json" }
import { documentOf, httpServer, sendJson, writeFiles } from "../../packages/openapi/test/support.ts"

const ROOT = fileURLToPath(new URL("../..", import.meta.url))
const run = async (cwd: string, program: string, ...args: Array<string>) =>
  (await promisify(execFile)(program, args, { cwd })).stdout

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

it.runIf(process.env.TEST_PACKAGE).each(Object.entries(SOURCES))(
  "installed from %s, the bin serves and each entry point works with its types",
  { timeout: 240_000 },
  async (_, sourceFrom) => {
    const folder = mkdtempSync(join(tmpdir(), "countersign-package-"))
    onTestFinished(() => rmSync(folder, { recursive: true }))
    const app = join(folder, "app")
    mkdirSync(app)
    writeFileSync(join(app, "package.json"), '{"type": "module"}')
    writeFileSync(join(app, "app.ts"), CONSUMER)
    const others = [
      `effect@${manifest.dependencies.effect}`,
      `@types/node@${manifest.devDependencies["@types/node"]}`,
    ]
    await run(
      app,
      "npm",
      "install",
      "--no-audit",
      "--prefer-offline",
      await sourceFrom(await copyOfTree(folder)),
      ...others,
    )

    await run(
      app,
      join(ROOT, "node_modules/.bin/tsc"),
      "--strict",
      "--module",
      "nodenext",
      "--target",
      "es2023",
      "--lib",
      "esnext,dom",
      "--types",
      "node",
      "app.ts",
    ).catch(({ stdout }) => expect.fail(stdout))
    expect(await run(app, process.execPath, "app.js")).toBe("2 true true function\n")

    const api = await httpServer((response) => sendJson(response, { ok: true }))
    const args = [
      "serve",
      "--openapi",
      writeFiles({ "api.json": documentOf({ "DELETE /t": {} }) }),
      "--base-url",
      api.url,
    ]
    const { call, close } = await connectClient(
      new StdioClientTransport({
        command: join(app, "node_modules/.bin/countersign"),
        args,
        env: { XDG_STATE_HOME: folder },
        stderr: "ignore",
      }),
      { answer: "accept" },
    )
    expect((await call("op")).structured).toMatchObject({ ok: true })
    expect(readdirSync(join(folder, "countersign"))).toContain("ledger.db")
    await close()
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
