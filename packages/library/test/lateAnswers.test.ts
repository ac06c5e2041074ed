import { connectClient, fakeApi } from "@countersign/testing"
import { expect, it, onTestFinished, vi } from "vitest"
import { documentOf } from "../../openapi/test/support.ts"
import { createCountersignServers } from "../src/index.ts"

const openapi = documentOf({ "DELETE /t": { operationId: "remove" }, "GET /u": { operationId: "read" } })

/** A client whose person leaves each question on screen until the test has them say yes. */
async function slowPerson(era: "2025" | "2026") {
  const { baseUrl, fetch, requests } = fakeApi()
  const servers = createCountersignServers({ openapi, baseUrl, fetch })
  onTestFinished(() => servers.close())
  const { client, call } = await connectClient(servers, { era, answer: "accept" })
  const questions: Array<() => void> = []
  client.setRequestHandler(
    "elicitation/create",
    () =>
      new Promise((resolve) =>
        questions.push(() => resolve({ action: "accept", content: { confirm: true } })),
      ),
  )
  async function remove(signal?: AbortSignal) {
    const asked = questions.length
    const result = client.callTool({ name: "remove" }, { signal, timeout: 3_600_000 })
    await vi.waitFor(() => expect(questions).toHaveLength(asked + 1), 20_000)
    return { result, sayYes: () => questions[asked]?.() }
  }
  return { call, remove, writes: () => requests.filter(({ method }) => method === "DELETE").length }
}

it.each(["2025", "2026"] as const)(
  "%s: the model hears once that a yes after its timeout sent nothing",
  async (era) => {
    const { call, remove, writes } = await slowPerson(era)
    const timeout = new AbortController()
    const { result, sayYes } = await remove(timeout.signal)
    timeout.abort()
    sayYes()
    await expect(result).rejects.toThrow()
    const { text, structured } = await call("read")
    const word = expect.stringMatching(/No answer to the earlier question .* nothing was sent/)
    expect([text, structured, writes()]).toMatchObject([word, { _response: { earlier_question: word } }, 0])
    expect((await call("read")).text).not.toContain("earlier question")
  },
)

it("tells a model that went on without the answer when it has come", async () => {
  const { call, remove, writes } = await slowPerson("2026")
  const { result, sayYes } = await remove()
  await call("read")
  sayYes()
  expect(JSON.stringify(await result)).not.toContain("earlier question")
  expect([(await call("read")).text, writes()]).toEqual([expect.stringContaining("has now answered"), 1])
  expect((await call("read")).text).not.toContain("earlier question")
})

it("says nothing of a question that was asked again and answered", async () => {
  const { call, remove } = await slowPerson("2025")
  const timeout = new AbortController()
  const first = await remove(timeout.signal)
  timeout.abort()
  await expect(first.result).rejects.toThrow()
  const { result, sayYes } = await remove()
  sayYes()
  expect(JSON.stringify([await result, await call("read")])).not.toContain("earlier question")
})

it("says that nothing was sent when our own wait for a 2025 client runs out", async () => {
  const { remove, writes } = await slowPerson("2025")
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true })
  onTestFinished(() => void vi.useRealTimers())
  const { result } = await remove()
  await vi.advanceTimersByTimeAsync(600_000)
  expect([await result, writes()]).toMatchObject([
    { structuredContent: { code: "unanswered", error: expect.stringContaining("Nothing was sent") } },
    0,
  ])
})
