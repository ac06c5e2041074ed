import type { JsonObject } from "@countersign/core"
import { describe, expect, it } from "vitest"
import { askedWaitOf } from "../src/model/answer/rateLimit.ts"
import { connect, documentOf, httpServer, INTEGER, parameter, sendJson, serve } from "./support.ts"

const read = documentOf({
  "GET /t": { parameters: [parameter("query", "page", INTEGER), parameter("query", "after")] },
})

async function answered(
  body: string | Uint8Array | null,
  type: string,
  init: { status?: number; headers?: object } = {},
) {
  const bytes = typeof body === "string" ? Buffer.from(body) : body
  const { call } = await serve(
    read,
    {},
    () =>
      new Response(bytes, {
        status: init.status ?? 200,
        headers: { ...(type && { "content-type": type }), ...init.headers },
      }),
  )
  return call("op")
}

describe("an answer", () => {
  it.each<[string, string, JsonObject]>([
    ["null", "application/json", { data: null }],
    ['\ufeff{"a":1}', "application/hal+json", { a: 1 }],
    ['{"a":1}', "", { a: 1 }],
    ['{"a":1}\n{"a":2}\n', "application/json", { data: [{ a: 1 }, { a: 2 }] }],
    ["1\n", "application/x-ndjson", { data: [1] }],
  ])("%j as %s is structured, and the same as text", async (body, type, structured) => {
    const result = await answered(body, type)
    expect([result.structured, JSON.parse(result.text)]).toEqual([structured, structured])
  })

  it("keeps a number's digits", async () => {
    const { text, structured } = await answered('{"id":9007199254740993}', "application/json")
    expect([text, structured]).toEqual(['{"id":9007199254740993}', { id: "9007199254740993" }])
  })

  it("is text in its own charset, also when it only claims to be JSON", async () => {
    expect((await answered(Uint8Array.of(0x80, 0xe9), "text/csv; charset=windows-1252")).text).toBe("€é")
    expect(await answered("{oops", "application/json")).toMatchObject({ text: "{oops", isError: false })
  })

  const latin1 = (text: string) => Buffer.from(text, "latin1")
  const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le")

  it.each<[string, string, Uint8Array]>([
    ["application/json; charset=ISO-8859-1", '{"a":"é"}', Buffer.from('{"a":"é"}')],
    ["application/json; charset=ISO-8859-1", '{"a":"ü"}', latin1('{"a":"ü"}')],
    ["text/plain; charset=utf8mb4", "é", Buffer.from("é")],
    ["text/csv; charset=utf-16", "é,b", utf16("é,b").swap16()],
    ["text/xml", '<?xml encoding="latin1"?><é/>', latin1('<?xml encoding="latin1"?><é/>')],
  ])("as %s reads %s", async (type, text, bytes) => {
    expect((await answered(bytes, type)).text).toBe(text)
  })

  it("of a text type stays text when bytes are wrong, and says so", async () => {
    const _response = { undecodable: expect.stringContaining("not valid utf-8") }
    expect((await answered(latin1('{"n":"José"}'), "application/json")).structured).toEqual({
      n: "Jos\ufffd",
      _response,
    })
    expect((await answered(latin1("Ungültig: x"), "text/html", { status: 400 })).structured).toMatchObject({
      body: "Ung\ufffdltig: x",
      _response,
    })
  })

  it.each(["", "application/pdf; charset=ISO-8859-1"])(
    "of type %j stays binary unless it is UTF-8",
    async (type) => {
      expect((await answered(latin1("é"), type)).content).toMatchObject([{ resource: { blob: "6Q==" } }])
    },
  )

  it.each<[string, (text: string) => Uint8Array]>([
    ["UTF-8", (text) => Buffer.from(text)],
    ["UTF-16LE", utf16],
    ["UTF-16BE", (text) => utf16(text).swap16()],
  ])("in %s loses a credential, and says so", async (_, encode) => {
    const credential = "s3cret/token"
    const { call } = await serve(
      read,
      { headers: { "x-api-key": credential } },
      () => new Response(encode(`€ ${credential}`), { headers: { "content-type": "text/plain" } }),
    )
    expect((await call("op")).structured).toEqual({
      text: "€ [redacted]",
      _response: { redacted: expect.stringContaining("replaced") },
    })
  })

  it("of 202 does not look finished", async () => {
    expect((await answered('{"a":1}', "application/json", { status: 202 })).structured).toEqual({
      a: 1,
      _response: { status: 202, message: expect.stringContaining("may not have finished") },
    })
  })

  it("is an image, or else an embedded resource", async () => {
    const bytes = Uint8Array.of(0, 255)
    expect((await answered(bytes, "image/png")).content).toEqual([
      { type: "image", data: "AP8=", mimeType: "image/png" },
    ])
    expect((await answered(bytes, "application/zip")).content).toEqual([
      {
        type: "resource",
        resource: { uri: "countersign://api/t", mimeType: "application/zip", blob: "AP8=" },
      },
    ])
  })

  it("tells what the model needs of its headers, and no more", async () => {
    const headers = {
      etag: '"1"',
      link: '</t?page=1>; rel="prev", </t?a=1,2>; rel="last next"',
      "x-total-count": "55",
      "set-cookie": "sid=1",
    }
    expect((await answered("[]", "application/json", { headers })).structured).toEqual({
      data: [],
      _response: { etag: '"1"', next_page: "/t?a=1,2", total_count: 55 },
    })
  })

  it("that is an error keeps its status, body and request id", async () => {
    const { isError, structured } = await answered('{"code":"x"}', "application/problem+json", {
      status: 409,
      headers: { "x-request-id": "r1" },
    })
    expect([isError, structured]).toEqual([
      true,
      { error: "The API answered 409.", status: 409, request_id: "r1", body: { code: "x" } },
    ])
  })
})

