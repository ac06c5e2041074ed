import { atOnce, changesBetween, differences, valueAt } from "@countersign/core"
import type { Json, JsonObject } from "@countersign/library"
import { describe, expect, it } from "vitest"
import { argumentsWith, JSON_PATCH, MERGE_PATCH, store, type StoreOptions } from "./store.ts"
import { documentOf, jsonBody, parameter, serve, STRING } from "./support.ts"

const KNOWN = "What will change:"
const UNCERTAIN = "What is there now, and what will be sent:"
const rowsOf = (text: string) =>
  /^What (will change|is there now).*\n( {2}.*\n)+(May be lost.*)?/m.exec(text)?.[0].trim().split(/\n */)
const withFields = (properties: JsonObject) => ({ schema: { type: "object", properties } })

describe("a preview names its target", () => {
  it.each<[Json | undefined, string]>([
    [{ id: 1, full_name: "alice/demo", name: "demo" }, "alice/demo"],
    [{ id: 7, number: 1, title: "Fix the login" }, "#1 Fix the login"],
    [{ metadata: { namespace: "default", name: "my-config" }, data: { name: "no" } }, "default/my-config"],
    [{ data: { id: "1", name: "Ann" }, meta: {} }, "Ann"],
    [{ ticket: { id: 1, subject: "Help" } }, "Help"],
    [{ data: { id: "1", type: "posts", attributes: { title: "Hello" } } }, "Hello"],
    [{ id: "1", confirmation_code: "GC-7", guest_name: "Ann" }, "GC-7 Ann"],
    [{ data: { name: "one of the secret's values" } }, "1 (one of the secret's values)"],
    [[1, 2], "1"],
    [undefined, "1"],
  ])("%j", async (thing, target) => {
    expect(await (await store(thing)).preview("delete")).toContain(`Action: Delete thing ${target} (tool`)
  })

  it.each([
    ["POST /things/{thing}/merge", "Merge a thing", "Merge a thing #1 Fix"],
    ["POST /things/{thing}:cancel", "Cancel a thing", "Cancel a thing #1 Fix"],
    ["POST /things/{thing}/notes", "Add a note to a thing. It is public.", "Add a note to a thing #1 Fix"],
    ["DELETE /things/{thing}/tags/{tag}", "Remove a tag from a thing", "Remove tag red in #1 Fix"],
  ])("above %s", async (route, summary, headline) => {
    const { call } = await store(
      { id: 9, number: 1, title: "Fix", state: "open" },
      { operations: { [route]: { operationId: "act", summary } } },
    )
    const { text } = await call("act", {
      path: { thing: "1", ...(route.includes("{tag}") && { tag: "red" }) },
    })
    expect(text).toContain(`Action: ${headline} (tool`)
    expect(text).toContain("It has state: open")
    expect(text).not.toContain("What will be deleted")
  })

  it("counts what a collection's delete selects, and says when it cannot be sure", async () => {
    const [tag, cursor] = [parameter("query", "tag"), parameter("query", "cursor")]
    const document = documentOf({
      "DELETE /notes": { parameters: [tag, parameter("query", "older")] },
      "GET /notes": { parameters: [tag, cursor] },
    })
    const { call } = await serve(document, {}, ({ url }) => {
      const query = new URL(url).searchParams
      const page = Number(query.get("cursor"))
      return {
        items: [{ name: `${query.get("tag")}${page}` }],
        next_cursor: page < 3 || query.get("tag") === "z" ? `${page + 1}` : null,
      }
    })
    const shown = async (query: JsonObject) => (await call("op", { query })).text
    expect(await shown({ tag: "a" })).toMatch(/\(4 items: a0, a1, a2, …\).*They are a0, a1, a2, a3/s)
    expect(await shown({ tag: "z" })).toMatch(/at least 10 items.*Warning: More may be deleted/s)
    expect(await shown({ tag: "a", older: "1d" })).toMatch(/up to 4 items.*Warning: Fewer may be deleted/s)
  })

  it("warns of a failed read, but not of a 404 before a create", async () => {
    const { preview } = await store(undefined)
    expect(await preview("put", {})).not.toContain("Warning")
    expect(await preview("patch", {})).toContain(
      "Warning: Could not read what is there now: The API answered 404.",
    )
    const closed = await store({}, { intercept: () => new Response(null, { status: 403 }) })
    expect(await closed.preview("put", {})).toContain("Warning: Could not read")
  })
})

