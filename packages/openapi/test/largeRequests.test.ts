import type { Json, JsonObject } from "@countersign/core"
import { describe, expect, it } from "vitest"
import { documentOf, jsonBody, parameter, serve, STRING } from "./support.ts"

const FORM = "application/x-www-form-urlencoded"
const MULTIPART = "multipart/form-data"
const THING = { type: "object", xml: { name: "thing" }, properties: { id: STRING } }

const ones = (length: number) => Array.from({ length }, () => 1)
const wide = (count: number) => Object.fromEntries(ones(count).map((one, n) => [`k${n}`, one]))
/** A style repeats the key for each item. */
const LONG_KEY = { ["k".repeat(100_000)]: ones(1000) }

async function outcome(operation: JsonObject, args: JsonObject) {
  const { confirm, requests } = await serve(documentOf({ "POST /t": { "x-effect": "create", ...operation } }))
  const { structured } = await confirm("op", args)
  return { request: requests[0], code: structured.code, error: structured.error }
}

const refusedFor = (cause: RegExp) => ({ code: "invalid_arguments", error: expect.stringMatching(cause) })

describe("outside the body", () => {
  const PLACES = [
    ["query", "query", {}],
    ["query", "query", { style: "deepObject" }],
    ["header", "headers", {}],
    ["cookie", "cookies", {}],
  ] as const

  it.each(PLACES)("a %s parameter is refused before it is written out", async (place, group, style) => {
    const operation = { parameters: [parameter(place, "v", {}, style)] }
    for (const v of [ones(10_001), LONG_KEY, "a".repeat(700_000)])
      expect(await outcome(operation, { [group]: { v } })).toEqual(refusedFor(/at most 10000 values/))
  })

  it("thousands of ids are sent", async () => {
    const { request } = await outcome(
      { parameters: [parameter("query", "v", {})] },
      { query: { v: ones(9000) } },
    )
    expect(new URL(request?.url ?? "").searchParams.getAll("v")).toHaveLength(9000)
  })

  it("a list that is given as JSON text counts as the list", async () => {
    const operation = { parameters: [parameter("query", "v", { type: "array" })] }
    expect(await outcome(operation, { query: { v: JSON.stringify(ones(20_000)) } })).toEqual(
      refusedFor(/at most 10000 values/),
    )
  })
})

describe.each([FORM, MULTIPART])("a body of %s", (type) => {
  const sending = (body: Json) => outcome(jsonBody({ type: "object" }, type), { body })

  it.each([{ v: ones(10_001) }, wide(10_001), LONG_KEY])(
    "is refused with too many fields (%#)",
    async (body) => {
      expect(await sending(body)).toEqual(refusedFor(/body must hold at most 10000 values/))
    },
  )

  it("carries a long text, a large JSON field and thousands of fields whole", async () => {
    const [text, json] = ["é😀 !%41&".repeat(100_000), { items: ones(50_000) }]
    const { request } = await sending({ text, json, ...wide(5000) })
    const headers = { "content-type": request?.headers["content-type"] ?? "" }
    const form = await new Response(request?.text, { headers }).formData()
    expect([form.get("text") === text, form.get("json") === JSON.stringify(json)]).toEqual([true, true])
    expect([...form.keys()]).toHaveLength(5002)
  })
})

it("carries a long text within a form's list or object", async () => {
  const content = { [FORM]: { schema: { type: "object" }, encoding: { file: { style: "deepObject" } } } }
  const text = "é &".repeat(300_000)
  const { request } = await outcome(
    { requestBody: { content } },
    { body: { file: { data: text }, list: [text, "b"] } },
  )
  expect([...new URLSearchParams(request?.text)].map(([name, value]) => [name, value === text])).toEqual([
    ["file[data]", true],
    ["list", true],
    ["list", false],
  ])
})

it("keeps the escapes of a long reserved text in a form, wherever they fall", async () => {
  const content = { [FORM]: { schema: { type: "object" }, encoding: { v: { allowReserved: true } } } }
  const { request } = await outcome({ requestBody: { content } }, { body: { v: "%41/%".repeat(5000) } })
  expect(request?.text).toBe(`v=${"%41/%25".repeat(5000)}`)
})

describe("an XML body", () => {
  it("counts towards a limit for its whole plan", async () => {
    const { call, requests } = await serve(documentOf({ "POST /t": jsonBody(THING, "application/xml") }))
    const step = { name: "op", arguments: { body: { ["k".repeat(5000)]: ones(2400) } } }
    const { structured } = await call("apply_plan", { steps: [step, step, step] })
    expect(structured).toMatchObject({
      code: "too_much_at_once",
      error: expect.stringMatching(/3.*over 64 MB/),
    })
    expect(requests).toEqual([])
  })

  const sending = (body: Json) => outcome(jsonBody(THING, "application/xml"), { body })

  it("may hold many values and a long text", async () => {
    const { request } = await sending({ v: ones(30_000), id: "<😀".repeat(100_000) })
    const expected = `<thing><id>${"&lt;😀".repeat(100_000)}</id>${"<v>1</v>".repeat(30_000)}</thing>`
    expect(request?.text.endsWith(`?>${expected}`)).toBe(true)
  })

  it("is refused once its repeated names make it huge", async () => {
    expect(await sending(LONG_KEY)).toEqual(refusedFor(/at most 32000000 characters as XML/))
  })
})

