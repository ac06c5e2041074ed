// An application that mounts the library in its own server, with an own tool and a composed one.
import { createServer } from "node:http"
import {
  apiKeyAuthenticator,
  createCountersignHandler,
  defineAuth,
  defineTool,
  jwtAuthenticator,
} from "countersign"
import * as Schema from "effect/Schema"

const { openapi, baseUrl, rules, issuer, resource, client, databaseUrl, sealKey } = JSON.parse(
  process.argv[2],
)

const totalPrice = defineTool({
  name: "total_price",
  description: "Adds up the prices of items.",
  effect: "read",
  permissions: [],
  input: Schema.Struct({ prices: Schema.Array(Schema.Struct({ id: Schema.String, price: Schema.Finite })) }),
  handler: ({ prices }) => ({ total: prices.reduce((sum, { price }) => sum + price, 0) }),
})

const countItems = defineTool({
  name: "count_items",
  description: "Counts the items of two lists.",
  effect: "read",
  calls: ["get_answer"],
  input: Schema.Struct({ bytes: Schema.String }),
  async handler({ bytes }, { api }) {
    const read = () => api.call("get_answer", { path: { kind: "list", bytes } })
    const answers = await Promise.all([read(), read()])
    return { count: answers.reduce((sum, { body }) => sum + body.items.length, 0) }
  },
})

const callers = issuer
  ? {
      protectedResource: { resource, issuers: [issuer] },
      auth: jwtAuthenticator({ issuers: [{ url: issuer, client }], upstream: { exchange: {} } }),
    }
  : {
      auth: defineAuth({
        authenticators: {
          key: apiKeyAuthenticator({ lookup: (key) => ({ principal: key, credential: key }) }),
        },
      }),
    }

const shared = databaseUrl && {
  keys: [sealKey],
  ledger: (await import("countersign/postgres")).layerPostgres({ url: databaseUrl }),
}

const confirmations = { level: "token", ...shared }
const tools = [totalPrice, countItems]
const mcp = createCountersignHandler({ openapi, baseUrl, rules, tools, confirmations, ...callers })
await mcp.ready
const server = createServer(mcp.node).listen(0, "127.0.0.1", () => {
  console.log(`Listening on http://127.0.0.1:${server.address().port}/mcp`)
})
