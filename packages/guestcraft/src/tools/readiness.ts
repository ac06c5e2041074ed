import { defineTool, type OwnTool } from "@countersign/library"
import * as Effect from "effect/Effect"
import * as z from "zod"
import type { Answer } from "../assumptions.ts"
import type { Dialect } from "../Dialect.ts"
import { formatMoney } from "../money.ts"
import { AT_ONCE, Desk, todayAt } from "./Desk.ts"
import { property_id, workspace_id } from "./inputs.ts"

const input = z.object({ property_id, workspace_id })

const listings = (dialect: Dialect) => [
  dialect.operation("properties.list"),
  dialect.operation("reservationRooms.list"),
]

const arrival = Effect.fnUntraced(function* (desk: Desk, dialect: Dialect, room: Answer<"room">) {
  if (room.unit_id === null) return { ...room, ready: false, blockers: ["no_unit_assigned"] }
  const { found: unit, refusal } = yield* desk.part("unit", "units.get", { path: { id: room.unit_id } })
  if (!unit) return { ...room, ready: null, unit_refused: refusal }
  const status = dialect.ourValue(unit.housekeeping_status)
  const blockers = [
    ...(unit.occupied ? ["unit_occupied"] : []),
    ...(status === "clean" ? [] : [`unit_${status}`]),
  ]
  return { ...room, ready: blockers.length === 0, blockers }
})

export const checkInReadiness = (dialect: Dialect): OwnTool =>
  defineTool({
    name: "check_in_readiness",
    title: "Today's arrivals",
    description:
      "Who is still to arrive today, by each property's own date, and what blocks each check-in. ready is null when the unit could not be read.",
    effect: "read",
    input,
    calls: listings(dialect),
    parts: [dialect.operation("units.get")],
    handler({ property_id, workspace_id }, { api, now }) {
      const desk = new Desk(dialect, api, workspace_id)
      return desk.atProperties(
        property_id,
        Effect.fnUntraced(function* (property) {
          const today = todayAt(property, now())
          const due = { property_id: property.id, status: dialect.value("confirmed"), arrival_date: today }
          const rooms = yield* desk.list("room", "reservationRooms.list", due)
          return {
            today,
            arrivals: yield* Effect.forEach(rooms, (room) => arrival(desk, dialect, room), AT_ONCE),
          }
        }),
      )
    },
  })

const departure = Effect.fnUntraced(function* (desk: Desk, room: Answer<"room">, today: string) {
  const stay = { ...room, overdue: room.departure_date < today }
  const { found: folio, refusal } = yield* desk.part("folio", "folios.get", { path: { id: room.folio_id } })
  if (!folio) return { ...stay, ready: null, folio_refused: refusal }
  const balance = formatMoney(folio.balance_minor, folio.currency)
  return { ...stay, ready: folio.balance_minor <= 0, ...folio, balance }
})

export const checkOutReadiness = (dialect: Dialect): OwnTool =>
  defineTool({
    name: "check_out_readiness",
    title: "Today's departures",
    description:
      "Who is still to leave today, by each property's own date, or is overdue, and what is owed. Rooms with one folio_id share one balance. ready is null when the folio could not be read.",
    effect: "read",
    input,
    calls: listings(dialect),
    parts: [dialect.operation("folios.get")],
    handler({ property_id, workspace_id }, { api, now }) {
      const desk = new Desk(dialect, api, workspace_id)
      return desk.atProperties(
        property_id,
        Effect.fnUntraced(function* (property) {
          const today = todayAt(property, now())
          const inHouse = { property_id: property.id, status: dialect.value("checked_in") }
          const rooms = yield* desk.list("room", "reservationRooms.list", inHouse)
          const due = rooms.filter(({ departure_date }) => departure_date <= today)
          return {
            today,
            departures: yield* Effect.forEach(due, (room) => departure(desk, room, today), AT_ONCE),
          }
        }),
      )
    },
  })
