import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtemp, rm } from "node:fs/promises"
import { createRequire } from "node:module"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { expect, it, onTestFinished } from "vitest"
import { byFunction } from "../../src/index.ts"
import { serve } from "../serve.ts"
import { fixture } from "./fixture.ts"

const suite = createRequire(import.meta.url).resolve("@modelcontextprotocol/conformance/dist/index.js")

// The suite itself needs Node 22.
it.skipIf(Number.parseInt(process.versions.node) < 22).each([
  ["2026-07-28", []],
  ["2025-11-25", ["--expected-failures", join(import.meta.dirname, "baseline.yml")]],
])("passes the official suite for %s", { timeout: 120_000 }, async (revision, more) => {
  // The suite calls from the server's own origin, which has to be allowed like any other.
  const { port, close } = await serve()
  await close()
  const { url } = await serve({
    listener: { port },
    allowedOrigins: [`http://127.0.0.1:${port}`],
    tools: [],
    server: fixture,
    authenticator: byFunction(() => ({ binding: "anyone" })),
  })
  const cwd = await mkdtemp(join(tmpdir(), "conformance-"))
  onTestFinished(() => rm(cwd, { recursive: true }))
  const run = spawn(process.execPath, [suite, "server", "--url", url, "--requirements", revision, ...more], {
    cwd,
  })
  const [out, errors, [status]] = await Promise.all([text(run.stdout), text(run.stderr), once(run, "close")])
  expect(status, out + errors).toBe(0)
})
