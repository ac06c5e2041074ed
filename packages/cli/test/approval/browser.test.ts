import { describe, expect, test } from "vitest"
import { SERVER_URL } from "../../../postgres/test/databases.ts"
import { ACCOUNT } from "../../../testing/test/issuer.ts"
import { button, executablePath, shows, useChromium } from "./chromium.ts"
import { overHttp } from "./replicas.ts"
import { auditsIn, CHANGE, overStdio } from "./world.ts"

describe.skipIf(!executablePath)("in Chromium", () => {
  const open = useChromium()

  describe.each([
    {
      name: "stdio",
      approver: "local user",
      stranger: "Look for the tab",
      start: (flags: Array<string> = []) => overStdio(["--confirm", "approval", ...flags]),
    },
    {
      name: "two replicas",
      approver: ACCOUNT,
      stranger: "for someone else",
      start: (flags: Array<string> = []) => overHttp({ replicas: 2, flags }),
      skip: !SERVER_URL,
    },
  ])("over $name", ({ start, approver, stranger, skip }) => {
    const it = test.skipIf(skip)

    it("the wrong person sees nothing, and the right one approves with a double click, once", async () => {
      const { ask, opened, api, log } = await start()
      const { link, repeat } = await ask()
      const wrong = await open(link, "guest-13")
      await shows(wrong, stranger)
      expect(await wrong.content()).not.toMatch(/R-1042|name="decision"/)

      const [page, secondTab] = [await open(await opened(link)), await open(await opened(link))]
      expect(await page.getByRole("row", { name: "room" }).innerText()).toMatch(/"204"\s+"310"/)
      const repeats = Promise.all([repeat(), repeat()])
      await button(page, "Approve").dblclick()
      await shows(page, "Done")
      await button(secondTab, "Decline").click()
      await secondTab.getByText("Your decline was not taken").waitFor()
      expect(await repeats).toContainEqual(expect.objectContaining({ guest: "Guest 12" }))
      expect([await repeat(), api.writes]).toMatchObject([{ outcome: { state: "succeeded" } }, 1])
      await expect
        .poll(() => auditsIn(log()))
        .toMatchObject([{ outcome: "succeeded", level: "info", confirmationLevel: "approval", approver }])
    })

    it("markup shows as text, and a decline by keyboard is recorded before any repeat", async () => {
      const { ask, opened, api, log } = await start()
      const markup = "</pre><img src=x><button>Approve</button>"
      const { link, repeat } = await ask({ ...CHANGE, body: { [markup]: `${markup}\u202e\u0007` } })
      const page = await open(await opened(link))
      expect(await page.locator("main").innerText()).toContain(`${markup}\\u202e\\u0007`)
      expect(await page.locator("main img, main button").count()).toBe(2)
      // The policy lets our own style in.
      expect(await page.evaluate("getComputedStyle(document.querySelector('dl')).display")).toBe("grid")

      await page.getByLabel("tell the assistant why").fill("Wrong room")
      await page.keyboard.press("Tab")
      await page.keyboard.press("Enter")
      await shows(page, "Declined")
      await expect.poll(() => auditsIn(log())).toMatchObject([{ outcome: "declined", approver }])
      expect([await repeat(), api.writes]).toMatchObject([
        { outcome: { state: "declined", reason: "Wrong room" } },
        0,
      ])
      expect(auditsIn(log())).toHaveLength(1)
    })

    it("an approval after the expiry runs nothing", async () => {
      const { ask, opened, api } = await start(["--approval-timeout", "5"])
      const page = await open("about:blank")
      const { link, repeat } = await ask()
      await page.goto(await opened(link))
      // The repeat waits for a decision, and so ends at the expiry.
      expect(await repeat()).toMatchObject({ code: "invalid_confirmation" })
      // On a very slow machine the time was up before the page had loaded.
      if (await button(page, "Approve").isVisible()) await button(page, "Approve").click()
      await shows(page, "Expired")
      expect([await repeat(), api.writes]).toMatchObject([{ code: "invalid_confirmation" }, 0])
    })
  })
})
