import { readFileSync, writeFileSync } from "node:fs"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { text } from "node:stream/consumers"
import { inspect, type OneCallerOptions } from "@countersign/library"
import { listingOf, printListing, resourcesBy } from "@countersign/mcp"
import { Effect } from "effect"
import { expect, it } from "vitest"
import { writeFiles } from "../../openapi/test/support.ts"
import { glimpse } from "../src/serving/glimpse.ts"
import { serveCommand, served } from "./support.ts"

const baseUrl = "http://127.0.0.1:1"
const operation = (operationId: string) => ({
  operationId,
  parameters: [{ $ref: "#/components/parameters/id" }],
  responses: {},
})

/** A file of over 2 MB. Only the paths from `firstDelete` on can be written to. */
function largeFile({ paths = 300, firstDelete = 0 } = {}): string {
  const items = Array.from({ length: paths }, (_, n) => [
    `/things${n}/{id}`,
    { get: operation(`get_thing${n}`), delete: n >= firstDelete ? operation(`delete_thing${n}`) : undefined },
  ])
  return writeFiles({
    "api.json": {
      openapi: "3.0.3",
      info: { title: "Things", description: "All the things.", version: "1" },
      paths: Object.fromEntries(items),
      components: { parameters: { id: { name: "id", in: "path", required: true } } },
      "x-padding": "x".repeat(2_000_000),
    },
  })
}

it.each<OneCallerOptions>([{}, { readOnly: true, listing: "search" }])(
  "lists from a file's start just what the whole gives, with %j",
  async (more) => {
    const options = { ...more, openapi: largeFile(), baseUrl }
    const [glimpsed, { toolset }] = await Effect.runPromise(Effect.all([glimpse(options), inspect(options)]))
    expect(glimpsed && printListing(glimpsed).join()).toBe(
      printListing(listingOf(toolset, resourcesBy())).join(),
    )
  },
)

it.each<[object, OneCallerOptions]>([
  [{ paths: 20 }, {}],
  [{ firstDelete: 299 }, {}],
  [{}, { listing: "all" }],
  [{}, { pin: ["get_thing1"] }],
  [{}, { include: ["*_thing1"] }],
  [{}, { include: ["get_thing299"] }],
])("reads the whole file when its start cannot tell: %j, %j", async (shape, more) => {
  expect(await Effect.runPromise(glimpse({ ...more, openapi: largeFile(shape), baseUrl }))).toBeUndefined()
})

it("finds an operation at the end of the file", async () => {
  const { call } = await served(["--openapi", largeFile(), "--base-url", baseUrl])
  expect((await call("search_operations", { query: "delete_thing299" })).text).toContain("/things299/{id}")
})

it("still ends with status 2 when the rest of the file is broken", async () => {
  const openapi = largeFile()
  writeFileSync(openapi, readFileSync(openapi).subarray(0, -5))
  const { command, args, env } = serveCommand(["--openapi", openapi, "--base-url", baseUrl])
  const server = spawn(command, args, { env })
  const [log, [status]] = await Promise.all([text(server.stderr), once(server, "close")])
  expect([status, log]).toEqual([2, expect.stringContaining("cannot be read")])
})
