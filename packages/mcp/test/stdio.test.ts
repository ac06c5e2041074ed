import { createInterface } from "node:readline"
import { PassThrough } from "node:stream"
import { callerWithKey, Pipeline } from "@countersign/core"
import { Effect, Layer } from "effect"
import { expect, it } from "vitest"
import { Mcp, serveOnStreams } from "../src/index.ts"
import { plainCallOf } from "../src/shortcut.ts"
import assistants from "./assistants.json" with { type: "json" }
import { INFO, makeShop, memoryLayers } from "./http/shop.ts"

/** All that the server writes, when each request is sent after the answer to the one before it. */
async function conversation(lines: ReadonlyArray<string>): Promise<Array<unknown>> {
  const [input, output] = [new PassThrough(), new PassThrough()]
  const layer = Mcp.layer({ info: INFO }).pipe(
    Layer.provide(Pipeline.layer),
    Layer.provide(memoryLayers(makeShop().tools)),
  )
  const served = Effect.runPromise(
    Effect.provide(serveOnStreams(callerWithKey("key"), { input, output }), layer),
  )
  const answers = createInterface(output)[Symbol.asyncIterator]()
  const written: Array<{ id?: unknown }> = []
  for (const line of lines) {
    input.write(`${line}\n`)
    const { id } = JSON.parse(line)
    while (id !== undefined && written.at(-1)?.id !== id)
      written.push(JSON.parse((await answers.next()).value))
  }
  input.end()
  await served
  return written
}

it.each(assistants)(
  "gives $version the same progress and result on the shortcut as through the SDK",
  async ({ stdio }) => {
    const recorded = stdio.map((message) => JSON.stringify(message).replace("get_order", "count"))
    // The SDK ignores a parameter that it does not know, and the shortcut leaves such a call to it.
    const doubtful = recorded.map((line) => line.replace('"name":"count"', '"name":"count","other":1'))
    const call = plainCallOf(JSON.parse(recorded.at(-1) ?? ""))
    expect(plainCallOf(JSON.parse(doubtful.at(-1) ?? ""))).toBeUndefined()

    const written = await conversation(recorded)
    expect(written.slice(-2)).toMatchObject([
      { method: "notifications/progress", params: { progress: 1, progressToken: call?.meta?.progressToken } },
      { id: call?.id, result: { structuredContent: { n: 1 } } },
    ])
    expect(written).toEqual(await conversation(doubtful))
  },
)
