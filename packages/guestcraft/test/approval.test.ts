import { expect, it, onTestFinished } from "vitest"
import { browserOn } from "../../library/test/browser.ts"
import { documentOf } from "../../openapi/test/support.ts"
import { createGuestCraftMcpHandler } from "../src/index.ts"
import { apiKey, baseUrl, connected, fakeInstance } from "./instance.ts"

it("at level ask, a person approves on the page with their GuestCraft key", async () => {
  const { fetch, requests } = fakeInstance(
    {},
    documentOf({ "DELETE /api/v1/notes": { operationId: "notes.clear" } }),
  )
  const handler = createGuestCraftMcpHandler({ baseUrl, fetch, confirmations: { level: "ask" } })
  onTestFinished(() => handler.close())
  const { call } = await connected(handler, { token: apiKey, headers: { "guestcraft-workspace-id": "ws_1" } })
  const { approval_url, confirmation_token } = (await call("notes_clear")).structured
  const [link, { visit, decide }] = [approval_url as string, browserOn(handler.fetch)]
  expect((await visit(link, { key: "gc_test_other" })).status).toBe(403)
  await visit(link, { key: apiKey })
  await decide(link, "approve")
  await call("notes_clear", { confirmation_token })
  expect(requests.filter(({ method }) => method === "DELETE")).toHaveLength(1)
})
