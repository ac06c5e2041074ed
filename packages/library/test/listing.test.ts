import { describe, expect, it } from "vitest"
import { documentOf, INTEGER, jsonBody, parameter, serve, STRING } from "../../openapi/test/support.ts"

const order = {
  type: "object",
  required: ["item"],
  properties: { item: STRING, ship: { properties: { "to.city": { properties: { zip: INTEGER } } } } },
}
const shop = {
  "GET /orders/{id}": {
    operationId: "getOrder",
    summary: "Get an order",
    tags: ["orders"],
    parameters: [parameter("path", "id", INTEGER)],
    responses: { 200: { content: { "application/json": { schema: order } } } },
  },
  "PUT /orders/{id}": {
    operationId: "updateOrder",
    summary: "Update an order",
    tags: ["orders"],
    ...jsonBody(order),
  },
}
const fillers = (count: number, description = "") =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`GET /filler${n}`, { description }]))
const large = documentOf({ ...shop, ...fillers(200) })

const listedBy = async (...args: Parameters<typeof serve>) =>
  (await (await serve(...args)).client.listTools()).tools
const namesBy = async (...args: Parameters<typeof serve>) => (await listedBy(...args)).map(({ name }) => name)

describe("the list", () => {
  it("has every tool of a small API", async () => {
    expect(await namesBy(documentOf(shop))).toEqual([
      "get_order",
      "update_order",
      "run_script",
      "apply_plan",
      "plan_undo",
      "confirmation_status",
    ])
  })

  it("has the search tools of a large one, in under 6 KB, and what is pinned", async () => {
    expect(JSON.stringify(await listedBy(large)).length).toBeLessThan(6000)
    expect(await namesBy(large, { pin: ["getOrder"] })).toEqual([
      "search_operations",
      "describe_operation",
      "call_read",
      "call_write",
      "run_script",
      "apply_plan",
      "plan_undo",
      "confirmation_status",
      "get_order",
    ])
    expect(await namesBy(large, { readOnly: true })).not.toContain("call_write")
    const { client } = await serve(large)
    expect([(await client.listResources()).resources.length, client.getInstructions()]).toEqual([
      0,
      expect.stringMatching(/"Test".*search_operations/),
    ])
  })

  it("comes in pages before it would pass what a client accepts", async () => {
    const { client } = await serve(documentOf(fillers(6000, "語".repeat(2000))), { listing: "all" })
    const first = await client.request({ method: "tools/list" })
    expect([Buffer.byteLength(JSON.stringify(first)) < 10 * 2 ** 20, first.nextCursor]).toEqual([true, "1"])
    expect((await client.listTools()).tools).toHaveLength(6001)
  })
})

describe("the search tools", () => {
  it("find an operation with enough to call it, and browse by tag", async () => {
    const { call } = await serve(large)
    expect(
      (await call("search_operations", { query: "change a purchase order", limit: 1 })).structured.operations,
    ).toEqual([
      {
        name: "update_order",
        method: "PUT",
        path: "/orders/{id}",
        summary: "Update an order",
        call_with: "call_write",
        signature:
          '({path: {id: string|number}, body: {item, ship?: {"to.city"?: {zip?: number}}}}) => unknown',
      },
    ])
    expect((await call("search_operations")).structured.tags).toMatchObject({ orders: 2 })
    expect((await call("search_operations", { tag: "Orders", limit: 1 })).structured).toMatchObject({
      operations: [{ name: "get_order" }],
      next_offset: 1,
    })
  })

  it("describe an operation, or one part of it", async () => {
    const { call } = await serve(large)
    expect((await call("describe_operation", { name: "get_order" })).structured).toMatchObject({
      input_schema: { required: ["path"] },
      answer_schema: order,
    })
    expect(
      (await call("describe_operation", { name: "update_order", part: "input.body.ship.to.city" })).structured
        .schema,
    ).toEqual({ properties: { zip: INTEGER } })
    expect((await call("describe_operation", { name: "get_ordr" })).text).toContain("Did you mean get_order")
  })

  it("take arguments as JSON text", async () => {
    const { call, requests } = await serve(large)
    await call("call_read", { name: "get_order", arguments: '{"path":{"id":1}}' })
    expect(requests).toHaveLength(1)
    expect((await call("call_read", { name: "get_order", arguments: "[1]" })).text).toContain(
      "must be an object",
    )
  })

  it("let call_read only read, and call_write write only once confirmed", async () => {
    const { call, confirm, requests } = await serve(large, { exclude: ["get_order"] })
    const write = { name: "update_order", arguments: { path: { id: 1 }, body: { item: "tea" } } }
    const { confirmation_token } = (await call("call_write", write)).structured
    expect(
      (await call("call_read", { ...write, arguments: { ...write.arguments, confirmation_token } }))
        .structured.code,
    ).toBe("not_a_read")
    expect(requests).toEqual([])
    expect((await confirm("call_write", { ...write, select: "ok" })).structured).toMatchObject({ data: true })
    expect((await call("call_read", { name: "confirmation_status" })).structured).toMatchObject({
      outcomes: [{ tool: "update_order", state: "succeeded" }],
    })
  })
})