describe("a preview claims an outcome only when it is known", () => {
  const items = Array.from({ length: 25 }, (_, at) => ({ sku: `s${at}`, qty: 1 }))
  const removeFirst = { op: "remove", path: "/subscriptions/0" }
  const jsonPatch = { patch: JSON_PATCH }
  const mergePatch = { patch: MERGE_PATCH }

  it.each<[string, StoreOptions, Json, Json, Array<string>]>([
    [
      "patch",
      {},
      { address: { city: "Oslo" } },
      { address: {} },
      [UNCERTAIN, 'address: {"city":"Oslo"} -> {}', "May be lost: address.city"],
    ],
    [
      "patch",
      {},
      { address: { city: "Oslo", zip: 1 } },
      { address: { zip: 2 } },
      [UNCERTAIN, "address.zip: 1 -> 2", "May be lost: address.city"],
    ],
    ["patch", {}, { milestone: { id: 3, title: "v1" } }, { milestone: 4 }, [UNCERTAIN, "milestone: 3 -> 4"]],
    ["patch", {}, { data: { id: 1, size: 1 } }, { size: 2 }, [UNCERTAIN, "size: 1 -> 2"]],
    [
      "patch",
      {},
      { data: { id: 1, size: 1 } },
      { data: { id: 1, size: 2 } },
      [UNCERTAIN, "data.size: 1 -> 2"],
    ],
    [
      "patch",
      mergePatch,
      { address: { city: "Oslo" } },
      { address: {} },
      [KNOWN, "No field will differ from what the API holds now."],
    ],
    ["patch", mergePatch, { a: 1, b: 2 }, { a: null }, [KNOWN, "a: 1 -> (absent)"]],
    [
      "patch",
      mergePatch,
      { items },
      { items: items.with(23, { sku: "s23", qty: 100 }) },
      [KNOWN, "items[23].qty: 1 -> 100"],
    ],
    [
      "patch",
      { ...mergePatch, ...withFields({ a: { default: 5 } }) },
      { a: 1 },
      { a: null },
      [UNCERTAIN, "a: 1 -> (absent, or a default)"],
    ],
    [
      "patch",
      jsonPatch,
      { subscriptions: ["a", "b", "c"] },
      [removeFirst, removeFirst],
      [KNOWN, "subscriptions[0]: a -> (absent)", "subscriptions[1]: b -> (absent)"],
    ],
    [
      "patch",
      jsonPatch,
      { tags: ["a", "b"] },
      [{ op: "add", path: "/tags/0", value: "z" }],
      [KNOWN, "tags[0]: (absent) -> z"],
    ],
    [
      "patch",
      jsonPatch,
      { l: [{ n: 1 }, { n: 2 }, { n: 3 }] },
      [{ op: "move", from: "/l/0", path: "/l/1/m" }],
      [KNOWN, 'l[0]: {"n":1} -> (absent)', "l[1].m.n: (absent) -> 1"],
    ],
    [
      "patch",
      { patch: "application/strategic-merge-patch+json" },
      { containers: [{ name: "app" }] },
      { containers: [{ name: "log" }] },
      [UNCERTAIN, 'containers[0]: (absent) -> {"name":"log"}'],
    ],
    [
      "put",
      withFields({ a: {}, b: {}, c: { readOnly: true } }),
      { id: 1, a: 1, b: 2, c: 3, updated_at: "x" },
      { a: 5 },
      [KNOWN, "a: 1 -> 5", "b: 2 -> (absent)"],
    ],
    ["put", {}, { a: 1, b: 2 }, { a: 5 }, [KNOWN, "a: 1 -> 5", "b: 2 -> (absent)"]],
    [
      "put",
      {
        operations: {
          "PUT /things/{id}": { operationId: "put", ...jsonBody({ properties: { a: {}, b: {} } }) },
        },
      },
      { a: 1, b: 2, c: 3 },
      { a: 5 },
      [UNCERTAIN, "a: 1 -> 5", "May be lost: b"],
    ],
    [
      "put",
      {},
      { checked: false, likes: 1, id: 1 },
      { checked: true, likes: 2, id: 1 },
      [KNOWN, "checked: false -> true", "likes: 1 -> 2"],
    ],
    ["put", {}, { id: 1 }, { id: 2 }, [UNCERTAIN, "id: 1 -> 2"]],
  ])("%s %j on %j", async (tool, options, thing, body, rows) => {
    expect(rowsOf(await (await store(thing, options)).preview(tool, body))).toEqual(rows)
  })

  it.each<Array<JsonObject>>([
    [{ op: "test", path: "/a/0", value: 2 }],
    [{ op: "remove", path: "/a/length" }],
    [{ op: "add", path: "/__proto__/x", value: 1 }],
    Array.from({ length: 60 }, () => ({ op: "copy", from: "/a", path: "/a/-" })),
  ])("and not of a JSON Patch that cannot be followed: %j", async (...patch) => {
    const text = await (await store({ a: [1] }, jsonPatch)).preview("patch", patch)
    expect([text.includes("Warning: The patch may not fit"), rowsOf(text)]).toEqual([true, undefined])
  })
})

