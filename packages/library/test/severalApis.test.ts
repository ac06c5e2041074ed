import type { Fetch, JsonObject } from "@countersign/core"
import { connectClient, fakeApi, sharedConfirmations } from "@countersign/testing"
import { expect, it, onTestFinished } from "vitest"
import { documentOf, INTEGER, jsonBody, parameter } from "../../openapi/test/support.ts"
import {
  type ApiOptions,
  createCountersignHandler,
  createCountersignServers,
  type OneCallerOptions,
} from "../src/index.ts"
import { idOf } from "./tracker.ts"

const id = [parameter("path", "id", INTEGER)]
const openapi = documentOf({
  "GET /notes/{id}": { operationId: "getNote", summary: "Get a note", parameters: id },
  "PATCH /notes/{id}": {
    operationId: "editNote",
    summary: "Edit a note",
    parameters: id,
    ...jsonBody({ type: "object" }),
  },
  "DELETE /notes/{id}": { operationId: "dropNote", summary: "Delete a note", parameters: id },
})
const NOTE = { path: { id: 1 } }

/** An API with one note, which is the same as the others but for its host and its credential. */
function notesAt(name: string, more: ApiOptions = {}) {
  let note: JsonObject = { id: 1, text: `Of ${name}` }
  const { fetch, requests } = fakeApi(({ method, text }) =>
    method === "DELETE"
      ? new Response(null, { status: 503 })
      : (note = { ...note, ...(text && JSON.parse(text)) }),
  )
  const options: ApiOptions = {
    openapi,
    fetch,
    baseUrl: `https://${name}.test`,
    credential: `key-of-${name}`,
    ...more,
  }
  const bearers = () => [...new Set(requests.map(({ headers }) => headers.authorization))]
  return { options, requests, bearers, text: () => note.text }
}

async function serve(options: OneCallerOptions, answer?: "accept") {
  const servers = createCountersignServers({ observers: [], ...options })
  onTestFinished(() => servers.close())
  return connectClient(servers, { answer, era: "2025" })
}

it("runs one script, one plan and its undo across two APIs, each with its own credential", async () => {
  const [staging, live] = [notesAt("staging"), notesAt("live")]
  const { call, questions, client } = await serve(
    { apis: { staging: staging.options, live: live.options } },
    "accept",
  )
  const code = `
    const path = { id: 1 }
    const [one, other] = [await api.staging_get_note({ path }), await api.live_getNote({ path })]
    await api.staging_edit_note({ path, body: { text: other.text } })
    await api.live_edit_note({ path, body: { text: one.text } })`
  const plan = idOf((await call("run_script", { code })).structured.plan)
  await call("apply_plan", { plan })
  expect([staging.text(), live.text()]).toEqual(["Of live", "Of staging"])
  expect(questions).toEqual([
    expect.stringMatching(/^2 writes on staging and live:.*staging: Edit.*live: Edit/s),
  ])
  expect((await call("confirmation_status", { id: plan })).structured.steps).toHaveLength(2)
  await call("apply_plan", { plan: idOf((await call("plan_undo", { id: plan })).structured.plan) })
  expect([staging.text(), live.text()]).toEqual(["Of staging", "Of live"])
  expect([staging.bearers(), live.bearers()]).toEqual([["Bearer key-of-staging"], ["Bearer key-of-live"]])

  await expect(call("getNote", NOTE)).rejects.toThrow("no tool named")
  expect(JSON.stringify(await client.readResource({ uri: "countersign://api/live/notes/1" }))).toContain(
    "Of live",
  )
})

it("holds the server's rules for all, and an API's for its own tools alone", async () => {
  const apis = {
    a: notesAt("a", { rules: [{ match: "*", redact: ["$.text"] }] }).options,
    b: notesAt("b", { exclude: ["editNote"] }).options,
  }
  const { call, client } = await serve({ apis, rules: [{ match: "DELETE /*", deny: true }] })
  const [a, b] = [await call("a_get_note", NOTE), await call("b_get_note", NOTE)]
  expect([a.structured.text, b.structured.text]).toEqual(["[redacted]", "Of b"])
  for (const name of ["a_drop_note", "b_drop_note"])
    expect((await call(name, NOTE)).structured.code).toBe("denied")
  const names = (await client.listTools()).tools.map(({ name }) => name)
  expect(names.filter((name) => name.endsWith("edit_note"))).toEqual(["a_edit_note"])
})

it("searches all, or the one that is named", async () => {
  const { call } = await serve({
    apis: { a1: notesAt("a").options, "b-2": notesAt("b").options },
    listing: "search",
  })
  const found = async (args: JsonObject) =>
    ((await call("search_operations", { limit: 2, ...args })).structured.operations as Array<JsonObject>).map(
      ({ name }) => name,
    )
  expect(await found({ query: "delete a note" })).toEqual(["a1_drop_note", "b_2_drop_note"])
  for (const args of [{ query: "delete a note in B-2" }, { query: "delete a note", api: "b-2" }])
    expect(await found(args)).toEqual(["b_2_drop_note", expect.stringMatching(/^b_2_/)])
  expect((await call("search_operations", { api: "c" })).text).toContain("must be one of: a1, b-2")
})

