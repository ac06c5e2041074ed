import { readFileSync } from "node:fs"
import { join } from "node:path"
import { parse } from "@decimalturn/toml-patch"
import { expect, it } from "vitest"
import { scratchFolder } from "../credentials/scratch.ts"
import { countersign } from "../support.ts"

const instance = { GUESTCRAFT_BASE_URL: "https://hotel.example" }

it("connects the GuestCraft profile, and a second run replaces its instance and credential", async () => {
  const CODEX_HOME = scratchFolder()
  const connect = (env: object) =>
    countersign(["connect", "codex", "guestcraft", "--read-only"], {
      env: { CODEX_HOME, ...instance, ...env },
    })
  await connect({ GUESTCRAFT_ORGANIZATION_TOKEN: "gc_org_planted", GUESTCRAFT_WORKSPACE_ID: "ws_coast" })
  expect((await connect({ GUESTCRAFT_API_KEY: "gc_live_planted" })).stdout).toContain("asked, in Codex CLI")
  expect(parse(readFileSync(join(CODEX_HOME, "config.toml"), "utf8")).mcp_servers.guestcraft).toEqual({
    command: expect.any(String),
    args: [expect.stringContaining("countersign.js"), "guestcraft", "--read-only"],
    env: instance,
    env_vars: ["XDG_STATE_HOME", "XDG_CONFIG_HOME", "GUESTCRAFT_API_KEY"],
  })
})

it.concurrent.each([
  [["guestcraft"], "Set exactly one of GUESTCRAFT_API_KEY"],
  [["guestcraft", "--openapi", "api.json"], "--openapi cannot go with guestcraft"],
  [["guestcraft", "--http"], "connect with --url"],
  [["--url", "https://mcp.example", "--read-only"], "--read-only cannot go with --url"],
  [["https://mcp.example"], "as --url"],
])("refuses %j", async (args, cause) => {
  const { status, stderr } = await countersign(["connect", "codex", "--print", ...args], { env: instance })
  expect([status, stderr]).toEqual([2, expect.stringContaining(cause)])
})
