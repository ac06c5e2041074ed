import { valueAt } from "@countersign/core"
import { type Json, type JsonObject, parseOpenApiDocument, toolCatalog } from "@countersign/library"
import type { Received } from "@countersign/testing"
import { describe, expect, it } from "vitest"
import { mergePatched } from "../src/preview/patches.ts"
import { JSON_PATCH, MERGE_PATCH, ONE, store, type StoreOptions } from "./store.ts"
import { documentOf, INTEGER, jsonBody, STRING, undoWith } from "./support.ts"

const UNDONE = { steps: 1, irreversible: [], state: "succeeded" }
const lasting = (reason: string) => [{ reason: expect.stringContaining(reason) }]

describe("the undo of an edit", () => {
  const thing = { id: 1, name: "a", size: 1, tags: ["x", "y"], address: { city: "Oslo", zip: 1 } }

  it.each<[string, StoreOptions, Json]>([
    ["patch", {}, { name: "b", tags: [] }],
    ["patch", {}, { address: { floor: 2 } }],
    ["patch", { patch: MERGE_PATCH }, { name: null, labels: { tier: "gold" }, address: { zip: 2 } }],
    [
      "patch",
      { patch: JSON_PATCH },
      [
        { op: "remove", path: "/address" },
        { op: "add", path: "/tags/0", value: "z" },
        { op: "move", from: "/name", path: "/a~1b" },
      ],
    ],
    ["put", {}, { id: 1, size: 1, name: "b", extra: true }],
    ["put", { patch: MERGE_PATCH }, { id: 1, size: 1, name: "b", extra: true }],
  ])("restores what %s %j %j changed, and leaves another's change", async (tool, options, body) => {
    const api = await store(thing, options)
    expect(await api.preview(tool, body)).toContain(
      JSON.stringify(body).includes("floor") ? "undo" : "Can be undone",
    )
    const done = await api.write(tool, body)
    api.meddle({ size: 7 })
    expect(await undoWith(api, done)).toEqual(UNDONE)
    expect({ labels: {}, ...(api.held() as JsonObject) }).toEqual({ ...thing, size: 7, labels: {} })
  })

  it("leaves a field that was changed again, and an object that took the place", async () => {
    const api = await store(thing)
    const done = await api.write("patch", { name: "b", size: 2 })
    api.meddle({ name: "c" })
    expect(await undoWith(api, done)).toMatchObject({
      steps: 1,
      irreversible: lasting("name has been changed again"),
    })
    expect(api.held()).toMatchObject({ name: "c", size: 1 })
    api.meddle({ id: 2, name: "b", size: 2 })
    expect(await undoWith(api, done)).toMatchObject({ steps: 0, irreversible: lasting("Another object") })
  })

  it.each(["patch", "put"])("takes back several writes to one field by %s", async (name) => {
    const api = await store(thing)
    const steps = ["b", "c", "d"].map((to) => ({
      name,
      arguments: { path: ONE, body: { ...thing, name: to } },
    }))
    const done = await api.confirm("apply_plan", { steps })
    expect(await undoWith(api, done)).toEqual({ ...UNDONE, steps: 3 })
    expect(api.held()).toEqual(thing)
  })

  it("goes by a write's answer where that is the thing, and reads no more", async () => {
    const api = await store(thing)
    await api.write("patch", { name: "b" })
    expect(api.requests.map(({ method }) => method)).toEqual(["GET", "GET", "PATCH"])
  })

  it("restores a field that the API cleared because of ours, and none that it worked out", async () => {
    const api = await store(
      { id: 1, type: "a", unit: "u", price: 1 },
      {
        schema: { type: "object", properties: { type: STRING, unit: STRING, price: INTEGER } },
        intercept({ text }, things) {
          if (text.includes('"b"')) things.set("/things/1", { id: 1, unit: null, price: 2 })
        },
      },
    )
    await undoWith(api, await api.write("patch", { type: "b" }))
    expect(api.requests.at(-1)?.text).toBe('{"unit":"u","type":"a"}')
  })

  it("copes with very many fields", async () => {
    const labels = (value: number) =>
      Object.fromEntries(Array.from({ length: 10_000 }, (_, at) => [`k${at}`, value]))
    const api = await store({ id: 1, labels: labels(1) }, { patch: MERGE_PATCH })
    expect(await undoWith(api, await api.write("patch", { labels: labels(2) }))).toEqual(UNDONE)
    expect(api.held()).toEqual({ id: 1, labels: labels(1) })
  })

  it("takes a target that holds half of a surrogate pair, as a text that was cut does", async () => {
    const cut = { ...thing, note: "a\ud83d", "b\ud83d": ["\udc00"] }
    const api = await store(cut)
    expect(await undoWith(api, await api.write("patch", { name: "b" }))).toEqual(UNDONE)
    expect(api.held()).toEqual(cut)
    expect((await api.write("delete")).isError).toBeFalsy()
  })

  it.each([
    ["a", false],
    ["c", true],
  ])("is called partial only if a change stays: the name is now %s", async (name, isPartial) => {
    const api = await store(thing)
    const done = await api.write("patch", { name: "b", size: 2 })
    api.meddle({ name })
    const id = valueAt(done.structured, ["_response", "outcome", "id"])
    const plan = valueAt((await api.call("plan_undo", { id })).structured, ["plan", "id"])
    expect((await api.call("apply_plan", { plan })).text.includes("1 earlier change stays")).toBe(isPartial)
  })

  /** Takes a plain PATCH as a merge patch, while its undo has to send each top-level field whole. */
  function merging({ method, path, text }: Received, things: Map<string, Json>) {
    if (method !== "PATCH") return undefined
    things.set(path, mergePatched(things.get(path), JSON.parse(text)))
    return {}
  }

  it("takes back very large writes in several plans, each going on where the last that ran has ended", async () => {
    const api = await store(thing, { intercept: merging })
    const texts = ["a", "b"].map((letter) => `${letter} `.repeat(1_400_000))
    api.things.set("/things/2", { id: 2, part: { text: texts[0] ?? "", on: false } })
    api.things.set("/things/3", { id: 3, part: { text: texts[1] ?? "", on: false } })
    const before = structuredClone(api.things)
    const patch = (id: string, body: Json) => ({ name: "patch", arguments: { path: { id }, body } })
    const toggles = ["2", "3"].flatMap((id) => [true, false].map((on) => patch(id, { part: { on } })))
    const done = await api.confirm("apply_plan", {
      steps: [patch("1", { size: 2 }), patch("1", { size: 3 }), ...toggles],
    })
    expect(await undoWith(api, done)).toMatchObject({ steps: 3, irreversible: lasting("The plan is full") })
    expect(await undoWith(api, done)).toEqual({ ...UNDONE, steps: 3 })
    expect(api.things).toEqual(before)
  })

  it("leaves another's value that equals an earlier one of the plan's", async () => {
    const api = await store(thing)
    const steps = [2, 3, 4].map((size) => ({ name: "patch", arguments: { path: ONE, body: { size } } }))
    const done = await api.confirm("apply_plan", { steps })
    api.meddle({ size: 2 })
    expect((await undoWith(api, done)).steps).toBe(0)
  })

  it("is not promised for an earlier value that cannot be sent", async () => {
    const api = await store({ id: 1, note: "cut \ud83d" })
    expect(await api.preview("patch", { note: "new" })).toContain("cannot undo")
    expect((await undoWith(api, await api.write("patch", { note: "new" }))).irreversible).toMatchObject(
      lasting("note cannot be restored: a value that would have to be sent holds half of a surrogate pair"),
    )
  })

  it("compares an object that only Kubernetes' record of its fields makes too large", async () => {
    const managedFields = Array.from({ length: 60_000 }, (_, at) => at)
    const api = await store(
      { metadata: { name: "a", managedFields }, data: { key: "old" } },
      { patch: MERGE_PATCH },
    )
    expect(await api.preview("patch", { data: { key: "new" } })).toMatch(
      /data.key: old -> new.*Can be undone/s,
    )
    expect(await undoWith(api, await api.write("patch", { data: { key: "new" } }))).toEqual(UNDONE)
    expect(api.held()).toEqual({ metadata: { name: "a", managedFields }, data: { key: "old" } })
  })

  it("knows a large number again, however the API spells it", async () => {
    const spelt = ({ method }: Received, things: Map<string, Json>) =>
      method === "GET"
        ? new Response(JSON.stringify(things.get("/things/1")).replace(/10{18}/, "1e+18"), {
            headers: { "content-type": "application/json" },
          })
        : undefined
    const api = await store({ tiers: [1e18] }, { patch: JSON_PATCH, intercept: spelt })
    const done = await api.write("patch", [{ op: "add", path: "/tiers/0", value: 5 }])
    expect(await undoWith(api, done)).toEqual(UNDONE)
  })

  it("empties a field only where the API says how", async () => {
    const properties = { a: { ...STRING, nullable: true }, b: STRING }
    const api = await store({ id: 1 }, { schema: { type: "object", properties } })
    expect(await api.preview("patch", { b: "x" })).toContain("cannot undo")
    const done = await api.write("patch", { a: "x", b: "x" })
    expect(await undoWith(api, done)).toMatchObject({ irreversible: lasting("b cannot be restored") })
    expect(api.held()).toEqual({ id: 1, a: null, b: "x" })
  })

  it.each(["patch", "put"])("never writes a mask back by %s", async (tool) => {
    const api = await store({ id: 1, name: "a", pin: "1" }, { rules: [{ match: "*", redact: ["$.pin"] }] })
    const body = { id: 1, name: "b", pin: "2" }
    expect(await api.preview(tool, body)).toContain("cannot undo")
    const { irreversible } = await undoWith(api, await api.write(tool, body))
    expect(irreversible.at(-1)?.reason).toContain("What pin held before is masked")
    expect(api.held()).toEqual({ ...body, name: tool === "patch" ? "a" : "b" })
  })

  it("leaves the operator's fixed arguments to the operator", async () => {
    const api = await store(thing, { rules: [{ match: "put", fixed: { "body.size": 1 } }] })
    expect(await undoWith(api, await api.write("put", { id: 1, name: "b" }))).toEqual(UNDONE)
    expect(api.held()).toEqual(thing)
  })
})

