import type { Json, JsonObject } from "@countersign/core"
import { describe, expect, it } from "vitest"
import { catalogOf, documentOf, INTEGER, parameter, serve, STRING } from "./support.ts"

const ALL = [1, 2, 3, 4, 5].map((id) => ({ id }))
const from = (start: number) => ALL.slice(start, start + 2)
/** Where the page after the one at `start` begins, if there is one. */
const after = (start: number) => (start + 2 < ALL.length ? start + 2 : undefined)

type Answer = (at: number) => unknown

/** Reads a list whose API takes one parameter, and answers by its value as a number. */
async function read(
  name: string,
  schema: JsonObject,
  answer: Answer,
  args: JsonObject = {},
  others: Record<string, JsonObject> = {},
) {
  const { call, requests } = await serve(
    documentOf({
      "GET /t": { parameters: [parameter("query", name, schema), parameter("query", "limit", INTEGER)] },
      ...others,
    }),
    {},
    ({ url }) => answer(Number(new URL(url).searchParams.get(name)?.replace(/^t/, "") ?? 0)),
  )
  const { structured } = await call("op", { pages: 9, ...args })
  const { _response: facts, ...body } = structured
  return { body, pages: (facts as JsonObject).pages, requests }
}

const token = (at: number) => after(at) && `t${after(at)}`
const start = (page: number) => 2 * (Math.max(page, 1) - 1)
const withHeaders = (body: Json, headers: Record<string, string>) => Response.json(body, { headers })

