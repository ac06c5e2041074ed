import { execFile } from "node:child_process"
import { once } from "node:events"
import { get } from "node:http"
import { promisify } from "node:util"
import { expect, test } from "vitest"
import { BIN, environment } from "../support.ts"
import { answer, auditsIn, CHANGE, OTHER_CHANGE, MODERN, overStdio, startWorld } from "./world.ts"

const run = (args: Array<string>, env: Record<string, string | undefined>) =>
  promisify(execFile)(process.execPath, [BIN, ...args], { env: { ...environment(), ...env } })
const RAN = { guest: "Guest 12" }

test("a model that holds all it was sent, and can make HTTP requests, cannot get the write to run", async () => {
  const { ask, api, opened, results, log } = await overStdio(["--confirm", "approval", "--timeout", "3"])
  const { link, repeat } = await ask()
  const page = await (await fetch(link)).text()
  expect(page).toContain("Look for the tab")
  expect(page).not.toMatch(/<form|R-1042/)

  const held = JSON.stringify([results, log(), page])
  for (const guess of new Set([
    "",
    ...(held.match(/[\w.-]{16,}/g) ?? []),
    ...(held.match(/[\w-]{16,}/g) ?? []),
  ]))
    expect((await answer(`${link}?secret=${guess}`, "approve")).status).toBe(403)
  expect([await repeat(), api.writes]).toMatchObject([{ approval: "pending" }, 0])

  const own = await opened(link)
  await answer(own, "approve")
  expect([await repeat(), api.writes]).toMatchObject([RAN, 1])
  expect(JSON.stringify([results, log()])).not.toContain(new URL(own).searchParams.get("secret"))
})

test("the secret opens one approval, at one host, and decides only by a POST from the page", async () => {
  const { ask, opened } = await overStdio()
  const [own, other] = [await opened((await ask()).link), (await ask(OTHER_CHANGE)).link]
  expect((await answer(other + new URL(own).search, "approve")).status).toBe(403)
  expect((await answer(own, "approve", "https://other.example")).status).toBe(403)
  expect((await answer(own, "perhaps")).status).toBe(403)
  const [rebound] = await once(get(own, { headers: { host: "other.example" } }), "response")
  expect(rebound.resume().statusCode).toBe(404)
  const page = await fetch(`${own}&decision=approve`)
  expect(await page.text()).toContain("<form")
  expect(page.headers.get("content-security-policy")).toMatch(/default-src 'none'.*frame-ancestors 'none'/)
})

test.each([
  ["2025", {}],
  ["2026", MODERN],
])("a %s client is sent to the page by URL elicitation", async (_, era) => {
  const options = { ...era, capabilities: { elicitation: { url: {} } } }
  const { client, call, api, opened } = await overStdio(undefined, options)
  let action: "accept" | "decline" = "accept"
  let page = ""
  client.setRequestHandler("elicitation/create", async ({ params }) => {
    page = await opened(params.mode === "url" ? params.url : "no link")
    if (action === "accept") setTimeout(() => void answer(page, "approve"), 100)
    return { action }
  })
  expect(await call()).toMatchObject(RAN)
  action = "decline"
  expect(await call()).toMatchObject({ outcome: { state: "declined" } })
  expect([(await answer(page, "approve")).status, api.writes]).toEqual([409, 1])
})

test("--confirm ask falls up to the page", async () => {
  const { ask, opened, log } = await overStdio(["--confirm", "ask"])
  await answer(await opened((await ask()).link), "decline")
  await expect.poll(() => auditsIn(log())).toMatchObject([{ outcome: "declined", approver: "local user" }])
})

test("the page lifts the block after an unknown outcome, and warns of it", async () => {
  const { call, ask, api, opened } = await overStdio(["--confirm", "auto"])
  api.status = 503
  const { confirmation_token } = await call()
  expect(await call({ ...CHANGE, confirmation_token })).toMatchObject({ outcome: { state: "unknown" } })
  api.status = 200
  const { link, repeat } = await ask()
  const page = await opened(link)
  expect(await (await fetch(page)).text()).toContain("MAY ALREADY HAVE RUN")
  await answer(page, "approve")
  expect([await repeat(), api.writes]).toMatchObject([RAN, 2])
})

test("the call command waits for the page", async () => {
  const { flags, BROWSER, opened, api } = await startWorld()
  const called = run(
    ["call", "change", "--args", JSON.stringify(CHANGE), "--confirm", "approval", ...flags],
    { BROWSER },
  )
  const page = await opened("http:")
  await answer(page, "approve")
  // As the page does by itself. The command stays up until it has been told.
  await expect
    .poll(async () => (await fetch(page)).text(), { interval: 1000, timeout: 20_000 })
    .toContain("Done")
  const { stdout, stderr } = await called
  expect([JSON.parse(stdout), api.writes]).toMatchObject([RAN, 1])
  expect(stderr).not.toContain("secret")
})

test("a browser that does not start refuses the call", async () => {
  const { flags } = await startWorld()
  const args = ["call", "change", "--args", JSON.stringify(CHANGE), "--confirm", "approval", ...flags]
  await expect(run(args, { BROWSER: flags[1] })).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringContaining("no browser could be opened"),
  })
})

test.each([
  [[], { BROWSER: "/no/such/browser" }, "no such program"],
  [["--http", "--port", "0"], { COUNTERSIGN_APPROVAL_CLIENT_ID: "page" }, "OAuth callers"],
  [
    ["--approval-timeout", "0.1"],
    { BROWSER: process.execPath },
    "--approval-timeout must be a number from 1 to 86400",
  ],
])("refuses to start with %j and %j", async (more, env, message) => {
  const { flags } = await startWorld()
  await expect(run(["serve", "--confirm", "approval", ...flags, ...more], env)).rejects.toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  })
})
