import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { SqlClient } from "effect/sql/SqlClient"
import type { Fragment } from "effect/sql/Statement"
import * as Model from "../contract/models.ts"
import { defaultPageSize } from "../contract/shapes.ts"
import { Caller } from "../Principal.ts"
import { forbidden, invalid, Problem } from "../Problem.ts"
import { select } from "./query.ts"

export type Answer<A> = Effect.Effect<A, Problem, Caller | SqlClient>

/** Paging, and columns that must equal a value. */
type ListQuery = {
  readonly limit?: number
  readonly cursor?: string
  readonly property_id?: string
} & Readonly<Record<string, string | number | undefined>>

/** Reads of one kind of thing. Both keep to the caller's workspace and properties. */
export interface Resource<Item> {
  readonly find: (id: string) => Answer<Item>
  readonly list: (
    query: ListQuery,
    condition?: (sql: SqlClient) => Fragment,
  ) => Answer<{ data: ReadonlyArray<Item>; next_cursor: string | null }>
}

const isGranted = (sql: SqlClient, { propertyIds }: Caller["Service"]) =>
  propertyIds === null ? sql`true` : sql`(property_id is null or property_id = any(${propertyIds}))`

const isId = Schema.is(Model.Id)

function resource<Item extends { readonly id: string }>(
  noun: string,
  view: string,
  schema: Schema.Decoder<Item>,
): Resource<Item> {
  const Found = Schema.Struct({ item: schema, granted: Schema.Boolean })

  const find = Effect.fnUntraced(function* (id: string) {
    const caller = yield* Caller
    const [found] = yield* select(
      Found,
      (sql) => sql`
        select item, ${isGranted(sql, caller)} as granted from ${sql(view)} item
        where id = ${id} and workspace_id = ${caller.workspaceId}`,
    )
    if (found === undefined)
      return yield* new Problem({
        status: 404,
        code: "not_found",
        detail: `This workspace has no ${noun} ${id}.`,
      })
    if (!found.granted) return yield* forbidden(`The ${noun} ${id} is outside this credential's properties.`)
    return found.item
  })

  const list: Resource<Item>["list"] = Effect.fnUntraced(function* (query, condition) {
    const { limit = defaultPageSize, cursor, ...columns } = query
    const caller = yield* Caller
    const after = Buffer.from(cursor ?? "", "base64url").toString()
    if (cursor !== undefined && !isId(after)) return yield* invalid("cursor", "Expected a page's next_cursor")
    if (query.property_id !== undefined) yield* properties.find(query.property_id)
    const rows = yield* select(schema, (sql) => {
      const conditions = [
        sql`workspace_id = ${caller.workspaceId} and id > ${after}`,
        isGranted(sql, caller),
        ...Object.entries(columns).map(([column, value]) => sql`${sql(column)} = ${value}`),
        condition?.(sql) ?? "true",
      ]
      return sql`select * from ${sql(view)} item where ${sql.and(conditions)} order by id limit ${limit + 1}`
    })
    const last = rows.length > limit ? rows[limit - 1] : undefined
    return {
      data: rows.slice(0, limit),
      next_cursor: last ? Buffer.from(last.id).toString("base64url") : null,
    }
  })

  return { find, list }
}

export const apiKeys = resource("API key", "api_key_view", Model.ApiKey)
export const properties: Resource<typeof Model.Property.Type> = resource(
  "property",
  "property_view",
  Model.Property,
)
export const roomTypes = resource("room type", "room_type_view", Model.RoomType)
export const rates = resource("rate", "rate_view", Model.Rate)
export const units = resource("unit", "unit_view", Model.Unit)
export const guests = resource("guest", "guest_view", Model.Guest)
export const reservations = resource("reservation", "reservation_view", Model.Reservation)
export const rooms = resource("booked room", "reservation_room_view", Model.ReservationRoom)
export const folios = resource("folio", "folio_view", Model.Folio)