describe("a write whose answer is lost", () => {
  const create = documentOf({ "POST /t": { "x-effect": "create" } })

  it.each([307, 421, 503, "reset"])("may have happened after %s, and is sent once", async (how) => {
    const api = await httpServer((response) =>
      how === "reset"
        ? response.destroy()
        : response.writeHead(Number(how), { location: "/t", "retry-after": "0" }).end(),
    )
    const { isError, text } = await (await connect({ openapi: create, baseUrl: api.url })).call("op")
    expect([isError, api.seen.length, text]).toEqual([true, 1, expect.stringContaining("may have happened")])
  })

  it("is no failure when its status came", async () => {
    const api = await httpServer((response) =>
      response.writeHead(201, { "content-length": 99 }).write("{", () => response.destroy()),
    )
    expect(await (await connect({ openapi: create, baseUrl: api.url })).call("op")).toMatchObject({
      isError: false,
      structured: { _response: { status: 201 } },
    })
  })
})

describe("a read", () => {
  it("is tried again when the API says so, but not past its time", async () => {
    const api = await httpServer((response, _, count) =>
      count === 1
        ? response.destroy()
        : sendJson(response, {}, count === 3 ? 200 : 429, { "retry-after": count < 3 ? "0" : "30" }),
    )
    const { call } = await connect({ openapi: read, baseUrl: api.url })
    expect([(await call("op")).isError, api.seen.length]).toEqual([false, 3])
    expect([(await call("op")).structured._response, api.seen.length]).toEqual([{ retry_after: "30" }, 4])
  })

  it("that never ends gives what came", async () => {
    const api = await httpServer((response) =>
      response.writeHead(200, { "content-type": "application/json" }).write('{"n":1}\n{"n":2}\n{"n'),
    )
    const { structured } = await (
      await connect({ openapi: read, baseUrl: api.url, callTimeoutMs: 1500 })
    ).call("op")
    expect(structured).toEqual({
      data: [{ n: 1 }, { n: 2 }],
      _response: { incomplete: expect.stringContaining("time ran out") },
    })
  })
})

describe("what the document declares of an answer", () => {
  const declaring = async (responses: JsonObject, answer: Response) =>
    (await serve(documentOf({ "GET /t": { responses } }), {}, () => answer)).call("op")

  it("gives its headers, but for cookies", async () => {
    const headers = { "X-Id": "7", "Set-Cookie": "s=1", "X-Other": "8" }
    const { structured } = await declaring(
      { "2XX": { headers: { "X-Id": {}, "Set-Cookie": {} } } },
      Response.json({}, { headers }),
    )
    expect(structured).toEqual({ _response: { headers: { "x-id": "7" } } })
  })

  it("makes a redirect the result", async () => {
    const location = `https://store.test/log?sig=${"a".repeat(3000)}`
    const result = await declaring({ 302: {} }, new Response(null, { status: 302, headers: { location } }))
    expect(result).toMatchObject({ isError: false, structured: { _response: { location } } })
  })

  it.each([
    ["text/plain", {}, { a: 1 }],
    ["application/octet-stream", {}, { a: 1 }],
    ["application/octet-stream", { "content-disposition": "attachment" }, '{ "a": 1 }'],
  ])("reads JSON that is labelled %s %j", async (type, more, expected) => {
    const answer = new Response('{ "a": 1 }', { headers: { "content-type": type, ...more } })
    const { text } = await declaring({ 200: { content: { "application/json": {} } } }, answer)
    expect(text).toBe(typeof expected === "string" ? expected : JSON.stringify(expected))
  })
})