describe("the undo of a create", () => {
  const other = { id: 40, number: 1, title: "Another" }
  const fresh = { id: 1, number: 2, title: "New", comments: 0, qty: 1, updated_at: "2030-01-01T00:00:00Z" }

  /** A store whose POST makes this thing at this path. */
  const creating = (
    thing: JsonObject,
    at: string,
    init: ResponseInit & { body?: Json } = {},
    options: StoreOptions = {},
  ) =>
    store(other, {
      ...options,
      intercept({ method }, things) {
        if (method !== "POST") return undefined
        things.set(at, thing)
        return Response.json("body" in init ? init.body : thing, { status: 201, ...init })
      },
    })
  const create = { body: { title: "New" } }
  const elsewhere = (more: JsonObject = {}) => ({
    operations: { "POST /drafts/things": { operationId: "draft", ...jsonBody({}), ...more } },
  })
  const link = { operationId: "get", parameters: { id: "$response.body#/number" } }

  it.each<[string, string, JsonObject, ResponseInit & { body?: Json }, StoreOptions]>([
    ["a number that is not its id", "create", fresh, {}, {}],
    ["a wrapped answer", "create", fresh, { body: { data: fresh } }, {}],
    ["Location alone", "draft", fresh, { body: null, headers: { location: "/things/2" } }, elsewhere()],
    ["its own link", "draft", { ...fresh, url: "https://public.test/things/2" }, {}, elsewhere()],
    ["an OpenAPI link", "draft", fresh, {}, elsewhere({ responses: { 201: { links: { link } } } })],
    [
      "a rule",
      "draft",
      fresh,
      { status: 200 },
      {
        ...elsewhere(),
        rules: [{ match: "draft", undo: { tool: "delete", arguments: { "path.id": "$answer.number" } } }],
      },
    ],
  ])("finds it by %s", async (_, tool, thing, init, options) => {
    const api = await creating(thing, "/things/2", init, options)
    const done = await api.confirm(tool, create)
    api.things.set("/things/2", { ...thing, comments: 3, updated_at: "2031-01-01T00:00:00Z" })
    expect(await undoWith(api, done)).toEqual(UNDONE)
    expect([...api.things.keys()]).toEqual(["/things/1"])
  })

  it.each<[string, JsonObject, ResponseInit, JsonObject]>([
    ["No call is known", fresh, { status: 200 }, {}],
    ["could not be identified", { id: 1, title: "New" }, {}, {}],
    ["changed since, in title", fresh, {}, { title: "Theirs" }],
    ["changed since, in qty", fresh, {}, { qty: 2 }],
    ["changed since, in note", fresh, {}, { note: "added" }],
    ["could not be identified", fresh, {}, { id: 3 }],
  ])("deletes nothing where it says: %s", async (reason, thing, init, change) => {
    const api = await creating(thing, "/things/2", init)
    const done = await api.confirm("create", create)
    api.things.set("/things/2", { ...thing, ...change })
    expect(await undoWith(api, done)).toMatchObject({ steps: 0, irreversible: lasting(reason) })
  })

  it.each<[string, JsonObject, JsonObject]>([
    ["/things/{id}/blocks", { ...fresh, url: "/things/2" }, {}],
    ["/teams/{id}/things", { ...fresh, url: "/things/2", created_at: "2001-01-01T00:00:00Z" }, {}],
    ["/teams/{id}/things", { ...fresh, url: "/things/2" }, { id: 1 }],
  ])("does not delete what %s only joined", async (path, thing, body) => {
    const api = await creating(
      thing,
      "/things/2",
      {},
      { operations: { [`POST ${path}`]: { operationId: "join", ...jsonBody({}) } } },
    )
    expect(await undoWith(api, await api.write("join", body))).toMatchObject({ steps: 0 })
  })

  it("warns that the contents go too", async () => {
    const { call, confirm } = await creating(fresh, "/things/2")
    const { outcome } = (await confirm("create", create)).structured._response as { outcome: JsonObject }
    const { plan } = (await call("plan_undo", { id: outcome.id })).structured as { plan: JsonObject }
    expect((await call("apply_plan", { plan: plan.id })).text).toMatch(/contents go too.*#2 New/s)
  })
})

it("a delete is irreversible, and tells what was deleted", async () => {
  const api = await store({ id: 1, name: "a" })
  expect(await undoWith(api, await api.write("delete"))).toMatchObject({
    steps: 0,
    irreversible: [{ held: { id: 1, name: "a" } }],
  })
})

describe("a rule's undo", () => {
  const operations = { "POST /things/{id}/close": { operationId: "close" } }

  it("may make any call, with what was there before", async () => {
    const undo = { tool: "patch", arguments: { "body.state": "$before.state", "body.size": 0 } }
    const api = await store(
      { id: 1, state: "open" },
      {
        operations,
        rules: [{ match: "close", undo }],
        intercept: ({ method }) => (method === "POST" ? {} : undefined),
      },
    )
    expect(await api.preview("close")).toContain("Can be undone")
    const done = await api.write("close")
    api.meddle({ state: "closed" })
    expect(await undoWith(api, done)).toEqual(UNDONE)
    expect(api.held()).toEqual({ id: 1, state: "open", size: 0 })
  })

  it.each<[JsonObject & { tool: string }, string]>([
    [{ tool: "nothing" }, "no operation is called nothing"],
    [{ tool: "op", arguments: { id: 1 } }, "op does not take id"],
    [{ tool: "op", arguments: { "path.id": "$response.id" } }, "must begin with $answer"],
  ])("is checked at the start: %j", (undo, problem) => {
    const document = parseOpenApiDocument(documentOf({ "DELETE /a/{id}": jsonBody(INTEGER) }))
    expect(() => toolCatalog(document, { rules: [{ match: "*", undo }] })).toThrow(problem)
  })
})
