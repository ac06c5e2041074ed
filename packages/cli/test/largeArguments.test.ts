import { expect, it } from "vitest"
import { documentOf, httpServer, sendJson, writeFiles } from "../../openapi/test/support.ts"
import { served } from "./support.ts"

const LINE = { type: "object", properties: { id: { type: "integer" } }, required: ["id"] }
const schema = { type: "array", items: { $ref: "#/components/schemas/Line" } }
const document = documentOf(
  { "POST /lines": { "x-effect": "create", requestBody: { content: { "application/json": { schema } } } } },
  { components: { schemas: { Line: LINE } } },
)

it("judges large arguments on the built command's other thread just as small ones", async () => {
  const api = await httpServer((response) => sendJson(response, {}))
  const { call } = await served(["--openapi", writeFiles({ "api.json": document }), "--base-url", api.url])
  for (const length of [1, 5000]) {
    const lines = Array.from({ length }, (_, id) => ({ id }))
    const sent = () => String(api.seen.at(-1)?.body)
    await call("op", { body: lines })
    expect(sent()).toBe(JSON.stringify(lines))
    await call("op", { body: [...lines, { id: "7" }, { id: "9007199254740993" }] })
    expect(sent()).toMatch(/\{"id":7\},\{"id":9007199254740993\}\]$/)
    expect((await call("op", { body: [...lines, {}] })).text).toContain(`body[${length}].id is required`)
  }
  expect(api.seen).toHaveLength(4)
})
