// Needs a Gitea of its own: TEST_GITEA_URL is its root, and TEST_GITEA_TOKEN an administrator's token.
import { spawn } from "node:child_process"
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { mkdtempSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { chromium } from "playwright-core"
import { expect, it, onTestFinished } from "vitest"
import { freePort } from "../../scripts/faultRun/Postgres.ts"
import { BIN } from "../../scripts/faultRun/StdioProcess.ts"
import { countersign } from "../support.ts"

const { TEST_GITEA_URL: root = "", TEST_GITEA_TOKEN: token, TEST_CHROMIUM: executablePath = "" } = process.env

async function post(path: string, body: object): Promise<Record<string, string>> {
  const headers = { authorization: `token ${token}`, "content-type": "application/json" }
  return JSON.parse(
    await (
      await fetch(`${root}/api/v1${path}`, { method: "POST", headers, body: JSON.stringify(body) })
    ).text(),
  )
}

it.runIf(root && executablePath)(
  "signs in to Gitea with a client secret, and works as that person",
  async () => {
    const [username, password] = [`u${Date.now()}`, randomUUID()]
    await post("/admin/users", {
      username,
      password,
      email: `${username}@example.com`,
      must_change_password: false,
    })
    const port = String(await freePort())
    const { client_id = "", client_secret } = await post("/user/applications/oauth2", {
      name: username,
      confidential_client: true,
      redirect_uris: [`http://127.0.0.1:${port}/callback`],
    })
    const api = ["--openapi", `${root}/swagger.v1.json`, "--base-url", `${root}/api/v1`]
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
      await page.fill("#user_name", username)
      await page.fill("#password", password)
      await page.press("#password", "Enter")
      await page.click("#authorize-app")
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
