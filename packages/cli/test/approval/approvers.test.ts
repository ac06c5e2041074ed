import { randomBytes } from "node:crypto"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { SERVER_URL } from "../../../postgres/test/databases.ts"
import { ACCOUNT } from "../../../testing/test/issuer.ts"
import { button, executablePath, shows, useChromium } from "./chromium.ts"
import { overHttp } from "./replicas.ts"
import { CHANGE, listening, OTHER_CHANGE } from "./world.ts"

async function deployed(flags: Array<string> = [], env: Record<string, string> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "approvers-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const config = join(folder, "countersign.yaml")
  writeFileSync(config, "rules:\n  - match: PATCH /*\n    approvers: { groups: [ops] }\n")
  const servers = await overHttp({
    replicas: 2,
    env,
    flags: ["--config", config, "--timeout", "3", ...flags],
  })
  for (const account of [ACCOUNT, "ops-1", "ops-2", "ops-elsewhere"]) {
    servers.issuer.claims.set(account, { groups: ["ops"] })
    servers.issuer.tenants.set(account, account === "ops-elsewhere" ? "hotel-2" : "hotel-1")
  }
  return servers
}

describe.skipIf(!executablePath || !SERVER_URL)(
  "approvers in Chromium, on two replicas",
  { timeout: 60_000 },
  () => {
    const open = useChromium()

    test("a second person approves across a restart, the caller withdraws, and two approvers race", async () => {
      const { ask, call, api, restart, log } = await deployed(["--metrics-port", "0"])
      const [{ link }, other] = [await ask(), await ask(OTHER_CHANGE)]
      const port = /"metricsPort":(\d+)/.exec(log())?.[1] ?? expect.unreachable()
      const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text()
      expect(metrics).toContain("countersign_pending_approvals 2")
      expect(Number(/^countersign_oldest_pending_approval_seconds (.+)/m.exec(metrics)?.[1])).toBeGreaterThan(
        0,
      )
      for (const account of ["guest-13", "ops-elsewhere"]) {
        const stranger = await open(link, account)
        await shows(stranger, "for someone else")
        expect(await stranger.content()).not.toContain("R-1042")
      }
      const caller = await open(other.link, ACCOUNT)
      await caller.getByText("you cannot approve it").waitFor()
      expect(await button(caller, "Approve").count()).toBe(0)
      await button(caller, "Withdraw").click()
      await shows(caller, "Withdrawn")
      expect(await other.repeat()).toMatchObject({ outcome: { state: "declined" } })

      const [one, two] = [await open(link, "ops-1"), await open(link.replace(/\/\w+$/, ""), "ops-2")]
      await two.getByRole("link", { name: "R-1042" }).first().press("Enter")
      await button(two, "Approve").waitFor()
      await restart()
      await button(one, "Approve").click()
      await shows(one, "waiting for the caller")
      expect([await call(CHANGE), api.writes]).toMatchObject([{ guest: "Guest 12" }, 1])

      const raced = await ask(OTHER_CHANGE)
      await Promise.all([one.goto(raced.link), two.goto(raced.link)])
      await Promise.all([button(one, "Approve").click(), button(two, "Decline").click()])
      await Promise.all([one, two].map((page) => shows(page, /Approved|Declined/)))
      const lost = await Promise.all([one, two].map((page) => page.getByText("was not taken").count()))
      await raced.repeat()
      expect([
        [0, 1, 2],
        [1, 0, 1],
      ]).toContainEqual([...lost, api.writes])
    })

    test("an approval after the expiry is not taken, and each event is sent once", async () => {
      const events: Array<unknown> = []
      const receiver = await listening(({ headers }, response) => {
        events.push(String(headers["webhook-id"]).split("_").at(-1))
        response.end()
      })
      const { ask, api } = await deployed(["--approval-timeout", "3", "--notify", receiver], {
        COUNTERSIGN_NOTIFY_SECRET: `whsec_${randomBytes(32).toString("base64")}`,
      })
      const page = await open("about:blank", "ops-1")
      const { link, repeat } = await ask()
      await page.goto(link)
      await expect.poll(repeat, { timeout: 10_000 }).toMatchObject({ code: "invalid_confirmation" })
      await button(page, "Approve").click()
      await shows(page, "Expired")
      expect(api.writes).toBe(0)
      await expect.poll(() => events, { timeout: 10_000 }).toEqual(["requested", "expired"])
    })
  },
)
