import { expect, it, onTestFinished } from "vitest"
import { browserOn } from "../../library/test/browser.ts"
import { createGuestCraftMcpHandler } from "../src/index.ts"
import { apiKey, baseUrl, connected, fakeInstance } from "./instance.ts"

it("at level ask, a person approves on the page with their GuestCraft key", async () => {
  const { fetch, requests } = fakeInstance()
  const path = { id: "gst_1" }
  const handler = createGuestCraftMcpHandler({ baseUrl, fetch, confirmations: { level: "ask" } })
  onTestFinished(() => handler.close())
  const { call } = await connected(handler, { token: apiKey, headers: { "guestcraft-workspace-id": "ws_1" } })
  const { approval_url, confirmation_token } = (await call("guests_delete", { path })).structured
  const [link, { visit, decide }] = [approval_url as string, browserOn(handler.fetch)]
  expect((await visit(link, { key: "gc_test_other" })).status).toBe(403)
  await visit(link, { key: apiKey })
  await decide(link, "approve")
  await call("guests_delete", { path, confirmation_token })
  expect(requests.filter(({ method }) => method === "DELETE")).toHaveLength(1)
})
