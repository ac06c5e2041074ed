import { atOnce } from "@countersign/core"
import { Effect } from "effect"
import { expect, it } from "vitest"
import { inFlight, keepPage } from "../src/client/admission.ts"
import { scrub, sought } from "../src/client/scrub.ts"
import { documentOf, serve } from "./support.ts"

async function answered(body: string | Buffer, select?: string, type = "application/json") {
  const respond = () => new Response(Buffer.from(body), { headers: { "content-type": type } })
  return (await serve(documentOf({ "GET /t": {} }), {}, respond)).call("op", select ? { select } : {})
}

const NAME = "é😀".repeat(20)
const ITEMS = Array.from({ length: 20_000 }, (_, n) => `{"n":${n},"id":9007199254740993,"name":"${NAME}"}`)

it.each([
  ["a list after a BOM", `\uFEFF[${ITEMS.join(",\r\n")}]`],
  ["a value to a line", `${ITEMS.join("\r\n")}\r\n\r\n`],
])("keeps every character and digit of megabytes that are %s", async (_, body) => {
  const { structured } = await answered(body, `{same: length([?name == '${NAME}']), last: [-1]}`)
  expect(structured).toEqual({ same: 20_000, last: { n: 19_999, id: "9007199254740993", name: NAME } })
})

const MANY = 700_000

it.each<[string, string, Buffer]>([
  ["text/plain; charset=shift_jis", "あ", Buffer.from(`a${"\x82\xa0".repeat(MANY)}`, "latin1")],
  ["text/plain; charset=windows-1252", "€", Buffer.from(`a${"\x80".repeat(MANY)}`, "latin1")],
  ["text/plain", "\uFFFD", Buffer.from(`a${"\xff".repeat(MANY)}`, "latin1")],
  ["application/json", "é", Buffer.from(`\uFEFF"a${"é".repeat(MANY)}"`, "utf16le")],
  ["application/octet-stream", "é", Buffer.from(`a${"é".repeat(MANY)}`)],
])("keeps every character of a long %s", async (type, character, bytes) => {
  const { structured } = await answered(bytes, "{start: [:2], end: [-1:], size: length(@)}", type)
  expect(structured).toMatchObject({ start: `a${character}`, end: character, size: MANY + 1 })
})

it("takes a long download as binary for a control character at its end", async () => {
  const { content } = await answered(`${"a".repeat(3_000_000)}\0`, undefined, "application/octet-stream")
  expect(content).toMatchObject([{ resource: { mimeType: "application/octet-stream" } }])
})

it("keeps the cursor at the end of a huge object that it cuts", async () => {
  const members = Array.from({ length: 60_000 }, (_, n) => `"k${n}":"some text"`)
  const { structured, text } = await answered(`{${members.join()},"next_cursor":"abc"}`)
  expect(structured.next_cursor).toBe("abc")
  expect(text).toContain("of the 60001 keys")
})

it("says so when an answer would take too much memory", async () => {
  expect(await answered("[".repeat(100_000))).toMatchObject({
    isError: true,
    text: expect.stringContaining("The answer is nested over 1000 deep"),
  })
})

it.each(["latin1", "utf16le"] as const)(
  "takes a credential out wherever it falls in a long answer in %s",
  (encoding) => {
    const headers = {}
    for (const gap of [0, 1, 5, 11, 12, 13]) {
      const text = `${" ".repeat(128 * 1024 - gap)}ann%2Dkey-01 ann-key-012 ${"ann-key-01 ".repeat(30_000)}end`
      const { body } = atOnce(
        scrub({ status: 200, headers, body: Buffer.from(text, encoding) }, [sought("ann-key-01")]),
      )
      const clean = `${" ".repeat(128 * 1024 - gap)}[redacted] [redacted]2 ${"[redacted] ".repeat(30_000)}end`
      expect(Buffer.from(body).toString(encoding) === clean).toBe(true)
    }
  },
)

it("joins the pages of a wide object of lists", async () => {
  const page = (n: number) => Object.fromEntries(Array.from({ length: 5000 }, (_, key) => [`k${key}`, [n]]))
  const { call } = await serve(documentOf({ "GET /t": {} }), {}, ({ url }) =>
    url.endsWith("2") ? page(2) : Response.json(page(1), { headers: { link: '<?page=2>; rel="next"' } }),
  )
  const { structured } = await call("op", { pages: 2, select: "[k0, k2500, k4999]" })
  expect(structured.data).toEqual([
    [1, 2],
    [1, 2],
    [1, 2],
  ])
})

it("counts the pages of a call as in flight, and stops when other calls hold too many", async () => {
  const held: Array<number> = []
  const { call } = await serve(documentOf({ "GET /t": {} }), {}, () => {
    held.push(inFlight.bytes)
    return Response.json([held.length], { headers: { link: `<?page=${held.length + 1}>; rel="next"` } })
  })
  expect((await call("op", { pages: 3 })).structured.data).toEqual([1, 2, 3])
  expect(held.map((bytes) => bytes / (held[1] ?? 0))).toEqual([0, 1, 2])
  expect(inFlight).toEqual({ bytes: 0, pages: 0 })

  const beside = Effect.andThen(
    keepPage(null, 256 * 2 ** 20),
    Effect.promise(() => call("op", { pages: 3 })),
  )
  expect((await Effect.runPromise(Effect.scoped(beside))).structured).toMatchObject({
    data: [4],
    _response: { pages: { read: 1, more: true, stopped_because: expect.stringContaining("memory") } },
  })
})

it("selects the same from an answer that is too large to sort beside other calls", async () => {
  const body = JSON.stringify(Array.from({ length: 60_000 }, (_, n) => ({ n: (n * 7919) % 60_000 })))
  const [last, wrong] = [
    await answered(body.replace('{"n":59999}', '{"n":9007199254740993}'), "sort_by(@, &n)[-2:].n"),
    await answered(body, "sort(@)"),
  ]
  expect(last.structured).toEqual({ data: [59_998, "9007199254740993"] })
  expect(wrong.text).toContain("Not applied, so this is the whole answer: what is put in order must be")
})