describe("a rate limit", () => {
  const inAnHour = () => String(Math.round(Date.now() / 1000) + 3600)
  const answer = (status: number, headers: Record<string, string>) => ({
    status,
    headers,
    body: new Uint8Array(),
  })

  it.each<[number, Record<string, string>, number | undefined]>([
    [429, { "retry-after": "1.5" }, 1500],
    [429, { "retry-after": "-1" }, undefined],
    [429, { "ratelimit-reset": "7" }, 7000],
    [503, { "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" }, 0],
  ])("%d %j asks to wait %j", (status, headers, wait) =>
    expect(askedWaitOf(answer(status, headers))).toBe(wait),
  )

  it("may be a 403, but not one that only carries the usual headers", async () => {
    const limited = (remaining: string) =>
      answered("{}", "application/json", {
        status: 403,
        headers: { "x-ratelimit-remaining": remaining, "x-ratelimit-reset": inAnHour() },
      })
    expect((await limited("0")).structured).toMatchObject({
      error: expect.stringContaining("rate limit"),
      _response: { retry_after: expect.stringMatching(/^3[56]\d\d$/) },
    })
    expect((await limited("4999")).text).not.toMatch(/rate limit|retry_after/)
  })

  it("is waited out when that is short", async () => {
    const answers = [new Response(null, { status: 403, headers: { "retry-after": "0.01" } }), { ok: true }]
    const { call } = await serve(read, {}, () => answers.shift())
    expect((await call("op")).structured).toEqual({ ok: true })
  })
})

describe("pages and select", () => {
  const linked = ({ url }: { url: string }) => {
    const page = Number(new URL(url).searchParams.get("page") ?? 1)
    return Response.json([{ id: page }], {
      headers: page < 3 ? { link: `<?page=${page + 1}>; rel=next` } : {},
    })
  }

  it("follow Link up to the bound, and say whether more remain", async () => {
    const { call } = await serve(read, {}, linked)
    expect((await call("op", { pages: 2 })).structured).toMatchObject({
      data: [{ id: 1 }, { id: 2 }],
      _response: { next_page: "?page=3", pages: { read: 2, more: true } },
    })
    for (const select of ["[].id", "data[].id"]) {
      expect((await call("op", { pages: 9, select })).structured).toEqual({
        data: [1, 2, 3],
        _response: { pages: { read: 3, more: false } },
      })
    }
  })

  it("follow a declared cursor, and keep what they have when a page fails", async () => {
    const pages: Record<string, unknown> = {
      "/t": { meta: { next: "a b" }, items: [1] },
      "/t?after=a%20b": { meta: { next: "c" }, items: [2] },
    }
    const rules = [{ match: "op", pagination: { cursor: "meta.next", parameter: "after" } }]
    const { call } = await serve(
      read,
      { rules },
      ({ path }) => pages[path] ?? new Response(null, { status: 410 }),
    )
    expect((await call("op", { pages: 9 })).structured).toMatchObject({
      meta: { next: "c" },
      items: [1, 2],
      _response: { pages: { more: true, stopped_because: expect.stringContaining("410") } },
    })
  })

  it("join every list but those about the page, and tell the cursor that select drops", async () => {
    const rules = [{ match: "op", pagination: { cursor: "next", parameter: "after" } }]
    const { call } = await serve(read, { rules }, ({ url }) => {
      const page = Number(new URL(url).searchParams.get("after") ?? 1)
      const included = page === 1 ? ["a", "b"] : undefined
      return { data: [page], included, columns: [1, 2, 3], links: [{ rel: "self", page }], next: page + 1 }
    })
    expect((await call("op", { pages: 2 })).structured).toMatchObject({
      data: [1, 2],
      included: ["a", "b"],
      columns: [1, 2, 3],
      links: [{ page: 2 }],
    })
    expect((await call("op", { pages: 2, select: "data" })).structured).toMatchObject({
      data: [1, 2],
      _response: { pages: { more: true, next_cursor: "3" } },
    })
  })

  it("never follow a link to another origin", async () => {
    const { call, requests } = await serve(read, {}, () =>
      Response.json([], { headers: { link: "<https://other.test/2>; rel=next" } }),
    )
    expect([(await call("op", { pages: 9 })).structured._response, requests.length]).toMatchObject([
      { pages: { more: true } },
      1,
    ])
  })

  it("are refused before anything is sent when they are wrong", async () => {
    const { call, requests } = await serve(read)
    for (const args of [{ select: "a[" }, { select: 1 }, { pages: 51 }])
      expect((await call("op", args)).structured.code).toBe("invalid_arguments")
    expect(requests).toEqual([])
  })
})
