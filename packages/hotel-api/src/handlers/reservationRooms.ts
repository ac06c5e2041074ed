import * as Effect from "effect/Effect"
import * as HttpApiBuilder from "effect/http-api/HttpApiBuilder"
import * as Struct from "effect/Struct"
import { Api } from "../contract/Api.ts"
import { type ReservationRoom, Stay } from "../contract/models.ts"
import { conflict, invalid } from "../Problem.ts"
import { revise } from "../storage/query.ts"
import { folios, rooms, units } from "../storage/Resource.ts"
import { checkBookable, todayAt } from "./bookingRules.ts"
import { findTagged, findUnchanged, tagged } from "./versions.ts"

const findInStatus = Effect.fnUntraced(function* (id: string, ...allowed: Array<ReservationRoom["status"]>) {
  const room = yield* findUnchanged(rooms, id)
  if (allowed.includes(room.status)) return room
  return yield* conflict(
    "reservation.wrong_status",
    `The room is ${room.status}, not ${allowed.join(" or ")}.`,
  )
})

/** The unit that a guest is about to walk into. */
const readyUnit = Effect.fnUntraced(function* (unitId: string | null) {
  if (unitId === null)
    return yield* conflict("unit.unassigned", "The guest needs a unit. Assign one as unit_id.")
  const unit = yield* units.find(unitId)
  if (unit.occupied) return yield* conflict("unit.occupied", `Unit ${unit.name} is still occupied.`)
  const status = unit.housekeeping_status
  if (status !== "clean")
    return yield* conflict(`unit.${status}`, `Unit ${unit.name} is ${status}, not clean.`)
  return unit
})

// Being occupied is derived, but it is part of the unit, so its version moves.
const occupy = (unit: { readonly id: string }) => revise("units", unit.id, {})

const vacate = Effect.fnUntraced(function* ({ unit_id }: ReservationRoom) {
  if (unit_id === null) return
  const broken = (yield* units.find(unit_id)).housekeeping_status === "out_of_order"
  yield* revise("units", unit_id, broken ? {} : { housekeeping_status: "dirty" })
})

const update = Effect.fnUntraced(function* (id: string, changes: Partial<Stay>, applied: boolean) {
  const before = yield* findInStatus(id, "confirmed", "checked_in")
  const sameType = (changes.room_type_id ?? before.room_type_id) === before.room_type_id
  const stay = {
    ...Struct.pick(before, Struct.keys(Stay.fields)),
    unit_id: sameType ? before.unit_id : null,
    ...changes,
  }
  const inHouse = before.status === "checked_in"
  if (inHouse && stay.arrival_date !== before.arrival_date)
    return yield* invalid("arrival_date", "The guest has already arrived")
  const after = yield* checkBookable(before.property_id, stay, before)
  const movesTo = inHouse && after.unit_id !== before.unit_id ? yield* readyUnit(after.unit_id) : undefined
  if (applied) {
    yield* revise("reservation_rooms", id, after)
    if (movesTo) yield* Effect.andThen(vacate(before), occupy(movesTo))
  }
  const { currency, version } = yield* rooms.find(id)
  const price_difference_minor = after.total_minor - before.total_minor
  return tagged({ id, applied, before, after, currency, price_difference_minor, version })
})

const checkIn = Effect.fnUntraced(function* (id: string) {
  const { property_id, arrival_date, departure_date, unit_id } = yield* findInStatus(id, "confirmed")
  const today = yield* todayAt(property_id)
  if (today < arrival_date || today >= departure_date)
    return yield* conflict(
      "reservation.not_due",
      `The stay is ${arrival_date} to ${departure_date}, and today is ${today}.`,
    )
  yield* occupy(yield* readyUnit(unit_id))
  yield* revise("reservation_rooms", id, { status: "checked_in" })
  return yield* findTagged(rooms, id)
})

const checkOut = Effect.fnUntraced(function* (id: string) {
  const room = yield* findInStatus(id, "checked_in")
  const { balance_minor, currency } = yield* folios.find(room.folio_id)
  if (balance_minor > 0)
    return yield* conflict(
      "folio.balance_due",
      `${balance_minor} minor units of ${currency} are owed on ${room.folio_id}.`,
    )
  yield* vacate(room)
  yield* revise("reservation_rooms", id, { status: "checked_out" })
  return yield* findTagged(rooms, id)
})

export const layerReservationRooms = HttpApiBuilder.group(Api, "reservationRooms", (handlers) =>
  handlers.handleAll({
    list: ({ query }) => rooms.list(query),
    get: ({ params }) => findTagged(rooms, params.id),
    update: ({ params, payload, query }) => update(params.id, payload, query.validate_only !== true),
    checkIn: ({ params }) => checkIn(params.id),
    checkOut: ({ params }) => checkOut(params.id),
  }),
)
