import { createCountersignHandler } from "countersign"
import { connectClient, fakeApi } from "countersign/testing"
import { expect, it, onTestFinished } from "vitest"
import { makeMemoryStore } from "../../packages/core/src/ledger/memoryStore.ts"
import { documentOf } from "../../packages/openapi/test/support.ts"
import { sharedLedger } from "../ownLedger.ts"

it("two replicas on a store of one's own send a confirmed write once", async () => {
  const { baseUrl, fetch, requests } = fakeApi(() => ({ ok: true }))
  const store = makeMemoryStore()
  const replica = () => {
    const handler = createCountersignHandler({
      openapi: documentOf({ "DELETE /t": {} }),
      baseUrl,
      fetch,
      confirmations: { level: "token", keys: [new Uint8Array(32).fill(7)], ledger: sharedLedger(store) },
    })
    onTestFinished(() => handler.close())
    return connectClient(handler, { token: "key" })
  }
  const [first, second] = [await replica(), await replica()]
  const { confirmation_token } = (await first.call("op")).structured
  expect((await second.call("op", { confirmation_token })).structured).toMatchObject({ ok: true })
  expect((await first.call("op", { confirmation_token })).text).toContain("already ran")
  expect(requests.map(({ method }) => method)).toEqual(["DELETE"])
})