describe("a change", () => {
  const lines = Array.from({ length: 50 }, (_, at) => `line ${at}`)

  it("of long text is its lines, and base64 is decoded", () => {
    const [before, after] = [lines.join("\n"), lines.with(30, "new").join("\n")]
    const diff = " … 28 lines stay\n line 28\n line 29\n-line 30\n+new\n line 31\n line 32\n … 17 lines stay"
    expect(changesBetween({ t: before }, { t: after }, "merge")).toMatchObject([{ diff }])
    expect(changesBetween(btoa(before), btoa(after), "merge")).toMatchObject([
      { diff: ` (decoded from base64)\n${diff}` },
    ])
    expect(changesBetween({ data: "open" }, { data: "done" }, "merge")[0]?.diff).toBeUndefined()
  })

  it("is still found where lists are too unlike to align", () => {
    const list = (from: number) => Array.from({ length: 50_000 }, (_, at) => from + at)
    expect(atOnce(differences(list(0), list(1e6)))).toHaveLength(50_000)
  })

  it("applied to a list gives the other list", () => {
    let seed = 1
    const below = (limit: number) => (seed = (seed * 48_271) % 2_147_483_647) % limit
    const list = () => Array.from({ length: below(7) }, () => below(4))
    for (let round = 0; round < 500; round++) {
      const [before, after] = [list(), list()]
      const found = atOnce(differences(before, after))
      const result: Array<Json> = before.filter(
        (_, at) => !found.some((one) => one.after === undefined && one.steps[0] === at),
      )
      for (const one of found)
        if (one.after !== undefined)
          result.splice(Number(one.steps[0]), one.before === undefined ? 0 : 1, one.after)
      expect(result).toEqual(after)
    }
  })
})

