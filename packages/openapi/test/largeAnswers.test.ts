import { expect, it } from "vitest"
import { documentOf, serve } from "./support.ts"

async function answered(body: string, select?: string) {
  const respond = () => new Response(Buffer.from(body), { headers: { "content-type": "application/json" } })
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
