import { spawnSync } from "node:child_process"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { BIN } from "./support.ts"

const base = { GUESTCRAFT_BASE_URL: "https://hotel.example" }
const keyed = { ...base, GUESTCRAFT_API_KEY: "gc_live_s3cret" }

const guestcraft = (args: Array<string>, env: Record<string, string> = {}) =>
  spawnSync(process.execPath, [BIN, "guestcraft", ...args], { env, encoding: "utf8" })

it("prints its usage", () => {
  expect(guestcraft(["--help"])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("GUESTCRAFT_WORKSPACE_ID"),
  })
})

it.each([
  [[], {}, "GUESTCRAFT_BASE_URL must be"],
  [[], base, "exactly one of GUESTCRAFT_API_KEY and GUESTCRAFT_ORGANIZATION_TOKEN"],
  [[], { ...base, GUESTCRAFT_API_KEY: "s3cret" }, "GUESTCRAFT_API_KEY must be gc_live_"],
  [["--http"], keyed, "Unset GUESTCRAFT_API_KEY"],
  [["--http", "--confirm", "approval"], base, "Use --confirm ask"],
  [["--port", "1"], keyed, "--port needs --http"],
])("exits 2 for %j with %j", (args, env, message) => {
  const { status, stderr } = guestcraft(args, env)
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)])
  expect(stderr).not.toContain("s3cret")
})

it("names the mistake in a file of assumptions", () => {
  const folder = mkdtempSync(join(tmpdir(), "guestcraft-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const file = join(folder, "assumptions.yaml")
  writeFileSync(file, "\uFEFFvalues:\r\n  drity: soiled\r\n")
  expect(guestcraft(["--assumptions", file], keyed)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/assumptions.yaml.*drity.*dirty/s),
  })
})
