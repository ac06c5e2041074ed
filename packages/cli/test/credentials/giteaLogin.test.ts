import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { chromium } from "playwright-core"
import { expect, it, onTestFinished } from "vitest"
import { freePort } from "../../scripts/faultRun/Postgres.ts"
import { BIN } from "../../scripts/faultRun/StdioProcess.ts"
import { GITEA as root, GITEA_FLAGS as api, newApplication, newPerson } from "../giteaAdmin.ts"
import { countersign } from "../support.ts"

const { TEST_CHROMIUM: executablePath = "" } = process.env

it.runIf(root && executablePath)(
  "signs in to Gitea with a client secret, and works as that person",
  async () => {
    const [{ username, signIn }, port] = [await newPerson(), String(await freePort())]
    const { client_id, client_secret } = await newApplication(`http://127.0.0.1:${port}/callback`)
    const env = { XDG_CONFIG_HOME: mkdtempSync(join(tmpdir(), "countersign-")), BROWSER: "/no/such/browser" }
    const flags = ["--token-issuer", root, "--client-id", client_id, "--port", port]
    const login = spawn(process.execPath, [BIN, "login", ...api, ...flags], {
      env: { ...env, COUNTERSIGN_CLIENT_SECRET: client_secret },
    })
    const ended = once(login, "close")
    const browser = await chromium.launch({ executablePath })
    onTestFinished(() => browser.close())
    for await (const line of createInterface(login.stdout)) {
      if (!line.startsWith(root)) continue
      const page = await browser.newPage()
      await page.goto(line)
      await signIn(page)
    }
    expect(await ended).toEqual([0, null])
    const { stdout } = await countersign(["call", "user_get_current", ...api], { env })
    expect(JSON.parse(stdout).login).toBe(username)

    const { status, stdout: findings } = await countersign([
      "doctor",
      ...api,
      "--http",
      "--issuer",
      root,
      "--service-credential",
    ])
    expect([status, findings]).toEqual([1, expect.stringContaining("name no issuer")])
  },
)