describe("what was shown must still hold", () => {
  const contract = {
    id: 1,
    uid: "a",
    title: "Lease",
    status: "draft",
    terms: { months: 12, amount: 900 },
    note: "n",
  }
  const noise = {
    updated_at: "2030-01-01T00:00:01Z",
    view_count: 8,
    temperature: 21,
    request_id: "r2",
    polled: "2030-01-01T00:00:01Z",
  }

  it.each<[string, Json | undefined, JsonObject, string | undefined]>([
    ["delete", undefined, { status: "signed" }, 'status is now "signed"'],
    ["delete", undefined, { uid: "b" }, 'uid is now "b"'],
    ["delete", undefined, { terms: { amount: 1 } }, "terms is now"],
    ["delete", undefined, noise, undefined],
    ["patch", { title: "Lease", note: "m" }, { title: "Sale" }, 'title is now "Sale"'],
    ["patch", { title: "Rent" }, { status: "signed" }, "status is now"],
    ["patch", { title: "Rent" }, { ...noise, note: "other" }, undefined],
    ["patch", { has_downloads: true }, { has_downloads: false }, "has_downloads is now false"],
    ["put", { title: "Rent" }, { added: "since" }, "added is now"],
    ["put", { ...contract, view_count: 1, updated_at: "x" }, noise, undefined],
  ])("%s %j after %j", async (tool, body, change, refusal) => {
    const { call, meddle } = await store({ ...contract, view_count: 7, temperature: 20, request_id: "r1" })
    const { confirmation_token } = (await call(tool, argumentsWith(body))).structured
    meddle(change)
    const { text, structured } = await call(tool, { ...argumentsWith(body), confirmation_token })
    expect(structured.code, text).toBe(refusal && "changed")
    expect(text).toContain(refusal ?? "succeeded")
  })
})

describe("a masked value", () => {
  const rules = [
    { match: "get", redact: ["$..pin"] },
    { match: "patch", dryRun: { parameter: "dry", value: "1" } },
  ]
  const thing = { id: 1, name: "n", card: { pin: "1234" } }

  it.each<[string, (guess: string) => Json]>([
    [MERGE_PATCH, (pin) => ({ card: { pin } })],
    ["application/json", (pin) => ({ card: { pin } })],
    [JSON_PATCH, (value) => [{ op: "replace", path: "/card/pin", value }]],
    [JSON_PATCH, (value) => [{ op: "test", path: "/card/pin", value }]],
    [JSON_PATCH, (pin) => [{ op: "test", path: "/card", value: { pin } }]],
    [JSON_PATCH, () => [{ op: "copy", from: "/card/pin", path: "/name" }]],
    [JSON_PATCH, () => [{ op: "move", from: "/card", path: "/name" }]],
    [
      JSON_PATCH,
      () => [
        { op: "remove", path: "/none" },
        { op: "copy", from: "/card", path: "/name" },
      ],
    ],
  ])("is not told, nor compared with a guess: %s %s", async (patch, bodyOf) => {
    const { preview, requests } = await store(thing, { patch, rules })
    const shown = async (guess: string) =>
      (await preview("patch", bodyOf(guess))).replaceAll(guess, "GUESS").replace(/token: .*/, "")
    const wrong = await shown("9876")
    expect([await shown("1234"), wrong.includes("1234")]).toEqual([wrong, false])
    expect(requests.filter(({ method }) => method !== "GET")).toEqual([])
  })

  it("is copied only on a person's word, whatever the level", async () => {
    const { preview } = await store(thing, { patch: JSON_PATCH, rules })
    expect(await preview("patch", [{ op: "copy", from: "/card/pin", path: "/name" }])).toContain(
      "A person must confirm",
    )
  })

  it("does not show in the dry run of another change", async () => {
    const { preview } = await store(thing, { rules, ...withFields({ name: STRING }) })
    const text = await preview("patch", { name: "m" })
    expect([rowsOf(text), text.includes("1234")]).toEqual([[KNOWN, "name: n -> m"], false])
  })
})

