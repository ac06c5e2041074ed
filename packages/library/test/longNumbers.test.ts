import { PassThrough } from "node:stream"
import { fakeApi } from "@countersign/testing"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { serveStdio } from "../src/oneCaller.ts"
import { documentWith, handlerFor } from "./support.ts"

const requestBody = { content: { "application/json": { schema: {} } } }
const openapi = documentWith({ "/any": { post: { operationId: "add", "x-effect": "create", requestBody } } })
const callWith = (digits: string) =>
  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add","arguments":{"body":{"n":${digits}}}}}`

async function overHttp(message: string, { baseUrl, fetch }: ReturnType<typeof fakeApi>): Promise<string> {
  const headers = {
    authorization: "Bearer key",
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  }
  const { handler } = handlerFor({ openapi, baseUrl, fetch })
  return (
    await handler.fetch(new Request("http://localhost/mcp", { method: "POST", headers, body: message }))
  ).text()
}

async function overStdio(message: string, { baseUrl, fetch }: ReturnType<typeof fakeApi>): Promise<string> {
  const [input, output] = [new PassThrough(), new PassThrough()]
  const serving = Effect.runPromise(serveStdio({ openapi, baseUrl, fetch }, { input, output }))
  input.write(`${message}\n`)
  const answer = await new Promise((resolve) => output.once("data", resolve))
  input.end()
  await serving
  return String(answer)
}

describe.each([overHttp, overStdio])("a long number in a field with no type, way %#", (send) => {
  it.each(["123456789012345.123456", "0.10000000000000000001", "100000000000000000000001", "1e-400"])(
    "%s is refused",
    async (digits) => {
      const api = fakeApi()
      expect(await send(callWith(digits), api)).toContain("body.n has more digits")
      expect(api.requests).toEqual([])
    },
  )

  it.each(["0.30000000000000004", "0.10000000000000001", "6.02e23", '"0.10000000000000000001"'])(
    "%s is sent",
    async (digits) => {
      const api = fakeApi()
      await send(callWith(digits), api)
      expect(api.requests.map(({ text }) => text)).toEqual([JSON.stringify({ n: JSON.parse(digits) })])
    },
  )
})
