import { writeFileSync } from "node:fs"
import { expect, test } from "vitest"
import { approveAt } from "../../src/commands/approve.ts"
import { csvOf } from "../../src/csv.ts"
import { type Way, whoIsAsked } from "../../src/settings/whoIsAsked.ts"
import { countersign, served, stateHome } from "../support.ts"
import { CHANGE, OTHER_CHANGE, startWorld } from "./world.ts"

/** A server whose client cannot ask, and with a `BROWSER` that runs this script if there is one. */
async function waiting(script?: string, more: Array<string> = []) {
  const { flags, api, BROWSER } = await startWorld()
  if (script) writeFileSync(BROWSER, `#!/bin/sh\n${script}\n`)
  const env = { XDG_STATE_HOME: stateHome(), ...(script && { BROWSER }) }
  const { call } = await served([...flags, ...more], env)
  async function ask(args: typeof OTHER_CHANGE = CHANGE) {
    const first = await call("change", args)
    const { confirmation_token } = first.structured
    return { first, repeat: () => call("change", { ...args, confirmation_token }) }
  }
  async function approve(...answers: Array<string | (() => Promise<string>)>) {
    const lines: Array<string> = []
    const next = async (answer = answers.shift() ?? "q") => (typeof answer === "string" ? answer : answer())
    const status = await approveAt({ say: (text) => lines.push(text), ask: () => next() }, env)
    return { status, said: lines.join("\n") }
  }
  return { api, ask, approve, env }
}

test("a person approves one call and declines another at a terminal, and a script cannot", async () => {
  const { api, ask, approve, env } = await waiting()
  const [yes, no] = [await ask(), await ask(OTHER_CHANGE)]
  expect(yes.first.text).toContain("run `countersign approve`")
  expect(await countersign(["approve"], { env, input: "y\ny\n" })).toMatchObject({ status: 2 })
  expect((await approve("q")).said).not.toContain("Call 2")

  const { status, said } = await approve("", "yep", "Y", "n")
  expect(said).toMatch(/Call 1 of 2.*R-1042.*310.*repeats the call.*Call 2 of 2.*311.*Declined/s)
  expect([status, api.writes]).toEqual([0, 0])
  expect((await no.repeat()).structured).toMatchObject({ outcome: { state: "declined" } })
  expect([(await yes.repeat()).structured, api.writes]).toMatchObject([{ guest: "Guest 12" }, 1])
  expect((await approve()).said).toContain("Nothing is waiting")
})

test("says so when another terminal was first", async () => {
  const { ask, approve } = await waiting()
  await ask()
  const late = await approve(() => approve("y").then(() => "n"))
  expect(late).toEqual({ status: 1, said: expect.stringContaining("NOT taken: it was approved elsewhere") })
})

test("a browser that starts and fails leaves the terminal", async () => {
  const { ask, approve, api } = await waiting("exit 3")
  const { first, repeat } = await ask()
  expect([first.structured.approval_url, first.text]).toEqual([
    undefined,
    expect.stringContaining("countersign approve"),
  ])
  await approve("y")
  await repeat()
  expect(api.writes).toBe(1)
})

test("a browser that fails only later leaves the terminal to the repeat", async () => {
  const { ask } = await waiting("sleep 2; exit 3", ["--timeout", "3"])
  const { repeat } = await ask()
  await expect.poll(async () => (await repeat()).text, { timeout: 20_000 }).toContain("countersign approve")
})

test("start-up and doctor say who will be asked", async () => {
  const { flags, BROWSER } = await startWorld()
  const said = "asked in their client, or else on a page in the browser, or else at a terminal"
  expect((await countersign(["serve", ...flags], { env: { BROWSER } })).stderr).toContain(said)
  expect((await countersign(["doctor", ...flags], { env: { BROWSER } })).stdout).toContain(said)
})

test.each<[Way, Parameters<typeof whoIsAsked>[0]["confirmations"], string, boolean]>([
  ["stdio", {}, "the call is refused: set BROWSER", false],
  ["stdio", { level: "token" }, "Nobody is asked", false],
  [
    "stdio",
    { level: "approval", terminal: "local", openBrowser: () => true },
    "in the browser (level approval)",
    true,
  ],
  ["keys", {}, "sign in with their API key", true],
  ["keys", { level: "auto" }, "the model confirms by itself", false],
  ["oauth", {}, "set COUNTERSIGN_APPROVAL_CLIENT_ID", false],
  ["oauth", { approvalClient: { id: "page" } }, "sign in at the issuer", true],
])("with %s and %j: %s", (way, confirmations, text, isAlwaysAPerson) => {
  expect(whoIsAsked({ confirmations }, way)).toEqual({ text: expect.stringContaining(text), isAlwaysAPerson })
})

test("the ledger is exported as JSON lines, and as CSV in which text stays text", async () => {
  const { ask, approve, env } = await waiting()
  await ask()
  await approve("n")
  await ask(OTHER_CHANGE)
  const [jsonl, csv] = await Promise.all(
    ["jsonl", "csv"].map(async (format) => {
      const { stdout } = await countersign(["ledger", "list", "--format", format], { env })
      return stdout.trimEnd().split("\n")
    }),
  )
  expect(jsonl?.map((line) => JSON.parse(line))).toMatchObject([
    { state: "pending" },
    { state: "declined", action: expect.stringContaining("R-1042"), approver: expect.any(String) },
  ])
  expect(csv?.map((line) => line.split(",")[2])).toEqual(["state", "pending", "declined"])
  expect(csvOf([{ a: "=1+1", b: '@x,"y"', c: "\u001b[2J", d: 204 }], ["a", "b", "c", "d", "e"], false)).toBe(
    `'=1+1,"'@x,""y""",\\u001b[2J,204,\n`,
  )
})

test("a server says whom its rules wait for", () => {
  const rules = [{ match: "DELETE /*", approvers: { groups: ["ops"] } }]
  expect(whoIsAsked({ rules }, "oauth").text).toMatch(/wait for a second person: someone with groups ops\.$/)
})