it("serves the others while one is down, and says so", async () => {
  const down = {
    ...notesAt("down").options,
    openapi: "https://down.test/api.json",
    fetch: fakeApi(() => new Response(null, { status: 404 })).fetch,
  }
  const { call, client } = await serve({ apis: { up: notesAt("up").options, down }, listing: "search" })
  expect((await call("up_get_note", NOTE)).structured.text).toBe("Of up")
  expect((await call("call_read", { name: "down_get_note" })).text).toMatch(
    /The API down has no tools just now.*404/s,
  )
  expect((await call("search_operations", { query: "note" })).structured.unavailable).toEqual({
    down: expect.stringContaining("404"),
  })
  expect(client.getInstructions()).toContain("down, which is down")
})

it("keeps an API's history while it is down, and tells the client when it is up", async () => {
  const confirmations = { ...sharedConfirmations(), level: "token" as const }
  const [up, notes] = [notesAt("up").options, notesAt("late").options]
  await (
    await serve({ apis: { up, late: notes }, confirmations })
  ).confirm("late_edit_note", { ...NOTE, body: { text: "New" } })
  let isUp = false
  const fetch: Fetch = async (url, init) =>
    url.endsWith(".json")
      ? isUp
        ? Response.json(openapi)
        : new Response(null, { status: 404 })
      : (notes.fetch as Fetch)(url, init)
  const late = { ...notes, openapi: "https://late.test/api.json", fetch }
  const { call, client } = await serve({ apis: { up, late }, confirmations })
  const [written] = (await call("confirmation_status")).structured.outcomes as Array<JsonObject>
  expect((await call("plan_undo", { id: idOf(written) })).text).toContain(
    "The API late has no tools just now",
  )
  const told = new Promise((resolve) =>
    client.setNotificationHandler("notifications/tools/list_changed", resolve),
  )
  isUp = true
  await told
  expect((await call("plan_undo", { id: idOf(written) })).structured.plan).toMatchObject({ steps: 1 })
})

it("keeps a block and its history when an API is added, and shows neither to another base URL", async () => {
  const confirmations = { ...sharedConfirmations(), level: "token" as const }
  const [a, b] = [notesAt("a").options, notesAt("b").options]
  await (await serve({ ...a, confirmations })).confirm("drop_note", NOTE)
  const both = await serve({ apis: { a, b }, confirmations })
  expect((await both.call("a_drop_note", NOTE)).structured.code).toBe("blocked")
  expect((await both.call("b_drop_note", NOTE)).structured.confirmation_token).toBeDefined()
  expect((await both.call("confirmation_status")).structured.outcomes).toMatchObject([{ state: "unknown" }])
  const moved = await serve({ apis: { a: { ...a, baseUrl: "https://other.test" }, b }, confirmations })
  expect((await moved.call("confirmation_status")).structured.outcomes).toEqual([])
})

it("over HTTP sends each API only the credential that is for it", async () => {
  const [a, b] = [notesAt("a", { credential: undefined }), notesAt("b", { credential: undefined })]
  const apis = { a: a.options, b: b.options }
  expect(() => createCountersignHandler({ apis })).toThrow("would go to every API")
  const authenticate = () => ({ binding: "one", credential: "for-neither", credentials: { a: "for-a" } })
  const handler = createCountersignHandler({ apis, authenticate })
  onTestFinished(() => handler.close())
  const { call } = await connectClient(handler, { token: "bearer" })
  await Promise.all([call("a_get_note", NOTE), call("b_get_note", NOTE)])
  expect([a.bearers(), b.bearers()]).toEqual([["Bearer for-a"], [undefined]])
})

it.each<[OneCallerOptions, string]>([
  [{ apis: {} }, "names no API"],
  [{ apis: { "My API": { openapi } } }, "cannot name an API"],
  [{ apis: { a: {} } }, "a needs openapi"],
  [{ apis: { git: { openapi }, "git-hub": { openapi } } }, "neither name is the start"],
  [{ apis: { a: { openapi } }, credential: "key" }, "credential cannot go beside apis"],
  [{ apis: { a: { openapi } }, rules: [{ match: "*", hidden: ["query.sudo"] }] }, "under that API"],
])("refuses settings that cannot be meant: %#", (options, message) => {
  expect(() => createCountersignServers(options)).toThrow(message)
})

it("warns of one API's unread pages, although the same list of another has ended", async () => {
  const paged = documentOf({ "GET /notes": { operationId: "list" } })
  const listing = (link: string) => ({
    openapi: paged,
    fetch: async () => Response.json([1], { headers: { link } }),
  })
  const { call } = await serve({
    apis: {
      short: notesAt("short", listing('</notes>; rel="first"')).options,
      long: notesAt("long", listing('</notes?page=2>; rel="next"')).options,
    },
  })
  const { structured } = await call("run_script", { code: "await api.short_list(); await api.long_list()" })
  expect(structured.warnings).toEqual([expect.stringContaining("long_list has more pages")])
})

it("shows, changes and restores each of two accounts at one URL by its own reads", async () => {
  const baseUrl = "https://notes.test"
  const [mine, ours] = [notesAt("mine", { baseUrl }), notesAt("ours", { baseUrl })]
  const { call } = await serve({ apis: { mine: mine.options, ours: ours.options } }, "accept")
  const steps = ["mine", "ours"].map((api) => ({
    name: `${api}_edit_note`,
    arguments: { ...NOTE, body: { text: `New of ${api}` } },
  }))
  const { outcome } = (await call("apply_plan", { steps })).structured
  expect([mine.text(), ours.text()]).toEqual(["New of mine", "New of ours"])
  await call("apply_plan", { plan: idOf((await call("plan_undo", { id: idOf(outcome) })).structured.plan) })
  expect([mine.text(), ours.text()]).toEqual(["Of mine", "Of ours"])
})