describe("what is too large to compare", () => {
  const NOT_COMPARED = "Warning: Too large to compare"
  const rows = Array.from({ length: 60_000 }, (_, at) => at)
  const small = { id: 1, title: "Ledger", state: "open", card: { pin: "1234" } }
  const large = { ...small, rows }
  const fields = (count: number) => Object.fromEntries(rows.slice(0, count).map((at) => [`k${at}`, at]))
  const nested = (levels: number) => rows.slice(0, levels).reduce<Json>((inner) => [inner], 1)

  it.each<[string, string, JsonObject, JsonObject | undefined]>([
    ["a target", "patch", large, { title: "New" }],
    ["a target", "delete", large, undefined],
    ["a body", "put", small, large],
    ["too many fields", "patch", { ...small, a: fields(7000), b: fields(7000) }, { title: "New" }],
    ["too many levels", "delete", { ...small, deep: nested(2000) }, undefined],
    ["too long paths", "put", small, { ...small, ["k".repeat(100_000)]: fields(500) }],
  ])("is said to be so: %s of a %s, which is still named and checked", async (_, tool, thing, body) => {
    const { call, meddle, write, requests } = await store(thing)
    const { text, structured } = await call(tool, argumentsWith(body))
    expect(text).toMatch(/^Action: .* Ledger /m)
    expect([text.includes(NOT_COMPARED), text.includes(KNOWN)]).toEqual([true, false])
    meddle({ state: "closed" })
    const { confirmation_token } = structured
    expect((await call(tool, { ...argumentsWith(body), confirmation_token })).structured).toMatchObject({
      code: "changed",
      error: expect.stringContaining('state is now "closed"'),
    })
    expect((await write(tool, body)).isError).toBeFalsy()
    expect(requests.filter(({ method }) => method !== "GET")).toHaveLength(1)
  })

  it.each<[string, JsonObject, Array<Json>]>([
    ["target", large, []],
    ["body", small, [{ op: "add", path: "/rows", value: rows }]],
  ])("is no way round a mask, by the size of the %s", async (_, thing, padding) => {
    const rules = [
      { match: "get", redact: ["$..pin"] },
      { match: "patch", dryRun: { parameter: "dry", value: "1" } },
    ]
    const { preview, requests } = await store(thing, { patch: JSON_PATCH, rules })
    const copy = { op: "copy", from: "/card/pin", path: "/title" }
    expect(await preview("patch", [copy, ...padding])).toContain("A person must confirm")
    await preview("patch", [{ op: "replace", path: "/card/pin", value: "1234" }, ...padding])
    expect(requests.filter(({ method }) => method !== "GET")).toEqual([])
  })

  it("gets no dry run as the target of an action, whose answer a read's mask could not be laid over", async () => {
    const { preview, requests } = await store(large, {
      operations: {
        "POST /things/{id}/close": { operationId: "close", parameters: [parameter("query", "dry")] },
      },
      rules: [{ match: "close", dryRun: { parameter: "dry", value: "1" } }],
    })
    expect(await preview("close")).toContain(NOT_COMPARED)
    expect(requests.filter(({ method }) => method !== "GET")).toEqual([])
  })

  const wide = {
    ...large,
    ...Object.fromEntries(rows.slice(0, 400).map((at) => [`k${at}`, "x".repeat(100)])),
  }

  it.each<[string, JsonObject, JsonObject, JsonObject, string]>([
    ["a flag of a wide target", { ...wide, locked: false }, {}, { locked: true }, "locked is now true"],
    ["the birth of a wrapped one", { data: wide }, {}, { data: { created_at: "x" } }, "created_at is now"],
    ["a small target's field, under a large body", small, large, { note: "theirs" }, "note is now"],
    ["a target that has grown too large", small, {}, { rows }, 'size is now "too large to compare"'],
  ])("hides no change of %s", async (_, thing, body, change, told) => {
    const { call, meddle } = await store(thing)
    const { confirmation_token } = (await call("put", argumentsWith(body))).structured
    meddle(change)
    expect((await call("put", { ...argumentsWith(body), confirmation_token })).text).toContain(told)
  })

  it("is not so for a wide target, whose state is checked wherever it stands", async () => {
    const { call, meddle } = await store({ ...fields(1500), state: "draft", ...fields(3000) })
    const { confirmation_token } = (await call("patch", argumentsWith({ k1: 2 }))).structured
    meddle({ state: "live" })
    expect((await call("patch", { ...argumentsWith({ k1: 2 }), confirmation_token })).text).toContain(
      'state is now "live"',
    )
  })

  it("checks a counter that a patch sets, within an object that it names too", async () => {
    const { call, meddle } = await store({ id: 1, limits: { a: 1, requests: 100 } }, { patch: JSON_PATCH })
    const args = argumentsWith([
      { op: "copy", from: "/limits", path: "/backup" },
      { op: "replace", path: "/limits/requests", value: 200 },
    ])
    const { confirmation_token } = (await call("patch", args)).structured
    meddle({ limits: { requests: 900 } })
    expect((await call("patch", { ...args, confirmation_token })).text).toContain(
      "limits.requests is now 900",
    )
  })

  it("says so when a target has become small enough", async () => {
    const { call, meddle } = await store(large)
    const { confirmation_token } = (await call("delete", argumentsWith(undefined))).structured
    meddle({ rows: null })
    expect((await call("delete", { ...argumentsWith(undefined), confirmation_token })).text).toContain(
      "it was too large to compare, and no longer is",
    )
  })

  it.each([
    undefined,
    { tool: "patch", arguments: { "path.id": "$args.path.id", "body.title": "$before.title" } },
  ])("once it is written is not promised an undo, nor given one (rule: %j)", async (undo) => {
    const rules = undo ? [{ match: "patch", undo }] : []
    const { preview, write, call } = await store({ ...small, some: rows.slice(0, 30_000) }, { rules })
    const body = { title: "New", more: rows.slice(0, 30_000) }
    expect(await preview("patch", body)).toContain("cannot undo")
    const id = valueAt((await write("patch", body)).structured, ["_response", "outcome", "id"])
    expect((await call("plan_undo", { id })).structured).toMatchObject({
      message: "Nothing can be undone.",
      irreversible: [{ reason: expect.stringContaining("too large to compare") }],
    })
  })

  it("never counts less than will be sent unseen, without saying so", async () => {
    const text = await (await store(small)).preview("patch", { content: "x".repeat(2_000_000) })
    expect(text).toMatch(/at least \d+ more characters WILL BE SENT/)
  })

  it("is still counted, named and sealed as a collection", async () => {
    const items = Array.from({ length: 2000 }, (_, at) => ({ name: `n${at}`, rows: rows.slice(0, 30) }))
    const document = documentOf({ "DELETE /notes": {}, "GET /notes": {} })
    const { call } = await serve(document, {}, () => ({ items }))
    const { text, structured } = await call("op", {})
    expect(text).toMatch(/\(2000 items: n0, n1, n2, …\).* and 1970 more/s)
    items[1999] = { name: "another", rows: [] }
    expect((await call("op", { confirmation_token: structured.confirmation_token })).structured.code).toBe(
      "changed",
    )
  })

  it("says of a huge collection that not all members are checked again", async () => {
    const items = Array.from({ length: 100_001 }, (_, at) => at)
    const { call } = await serve(documentOf({ "DELETE /notes": {}, "GET /notes": {} }), {}, () => ({ items }))
    expect((await call("op", {})).text).toMatch(/100001 items.*only their count, and the first 100000/s)
  })

  it("is not so for a patch that speaks of one long list thousands of times", async () => {
    const { preview } = await store({ ...small, rows: rows.slice(0, 40_000) }, { patch: JSON_PATCH })
    const patch = rows.slice(0, 5000).map((at) => ({ op: "test", path: `/rows/${at}`, value: at }))
    const text = await preview("patch", [...patch, { op: "replace", path: "/rows/7", value: 0 }])
    expect(rowsOf(text)).toEqual([KNOWN, "rows[7]: 7 -> 0"])
  })

  it.each<[string, Array<Json>]>([
    ["a pointer of very many steps", [{ op: "test", path: "/a".repeat(500_000), value: 1 }]],
    [
      "copies that double its depth",
      rows.slice(0, 16).map((at) => ({ op: "copy", from: "", path: "/a".repeat(2 ** at) })),
    ],
  ])("stops following a patch with %s", async (_, patch) => {
    const { preview } = await store(small, { patch: JSON_PATCH })
    expect(await preview("patch", patch)).toContain("it could not be followed")
  })

  it("is not so for one changed line of a long file", () => {
    const lines = Array.from({ length: 100_000 }, (_, at) => `${at}`)
    expect(changesBetween(lines.join("\n"), lines.with(500, "new").join("\n"), "merge")[0]?.diff).toBe(
      " … 498 lines stay\n 498\n 499\n-500\n+new\n 501\n 502\n … 99497 lines stay",
    )
  })
})