describe("a method override", () => {
  const padding = "a=1&".repeat(100_000)

  it.each([
    [FORM, `${padding}_m%45thod=delete`],
    [MULTIPART, `${"name=".repeat(100_000)}\r\nname="_method"\r\n\r\ndelete\r\n`],
    ["application/json", JSON.stringify({ padding, _method: "delete" })],
  ])("is found at the end of a long file of %s", async (type, text) => {
    const body = { base64: Buffer.from(text).toString("base64"), content_type: type }
    const operation = jsonBody({ type: "string", format: "binary" }, "application/octet-stream")
    expect(await outcome(operation, { body })).toEqual(refusedFor(/_mEthod would|_method would/))
  })

  it("is refused if it names thousands", async () => {
    expect(await outcome(jsonBody({ type: "object" }), { body: { _method: "post,".repeat(5000) } })).toEqual(
      refusedFor(/too long for one/),
    )
  })
})

it("refuses arguments with over 1000 names by each way in", async () => {
  const document = documentOf({ "PUT /t": jsonBody({ type: "object" }) })
  const { call, requests } = await serve(document, { listing: "search" })
  const ways: Array<[string, JsonObject]> = [
    ["call_write", wide(1001)],
    ["call_write", { name: "op", arguments: wide(1001) }],
    ["call_write", { name: "op", arguments: JSON.stringify(wide(20_000)) }],
    ["apply_plan", { steps: [{ name: "op", arguments: wide(1001) }] }],
    ["run_script", { code: `await api.op(${JSON.stringify(wide(1001))})` }],
  ]
  for (const [name, args] of ways) expect((await call(name, args)).text).toContain("at most 1000 names")
  expect(requests).toEqual([])
})

describe("a rule's condition", () => {
  async function isDenied(when: string, body: Json) {
    const document = documentOf({ "POST /t": { "x-effect": "create", ...jsonBody({}) } })
    const { call } = await serve(document, { rules: [{ match: "op", when, deny: true }] })
    return (await call("op", { body })).structured.code === "denied"
  }
  const bulk = { amount: 5, items: ones(200_000), content: "a".repeat(600_000) }

  it("is exact where it reads little of a huge body", async () => {
    expect(await isDenied("args.body.amount > 10.0 || size(args.body.items) != 200000", bulk)).toBe(false)
    expect(await isDenied("args.body.items[199999] == 1.0", bulk)).toBe(true)
    expect(await isDenied("args.body.exists(key, key == 'other')", wide(300))).toBe(false)
    expect(await isDenied("args.body != {'a': [1.0]}", { a: [1] })).toBe(false)
  })

  it("is exact for thousands of items and a long text", async () => {
    const items = Array.from({ length: 15_000 }, (_, n) => ({ name: `dev-${n}`, amount: 1 }))
    const isRisky = "args.body.exists(one, one.name.matches('^prod-') || one.amount > 500.0)"
    expect(await isDenied(isRisky, items)).toBe(false)
    expect(await isDenied(isRisky, [...items, { name: "prod-1" }])).toBe(true)
    for (const when of [
      "!has(args.body.content) || size(args.body.content) != 600000",
      "args.body.content.contains('b') || args.body.content.matches('b')",
      "args.body.content.replace('a', '') != ''",
      "'a.a.a'.replace('a', '$&b', 2) != '$&b.$&b.a' || 'aa'.replace('a', 'b', -1) != 'bb'",
    ])
      expect([when, await isDenied(when, bulk)]).toEqual([when, false])
  })

  it.each(["has(args.body.owner)", "'owner' in args.body", "args.body.all(one, has(one.owner))"])(
    "finds a null by %s",
    async (when) => {
      const bodyOf = (thing: Json) => (when.includes(".all(") ? [thing] : thing)
      expect(await isDenied(when, bodyOf({ owner: null }))).toBe(true)
      expect(await isDenied(when, bodyOf({ other: null }))).toBe(false)
    },
  )

  it("counts as true if it takes too much work", async () => {
    expect(await isDenied("args.body.exists(a, args.body.exists(b, a > b))", ones(5000))).toBe(true)
    expect(await isDenied("args.body.text.matches('b')", { text: "a".repeat(1_300_000) })).toBe(true)
  })
})
