import { execFile, spawn } from "node:child_process"
import { once } from "node:events"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { connectClient } from "@countersign/testing"
import { expect, it, onTestFinished } from "vitest"
import { browserOn } from "../../library/test/browser.ts"

const BIN = fileURLToPath(new URL("../bin/countersign.js", import.meta.url))

const demo = (...args: Array<string>) =>
  promisify(execFile)(process.execPath, [BIN, "demo", ...args], { env: { BROWSER: "/no/such/browser" } })

it("plays its story without a terminal, in plain text that fits 80 columns", async () => {
  const { stdout, stderr } = await demo()
  expect(stdout).toMatch(
    /360\.00 EUR.*rises by 240\.00 EUR.*Done\..*was used before.*600\.00 EUR.*changed once/s,
  )
  const [before, during, after] = stdout.match(/in house leave on .*/g) ?? []
  expect(stdout.match(/^ +│ 2 writes on /gm)).toHaveLength(2)
  expect([during === before, after]).toEqual([false, before])
  expect(stdout.split("\n").filter((line) => line.length > 80 || /\p{Cc}/u.test(line))).toEqual([])
  expect(stderr).toBe("")
})

it("with --approval, ends by itself and changes nothing when nobody decides", async () => {
  expect((await demo("--approval")).stdout).toMatch(/rises by 240\.00 EUR.*expired.*did not change/s)
})

it.each([
  ["approve", /Done\..*was used before.*changed once/s],
  ["decline", /declined.*The\s+guest\s+changed\s+their\s+mind.*did not change/s],
] as const)("with --approval, tells the terminal and the page what came of %s", async (decision, told) => {
  const { visit, decide } = browserOn()
  let page = ""
  const story = spawn(process.execPath, [BIN, "demo", "--approval"], { env: { BROWSER: process.execPath } })
  let printed = ""
  for await (const line of createInterface(story.stdout)) {
    printed += `${line}\n`
    if (line.includes("?secret="))
      await decide((page = line.trim()), decision, "The guest changed their mind")
    if (line.includes("To try this hotel") && decision === "approve")
      expect((await visit(page)).text).toContain("ran once, and succeeded")
  }
  expect(printed).toMatch(told)
})

it("with --serve, prints what an assistant needs, and stops on a signal", async () => {
  const server = spawn(process.execPath, [BIN, "demo", "--serve"])
  onTestFinished(() => void server.kill())
  let printed = ""
  for await (const line of createInterface(server.stdout))
    if ((printed += `${line}\n`).includes("Ctrl+C")) break
  const [, url = "", token] = /--transport http hotel (\S+).*?Bearer (\w+)/s.exec(printed) ?? []
  const { call } = await connectClient(url, { token })
  expect((await call("find_reservation", { query: "guest08@example.com" })).structured.count).toBe(1)
  server.kill("SIGINT")
  expect(await once(server, "exit")).toEqual([0, null])
})