describe("pages with no rule", () => {
  it.each<[string, string, JsonObject, Answer, string]>([
    [
      "a continue",
      "continue",
      STRING,
      (at) => ({ metadata: { continue: token(at) }, items: from(at) }),
      "items",
    ],
    ["a page token", "pageToken", STRING, (at) => ({ boats: from(at), nextPageToken: token(at) }), "boats"],
    [
      "a nested cursor",
      "cursor",
      STRING,
      (at) => ({ members: from(at), response_metadata: { next_cursor: token(at) ?? "" } }),
      "members",
    ],
    [
      "a Relay cursor",
      "after",
      STRING,
      (at) => ({ nodes: from(at), pageInfo: { endCursor: `t${at + 2}`, hasNextPage: at < 4 } }),
      "nodes",
    ],
    [
      "a token called offset",
      "offset",
      STRING,
      (at) => ({ records: from(at), offset: token(at) }),
      "records",
    ],
    [
      "a token in a header",
      "cursor",
      STRING,
      (at) => withHeaders(from(at), at < 4 ? { "x-next-cursor": `t${at + 2}` } : {}),
      "data",
    ],
    ["the last item's id", "starting_after", STRING, (at) => ({ data: from(at), has_more: at < 4 }), "data"],
    ["the next id", "from", INTEGER, (at) => ({ results: from(at), next: after(at) ?? null }), "results"],
    [
      "a link",
      "x",
      STRING,
      (at) => ({ value: from(at), "@odata.nextLink": after(at) && `https://api.test/t?x=${after(at)}` }),
      "value",
    ],
    [
      "a HAL link",
      "x",
      STRING,
      (at) => ({
        _embedded: { boats: from(at) },
        _links: { next: after(at) && { href: `/t?x=${after(at)}` } },
      }),
      "_embedded.boats",
    ],
    [
      "a link relation",
      "x",
      STRING,
      (at) => ({ entry: from(at), link: at < 4 ? [{ relation: "next", url: `?x=${at + 2}` }] : [] }),
      "entry",
    ],
    [
      "an offset with a total",
      "offset",
      INTEGER,
      (at) => ({ results: from(at), offset: at, total: 5 }),
      "results",
    ],
    [
      "an offset with an estimate",
      "offset",
      INTEGER,
      (at) => ({ hits: from(at), estimatedTotalHits: 3 }),
      "hits",
    ],
    [
      "an offset from 1",
      "startIndex",
      INTEGER,
      (at) => ({ Resources: from((at || 1) - 1), startIndex: at || 1, totalResults: 5 }),
      "Resources",
    ],
    ["an offset alone", "$skip", INTEGER, from, "data"],
    [
      "a page number with a total",
      "page",
      INTEGER,
      (page) => withHeaders(from(start(page)), { "x-total-count": "5" }),
      "data",
    ],
    [
      "a page number alone",
      "page[number]",
      INTEGER,
      (page) => ({ data: { list: from(start(page)) } }),
      "data.list",
    ],
    [
      "a page number from 0",
      "page",
      { ...INTEGER, default: 0 },
      (page) => ({ content: from(2 * page), last: page === 2 }),
      "content",
    ],
    ["a page 0 that is page 1", "page", { ...INTEGER, minimum: 0 }, (page) => from(start(page)), "data"],
    [
      "a count of pages",
      "page",
      INTEGER,
      (page) => ({ results: from(start(page)), page: page || 1, total_pages: 3 }),
      "results",
    ],
  ])("follow %s", async (_, name, schema, answer, items) => {
    const whole = await read(name, schema, answer)
    expect(whole.body).toHaveProperty(items, ALL)
    expect(whole.pages).toMatchObject({ more: false })
    const part = await read(name, schema, answer, { pages: 2 })
    expect(part.body).toHaveProperty(items, ALL.slice(0, 4))
    expect(part.pages).toMatchObject({ read: 2, more: expect.toBeOneOf([true, "unknown"]) })
  })

  it.each<[string, string, Answer, Json]>([
    ["no sign either way", "x", () => ALL, "unknown"],
    ["a total and no way on", "x", () => ({ items: ALL, total_count: 367 }), true],
    ["a token that no parameter takes", "x", () => ({ items: ALL, next_token: "t" }), true],
    ["a page number that is ignored", "page", () => ALL, "unknown"],
    ["an empty page before the total", "page", (page) => ({ items: page ? [] : ALL, total: 9 }), "unknown"],
    [
      "an error past the end",
      "page",
      (page) => (page ? new Response(null, { status: 404 }) : ALL),
      "unknown",
    ],
  ])("do not claim the end with %s", async (_, name, answer, more) => {
    const { body, pages } = await read(name, INTEGER, answer)
    expect([body.items ?? body.data, pages]).toMatchObject([
      ALL,
      { more, stopped_because: expect.any(String) },
    ])
  })

  it("keep pages whose items are equal", async () => {
    const { body } = await read("cursor", STRING, (at) => ({
      columns: ["a", "b"],
      rows: [1],
      next_cursor: token(at),
    }))
    expect(body).toEqual({ columns: ["a", "b"], rows: [1, 1, 1] })
  })

  it("go on from the offset that was given, and past a total that is only the page's size", async () => {
    const { body } = await read("offset", INTEGER, (at) => ({ items: from(at), total: from(at).length }), {
      query: { offset: 1, limit: 2 },
    })
    expect(body.items).toEqual(ALL.slice(1))
  })

  it("follow no link in a body to another operation", async () => {
    const { pages, requests } = await read(
      "x",
      STRING,
      () => ({ items: ALL, next: "/admin/keys?a=1" }),
      {},
      { "GET /admin/keys": {} },
    )
    expect([pages, requests.length]).toMatchObject([{ more: true }, 1])
  })

  it("are offered where the parameters or the answer suggest them", () => {
    const answer = (properties: JsonObject) => ({
      responses: { 200: { content: { "application/json": { schema: { properties } } } } },
    })
    const { tools } = catalogOf({
      "GET /a": { parameters: [parameter("query", "$top")] },
      "GET /b": answer({ links: { properties: { next: STRING } } }),
      "GET /c": answer({ name: STRING }),
    })
    expect(tools.map(({ inputSchema }) => "pages" in (inputSchema.properties as JsonObject))).toEqual([
      true,
      true,
      false,
    ])
  })
})