describe("in Kubernetes' manner", () => {
  const spec = { properties: { replicas: { type: "integer" }, type: STRING, port: STRING } }
  const Thing = { properties: { kind: STRING, data: {}, stringData: {}, spec } }
  const responses = { 200: { content: { "application/json": { schema: { $ref: "#/Thing" } } } } }
  const patch = {
    operationId: "patch",
    "x-kubernetes-action": "patch",
    parameters: [parameter("query", "dryRun")],
    responses,
    ...jsonBody({ type: "object" }, MERGE_PATCH),
  }
  const cluster = (thing: Json, options: StoreOptions = {}) =>
    store(thing, {
      schema: Thing,
      patch: MERGE_PATCH,
      operations: { "PATCH /things/{id}": patch },
      ...options,
    })

  it("stringData overwrites a masked value, for good", async () => {
    const { preview } = await cluster({ kind: "Secret", metadata: { name: "s" }, data: { x: "b2xk" } })
    expect(await preview("patch", { stringData: { x: "new" } })).toMatch(
      /stringData.x: "\[redacted\]" -> new.*cannot undo/s,
    )
    expect(await preview("patch", { data: { y: "bmV3" } })).toContain("cannot undo")
  })

  it("a port that only the dry run gave is not claimed", async () => {
    const { preview } = await cluster(
      { spec: { type: "ClusterIP" } },
      {
        rules: [{ match: "patch", dryRun: { parameter: "dryRun", value: "All" } }],
        intercept: ({ method }) =>
          method === "PATCH" ? { spec: { type: "NodePort", port: "80", nodePort: 32769 } } : undefined,
      },
    )
    expect(rowsOf(await preview("patch", { spec: { type: "NodePort", port: "80" } }))).toEqual([
      KNOWN,
      "spec.type: ClusterIP -> NodePort",
      'spec.port: (absent) -> "80"',
      'spec.nodePort: (absent) -> "(chosen by the API)"',
    ])
  })

  it("a removed field may get a default, and the caller's own dry run changes nothing", async () => {
    const { preview, call } = await cluster({ spec: { replicas: 2 } })
    const body = { spec: { replicas: null } }
    expect(await preview("patch", body)).toContain("spec.replicas: 2 -> (absent, or a default)")
    const { text } = await call("patch", { ...argumentsWith(body), query: { dryRun: "All" } })
    expect(text).toContain("Only a dry run")
    expect(text).not.toMatch(/->|undo/)
  })

  it("a merge patch takes its types from the thing", async () => {
    const { write, held } = await cluster({ spec: {} })
    await write("patch", { spec: { replicas: "3", port: 80, type: "4", other: "5" } })
    expect(held()).toEqual({ spec: { replicas: 3, port: 80, type: "4", other: "5" } })
  })
})

it("an issue is named with its repository", async () => {
  const path = "/repos/{owner}/{repo}/issues/{index}"
  const document = documentOf({ [`DELETE ${path}`]: { summary: "Delete an issue" }, [`GET ${path}`]: {} })
  const { call } = await serve(document, {}, () => ({ id: 9, number: 4, title: "Fix" }))
  const { text } = await call("op", { path: { owner: "a", repo: "b", index: "4" } })
  expect(text).toContain("Delete issue #4 Fix in a/b (tool")
})
