import { fakeApi, type Respond, testClock } from "@countersign/testing"
import { expect, it, vi } from "vitest"
import { documentOf } from "../../openapi/test/support.ts"
import type { JsonObject } from "../src/index.ts"
import { browserOn } from "./browser.ts"
import { handlerFor } from "./support.ts"

const parameters = [{ name: "id", in: "path", required: true, schema: { type: "string" } }]
const requestBody = { content: { "application/merge-patch+json": { schema: { type: "object" } } } }
const openapi = documentOf({
  "GET /rooms/{id}": { parameters, operationId: "read" },
  "PATCH /rooms/{id}": { parameters, operationId: "change", summary: "Change room", requestBody },
  "DELETE /rooms/{id}": { parameters, operationId: "remove", summary: "Delete room" },
})
const NOTES = Array.from({ length: 30 }, (_, line) => `Line ${line} of the notes`).join("\n")
const ROOM_1 = { path: { id: "1" } }

/** A call that waits, and its person signed in on its page. */
async function shown(name: string, args: JsonObject, onWrite: Respond = () => ({})) {
  const stored = { state: "free", notes: NOTES }
  const { baseUrl, fetch } = fakeApi((request) =>
    request.method === "GET" ? { name: `Suite ${request.path.slice(7)}`, ...stored } : onWrite(request),
  )
  const { now, advance } = testClock()
  const { handler, connect } = handlerFor({ openapi, baseUrl, fetch, now, confirmations: { level: "ask" } })
  const { call } = await connect()
  const { approval_url, confirmation_token } = (await call(name, args)).structured
  const [link, { visit }] = [approval_url as string, browserOn(handler.fetch)]
  const page = await visit(link, { key: "key" })
  return {
    page,
    stored,
    advance,
    reload: () => visit(link),
    answer: (decision: string) => visit(link, { decision, csrf: page.csrf }),
    repeat: () => call(name, { ...args, confirmation_token }),
  }
}

it("names the target, shows the change, and folds the rest", async () => {
  const body = { state: "taken", notes: NOTES.replace("Line 17", "Row 17") }
  const { text, html } = (await shown("change", { ...ROOM_1, body })).page
  expect(text).toMatch(
    /Change room .*Suite 1.*What will change.*state free taken.*- Line 17.*\+ Row 17.*Asked by.*UTC.*The exact request/,
  )
  expect(html.replace(/<details.*<\/details>/s, "")).not.toMatch(/PATCH|Line 2 of|<script/)
})

it("keeps Persian and emoji as they are, and spells an override out from left to right", async () => {
  const name = "علی\u200cرضا 👩\u200d👧"
  const { html } = (await shown("change", { ...ROOM_1, body: { state: `${name}\u202e<b>` } })).page
  expect(html).toContain(`${name}<bdi dir="ltr">\\u202e</bdi>&lt;b&gt;`)
})

it.each([
  [200, /Done Delete room .*Suite 1.*succeeded/],
  [409, /Failed .*HTTP 409/],
  [503, /Outcome unknown .*may or may not have happened/],
])("follows a call that the API answers with %i, also past the approval's time", async (status, outcome) => {
  const { answer, repeat, reload, advance } = await shown("remove", ROOM_1, () =>
    Response.json({}, { status }),
  )
  const waiting = await answer("approve")
  expect(waiting.text).toMatch(/waiting for your assistant Delete room .*Suite 1.* Nothing was sent yet/)
  expect(waiting.html).toContain('http-equiv="refresh"')
  await repeat()
  advance(3_600_000)
  const ended = await reload()
  expect(ended.text).toMatch(outcome)
  expect(ended.html).not.toContain('http-equiv="refresh"')
})

it("says why an approved call was not sent", async () => {
  const { answer, repeat, reload, stored } = await shown("remove", ROOM_1)
  await answer("approve")
  stored.state = "taken"
  await repeat()
  expect((await reload()).text).toMatch(/Not sent .*Why: .*state/)
})

it("says that an approval which nobody used has expired", async () => {
  const { answer, reload, advance } = await shown("remove", ROOM_1)
  await answer("approve")
  advance(900_001)
  expect(await reload()).toMatchObject({ status: 410, text: expect.stringMatching(/Expired .*nothing sent/) })
})

it.each([
  ["approve", "decline", "Your decline was not taken: the call was already approved"],
  ["decline", "approve", "Your approval was not taken: the call was already declined"],
])("after %s, tells that %s was not taken", async (first, second, told) => {
  const { answer } = await shown("remove", ROOM_1)
  await answer(first)
  expect((await answer(first)).text).not.toContain("not taken")
  expect((await answer(second)).text).toContain(told)
})

it("shows a plan's odd step first, a row for each, its progress and its final counts", async () => {
  const steps = Array.from({ length: 30 }, (_, index) => {
    const path = { id: String(index + 1) }
    return index === 24
      ? { name: "remove", arguments: { path } }
      : { name: "change", arguments: { path, body: { state: "taken" } } }
  })
  let fail: (answer: Response) => void = () => {}
  const held = new Promise<Response>((resolve) => (fail = resolve))
  const { page, answer, repeat, reload } = await shown("apply_plan", { steps }, ({ path }) =>
    path === "/rooms/20" ? held : {},
  )
  expect(page.text).toMatch(
    /30 writes.*1 × Delete room.*Suite 25.*29 × Change room.*free -&gt; taken.*Approve all 30/,
  )
  expect(page.html.match(/<details class="step"/g)).toHaveLength(30)
  await answer("approve")
  const running = repeat()
  await vi.waitFor(
    async () => expect((await reload()).text).toContain("19 of 30 succeeded, 1 running, 10 to come"),
    20_000,
  )
  fail(Response.json({}, { status: 422 }))
  await running
  expect((await reload()).text).toMatch(
    /Stopped.*19 of 30 succeeded, 1 failed, 10 not sent failed 20. Change room .*Suite 20.*not sent 21\. .*\/21.*not sent 30\./,
  )
})
