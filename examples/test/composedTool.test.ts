import { createCountersignServers } from "countersign"
import { connectClient, fakeApi } from "countersign/testing"
import { expect, it, onTestFinished } from "vitest"
import { deleteOrders } from "../composedTool.ts"
import openapi from "../shop.json" with { type: "json" }

it("a composed tool asks once for all of its writes", async () => {
  const { baseUrl, fetch, requests } = fakeApi(() => ({ items: [] }))
  const servers = createCountersignServers({ openapi, baseUrl, fetch, tools: [deleteOrders] })
  onTestFinished(() => servers.close())
  const { call, questions } = await connectClient(servers, { answer: "accept" })
  expect((await call("delete_orders", { ids: [1, 2] })).structured).toMatchObject({ deleted: 2 })
  expect(questions).toHaveLength(1)
  expect(requests.filter(({ method }) => method === "DELETE")).toHaveLength(2)
})
