import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"
import { once } from "node:events"
import { createInterface } from "node:readline"
import { connectClient } from "@countersign/testing"
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest"
import { browserOn } from "../../library/test/browser.ts"
import { askingOnPage } from "../src/demo/askingOnPage.ts"
import { playStory } from "../src/demo/story.ts"
import { BIN, countersign } from "./support.ts"

it("plays its story without a terminal, in plain text that fits 80 columns", async () => {
  const { status, stdout, stderr } = await countersign(["demo"])
  expect(stdout).toMatch(
    /360\.00 EUR.*rises by 240\.00 EUR.*Done\..*was used before.*600\.00 EUR.*changed once/s,
  )
  const [before, during, after] = stdout.match(/in house leave on .*/g) ?? []
  expect(stdout.match(/^ +│ 2 writes on /gm)).toHaveLength(2)
  expect([during === before, after]).toEqual([false, before])
  expect(stdout.split("\n").filter((line) => line.length > 80 || /\p{Cc}/u.test(line))).toEqual([])
  expect([status, stderr]).toEqual([0, ""])
})

it("with --approval, tells the terminal and the page what came of a yes", async () => {
  const { visit, decide } = browserOn()
  let page = ""
  const story = spawn(process.execPath, [BIN, "demo", "--approval"], { env: { BROWSER: process.execPath } })
  let printed = ""
  for await (const line of createInterface(story.stdout)) {
    printed += `${line}\n`
    if (line.includes("?secret=")) await decide((page = line.trim()), "approve")
    if (line.includes("To try this hotel"))
      expect((await visit(page)).text).toContain("ran once, and succeeded")
  }
  expect(printed).toMatch(/Done\..*was used before.*changed once/s)
})

// A hotel takes seconds to open, so the stories that change nothing share this one.
describe("with --serve", () => {
  let server: ChildProcessWithoutNullStreams
  let printed = ""
  const after = (label: string) => new RegExp(`${label}(\\S+)`).exec(printed)?.[1] ?? ""
  const instance = () => ({ baseUrl: after("GUESTCRAFT_BASE_URL="), apiKey: after("GUESTCRAFT_API_KEY=") })

  beforeAll(async () => {
    server = spawn(process.execPath, [BIN, "demo", "--serve"])
    for await (const line of createInterface(server.stdout))
      if ((printed += `${line}\n`).includes("Ctrl+C")) break
  })
  afterAll(() => void server.kill())

  async function toldWith(browser: Parameters<typeof askingOnPage>[1]): Promise<string> {
    const write = vi.spyOn(process.stdout, "write").mockReturnValue(true)
    onTestFinished(() => write.mockRestore())
    const assistant = await askingOnPage(instance(), browser)
    await playStory(assistant).finally(() => assistant.close())
    return write.mock.calls.map(([text]) => text).join("")
  }

  it("the page's story ends by itself and changes nothing when nobody decides", async () => {
    expect(await toldWith(undefined)).toMatch(/rises by 240\.00 EUR.*expired.*did not change/s)
  })

  it("the page's story tells what came of a no", async () => {
    const decline = async (page: string) => {
      void browserOn().decide(page, "decline", "The guest changed their mind")
      return true
    }
    expect(await toldWith(decline)).toMatch(/declined.*The\s+guest\s+changed\s+their\s+mind.*did not change/s)
  })

  it("prints what an assistant needs, and stops on a signal", async () => {
    const { call } = await connectClient(after("MCP  +"), { token: after("API key +") })
    expect((await call("find_reservation", { query: "guest08@example.com" })).structured.count).toBe(1)

    const words = /countersign (connect .*)/.exec(printed)?.[1]?.split(" ") ?? []
    const { baseUrl, apiKey } = instance()
    const env = { GUESTCRAFT_BASE_URL: baseUrl, GUESTCRAFT_API_KEY: apiKey }
    expect((await countersign([...words, "--print"], { env })).stdout).toContain(baseUrl)

    server.kill("SIGINT")
    expect(await once(server, "exit")).toEqual([0, null])
  })
})
