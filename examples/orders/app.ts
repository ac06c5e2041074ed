import {
  type ConfirmationOptions,
  type CountersignHandler,
  createCountersignHandler,
  defineAuth,
  jwtAuthenticator,
  ToolRefused,
} from "countersign"
import { Effect, Schema } from "effect"
import type { SqlClient } from "effect/sql"
import { layerOrders, Orders } from "./Orders.ts"

export interface Settings {
  readonly sql: SqlClient.SqlClient
  readonly issuer: string
  /** With several replicas: `{ secret, ledger: layerPostgres({ url }) }`. */
  readonly confirmations?: ConfirmationOptions
}

/** Each tenant has a domain, and a token is good only on the domain that is its audience. */
export function ordersApp({ sql, issuer, confirmations }: Settings): CountersignHandler {
  const auth = defineAuth({
    authenticators: {
      user: jwtAuthenticator({
        issuers: [issuer],
        principal: (claims, { tenantHost }) =>
          tenantHost && claims.tenant === tenantHost ? { tenant: tenantHost } : undefined,
      }),
    },
    requires: [{ user: ["orders:read"] }],
    units: { user: ({ tenant }) => layerOrders(sql, tenant) },
  })

  const listOrders = auth.defineTool({
    name: "list_orders",
    description: "Lists your orders.",
    effect: "read",
    handler: () => Orders.use(({ list }) => Effect.map(list, (orders) => ({ orders }))),
  })

  const placeOrder = auth.defineTool({
    name: "place_order",
    description: "Places an order.",
    effect: "create",
    permissions: ["orders:write"],
    input: Schema.Struct({ item: Schema.NonEmptyString }),
    handler: ({ item }) => Orders.use((orders) => orders.place(item)),
  })

  // Leave a case out here, and the tool below does not compile.
  const cancel = (id: number) =>
    Orders.use((orders) => orders.cancel(id)).pipe(
      Effect.catchTags({
        OrderNotFound: () => new ToolRefused({ message: `There is no order ${id}.` }),
        OrderNotOpen: ({ order }) => new ToolRefused({ message: `Order ${id} is already ${order.status}.` }),
      }),
    )

  const cancelOrder = auth.defineTool({
    name: "cancel_order",
    title: "Cancel an order",
    description: "Cancels an order that has not shipped.",
    effect: "transition",
    permissions: ["orders:write"],
    input: Schema.Struct({ id: Schema.Int }),
    // A preview's transaction is always rolled back, so the use case itself is its own dry run.
    preview: ({ id }) =>
      Effect.map(cancel(id), ({ item, status }) => ({
        changes: [{ field: item, before: "open", after: status }],
      })),
    handler: ({ id }) => cancel(id),
  })

  const serves = (host: string) =>
    Effect.map(sql`select 1 from tenants where host = ${host}`, (rows) => rows.length > 0)

  return createCountersignHandler({
    path: "/mcp",
    auth,
    tools: [listOrders, placeOrder, cancelOrder],
    confirmations,
    protectedResource: {
      issuers: [issuer],
      scopes: ["orders:read"],
      servedHosts: (host, signal) => Effect.runPromise(serves(host), { signal }),
    },
  })
}
