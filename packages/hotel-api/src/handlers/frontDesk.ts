import { randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import * as HttpApiBuilder from "effect/http-api/HttpApiBuilder"
import * as Layer from "effect/Layer"
import type { SqlClient } from "effect/sql/SqlClient"
import { Api } from "../contract/Api.ts"
import { Caller } from "../Principal.ts"
import { conflict, invalid } from "../Problem.ts"
import { newId } from "../storage/newId.ts"
import { execute, insert, revise } from "../storage/query.ts"
import { folios, guests, properties, reservations } from "../storage/Resource.ts"
import { checkBookable } from "./bookingRules.ts"
import { findTagged, findUnchanged } from "./versions.ts"

// Not LIKE, where a % or _ in the search would be a wildcard.
const mentions = (sql: SqlClient, text: string, columns: ReadonlyArray<string>) =>
  sql.or(columns.map((column) => sql`strpos(lower(${sql.literal(column)}), lower(${text})) > 0`))

const layerGuests = HttpApiBuilder.group(Api, "guests", (handlers) =>
  handlers.handleAll({
    list: ({ query: { q = "", ...paging } }) =>
      guests.list(paging, (sql) => mentions(sql, q, ["name", "email"])),
    get: ({ params }) => findTagged(guests, params.id),
    create: Effect.fnUntraced(function* ({ payload }) {
      const id = newId("gst")
      yield* insert("guests", { id, workspace_id: (yield* Caller).workspaceId, ...payload })
      return yield* findTagged(guests, id)
    }),
    update: Effect.fnUntraced(function* ({ params: { id }, payload }) {
      yield* findUnchanged(guests, id)
      yield* revise("guests", id, payload)
      return yield* findTagged(guests, id)
    }),
    delete: Effect.fnUntraced(function* ({ params: { id } }) {
      yield* findUnchanged(guests, id)
      const booked = yield* execute((sql) => sql`select id from reservations where guest_id = ${id} limit 1`)
      if (booked.length > 0) return yield* conflict("guest.has_reservations", "This guest has a reservation.")
      yield* execute((sql) => sql`delete from guests where id = ${id}`)
    }),
  }),
)

const layerReservations = HttpApiBuilder.group(Api, "reservations", (handlers) =>
  handlers.handleAll({
    list: ({ query: { q = "", arrival_date, departure_date, ...rest } }) =>
      reservations.list(
        rest,
        (sql) => sql`
          ${mentions(sql, q, ["guest->>'name'", "guest->>'email'", "confirmation_code"])}
          and rooms @> ${JSON.stringify([{ arrival_date, departure_date }])}::text::jsonb`,
      ),
    get: ({ params }) => findTagged(reservations, params.id),
    create: Effect.fnUntraced(function* ({ payload: { property_id, guest_id, rooms } }) {
      yield* properties.find(property_id)
      yield* guests.find(guest_id)
      const id = newId("res")
      const confirmation_code = `GC-${randomBytes(5).toString("hex").toUpperCase()}`
      yield* insert("reservations", { id, property_id, guest_id, folio_id: newId("fol"), confirmation_code })
      for (const room of rooms) {
        const stay = yield* checkBookable(property_id, { children: 0, unit_id: null, ...room })
        yield* insert("reservation_rooms", { id: newId("rr"), reservation_id: id, ...stay })
      }
      return yield* findTagged(reservations, id)
    }),
    cancel: Effect.fnUntraced(function* ({ params: { id } }) {
      const { rooms } = yield* findUnchanged(reservations, id)
      const past = rooms.find(({ status }) => status !== "confirmed")
      if (past)
        return yield* conflict("reservation.wrong_status", `The room ${past.id} is already ${past.status}.`)
      for (const room of rooms) yield* revise("reservation_rooms", room.id, { status: "cancelled" })
      return yield* findTagged(reservations, id)
    }),
  }),
)

const layerFolios = HttpApiBuilder.group(Api, "folios", (handlers) =>
  handlers.handle("get", ({ params }) => folios.find(params.id)),
)

const layerPayments = HttpApiBuilder.group(Api, "payments", (handlers) =>
  handlers.handle(
    "create",
    Effect.fnUntraced(function* ({ params, payload }) {
      const { id, balance_minor, currency } = yield* folios.find(params.id)
      if (payload.amount_minor > balance_minor)
        return yield* invalid("amount_minor", `Expected at most the balance, which is ${balance_minor}`)
      const payment = { id: newId("pay"), folio_id: id, currency, ...payload }
      return yield* Effect.as(insert("payments", payment), payment)
    }),
  ),
)

export const layerFrontDesk = Layer.mergeAll(layerGuests, layerReservations, layerFolios, layerPayments)
