import { setFlagsFromString } from "node:v8"
import { runInNewContext } from "node:vm"
import { expect, it } from "vitest"
import { bearer, call, modern, rpc, serve } from "./serve.ts"

const CALLERS = 200
const CALLS = Number(process.env.TEST_HTTP_CALLS ?? 4000)

setFlagsFromString("--expose-gc")
const collect: () => void = runInNewContext("gc")
const heapMb = () => (collect(), process.memoryUsage().heapUsed / 1e6)

it(
  `${CALLERS} callers with the same ids see only their own, and leave nothing behind`,
  { timeout: 30_000 + CALLS * 5 },
  async ({ annotate }) => {
    const { node, defects } = await serve()
    async function asCaller(key: string, calls: number) {
      for (let turn = 0; turn < calls; turn++) {
        const params = { name: "whoami", arguments: { key, turn } }
        // One call in ten goes through the SDK, and the rest take the shortcut in either era.
        const sent =
          turn % 10 === 0
            ? { body: rpc("tools/call", { ...params, _meta: { progressToken: 1 } }) }
            : turn % 2 === 0
              ? modern("tools/call", params)
              : { body: call(params.name, params.arguments) }
        const { json } = await node({ ...sent, headers: { ...sent.headers, ...bearer(key) } })
        expect(json.result.structuredContent).toEqual({ secret: key, args: { key, turn } })
      }
    }
    const round = (calls: number) =>
      Promise.all(Array.from({ length: CALLERS }, (_, index) => asCaller(`key-${index}`, calls / CALLERS)))

    await round(CALLS / 4)
    const before = heapMb()
    await round((CALLS * 3) / 4)
    const after = heapMb()
    await annotate(
      `Heap after a quarter of ${CALLS} calls: ${before.toFixed(1)} MB; after all: ${after.toFixed(1)} MB`,
    )
    expect(after - before).toBeLessThan(5)
    expect(defects).toEqual([])
  },
)
