import { Context, Data, Effect, Exit, Layer } from "effect"
import type { SqlClient } from "effect/sql"

export interface Order {
  readonly id: number
  readonly item: string
  readonly status: "open" | "shipped" | "cancelled"
}

export class OrderNotFound extends Data.TaggedError("OrderNotFound")<{ readonly id: number }> {}
export class OrderNotOpen extends Data.TaggedError("OrderNotOpen")<{ readonly order: Order }> {}

/** One tenant's orders. */
export class Orders extends Context.Service<
  Orders,
  {
    readonly list: Effect.Effect<ReadonlyArray<Order>>
    place(item: string): Effect.Effect<Order>
    cancel(id: number): Effect.Effect<Order, OrderNotFound | OrderNotOpen>
  }
>()("orders/Orders") {}

export const TABLES = [
  "create table if not exists tenants (host text primary key)",
  `create table if not exists orders (
     id serial primary key, tenant text not null references tenants, item text not null, status text not null default 'open')`,
]

/** A transaction that begins when the Layer is built. It commits if the call succeeds, and else rolls back. */
export const layerOrders = (sql: SqlClient.SqlClient, tenant: string): Layer.Layer<Orders> =>
  Layer.effect(
    Orders,
    Effect.gen(function* () {
      const connection = yield* Effect.orDie(sql.reserve)
      const run = (text: string, ...values: Array<unknown>): Effect.Effect<ReadonlyArray<Order>> =>
        Effect.orDie(connection.execute(text, values, undefined))
      yield* Effect.acquireRelease(run("begin"), (_, exit) =>
        run(Exit.isSuccess(exit) ? "commit" : "rollback"),
      )

      return Orders.of({
        list: run("select id, item, status from orders where tenant = $1 order by id", tenant),
        place: (item) =>
          Effect.map(
            run("insert into orders (tenant, item) values ($1, $2) returning id, item, status", tenant, item),
            ([order]) => order as Order,
          ),
        cancel: Effect.fn(function* (id) {
          const [order] = yield* run(
            "select id, item, status from orders where tenant = $1 and id = $2 for update",
            tenant,
            id,
          )
          if (!order) return yield* new OrderNotFound({ id })
          if (order.status !== "open") return yield* new OrderNotOpen({ order })
          yield* run("update orders set status = 'cancelled' where id = $1", id)
          return { ...order, status: "cancelled" as const }
        }),
      })
    }),
  )
