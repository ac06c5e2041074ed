import { toolsOf } from "@countersign/openapi"
import { connectClient } from "@countersign/testing"
import { expect, it } from "@effect/vitest"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { documentOf } from "../../openapi/test/support.ts"
import {
  ApiClient,
  Catalog,
  createCountersignHandler,
  createCountersignServers,
  type HandlerOptions,
  Ledger,
  memoryConfirmationLedger,
  parseOpenApiDocument,
  Scopes,
  Sealer,
  ToolRefused,
} from "../src/index.ts"
import { everyone } from "./support.ts"

const { tools } = toolsOf(
  parseOpenApiDocument(
    documentOf({ "DELETE /notes": { operationId: "drop_notes" }, "GET /keys": { operationId: "list_keys" } }),
  ),
  { baseUrl: "https://api.test" },
)

const catalog = Catalog.layerMemory(tools)

/** All five services. The sealer and the ledger are the test's own, so servers that are given these share them. */
const ownServices = Effect.gen(function* () {
  const sent: Array<string> = []
  const layers = {
    catalog,
    apiClient: ApiClient.layerMemory(({ method, path }) =>
      Effect.sync(() => {
        sent.push(`${method} ${path}`)
        return { status: 204, headers: {}, body: new Uint8Array() }
      }),
    ),
    scopes: Layer.succeed(Scopes, {
      refusal: ({ name }) => (name === "list_keys" ? new ToolRefused({ message: "Not today." }) : undefined),
    }),
    sealer: Layer.succeed(Sealer, yield* Sealer),
    ledger: Layer.succeed(Ledger, yield* Ledger),
  }
  return { sent, options: { layers, confirmations: { level: "token" as const } } }
})

const entryPoints = {
  "one caller's servers": createCountersignServers,
  "a handler": (options: HandlerOptions) => createCountersignHandler({ ...options, authenticate: everyone }),
}

for (const [name, create] of Object.entries(entryPoints)) {
  const clientOf = Effect.fnUntraced(function* (options: HandlerOptions) {
    const server = yield* Effect.acquireRelease(
      Effect.sync(() => create(options)),
      (started) => Effect.promise(() => started.close()),
    )
    return yield* Effect.promise(() => connectClient(server))
  })

  it.live(`${name} can run on five services that are not ours`, () =>
    Effect.gen(function* () {
      const { sent, options } = yield* ownServices
      const [first, second] = [yield* clientOf(options), yield* clientOf(options)]

      expect((yield* Effect.promise(() => first.call("list_keys"))).text).toContain("Not today.")

      // The second server can open the first one's token only with the same sealer.
      const { confirmation_token } = (yield* Effect.promise(() => first.call("drop_notes"))).structured
      for (const client of [second, first])
        yield* Effect.promise(() => client.call("drop_notes", { confirmation_token }))

      expect(sent).toEqual(["DELETE /notes"])
      expect(yield* Ledger.use((ledger) => ledger.list({ limit: 10 }))).toMatchObject([
        { tool: "drop_notes", state: "succeeded" },
      ])
    }).pipe(Effect.provide(Layer.provideMerge(memoryConfirmationLedger(), Sealer.layerRandom))),
  )
}

const ledger = memoryConfirmationLedger()
const ownCatalog = { authenticate: everyone, layers: { catalog } }

it.each<[object, string]>([
  [{ ...ownCatalog, readOnly: true }, "readOnly cannot go with it"],
  [{ ...ownCatalog, rules: [{ match: "*", effect: "read" }] }, "corrects a tool cannot go with it"],
  [{ layers: { catalog } }, "Give auth or authenticate"],
  [{ ...ownCatalog, layers: { catalog, sealer: Sealer.layerRandom } }, "needs layers.ledger"],
  [{ ...ownCatalog, layers: { catalog, ledger }, confirmations: { ledger } }, "not both"],
  [{ layers: { catalog: { current: Effect.never } } }, "layers.catalog of a handler must be a Layer"],
])("refuses services that cannot work: %#", (options, message) => {
  expect(() => createCountersignHandler(options)).toThrow(message)
})
