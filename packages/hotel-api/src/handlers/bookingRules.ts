import * as Effect from "effect/Effect"
import { daysBetween, todayIn } from "../calendar.ts"
import { Availability, type Dates, Rate, type ReservationRoom, type Stay } from "../contract/models.ts"
import { priceOf } from "../pricing.ts"
import { conflict, invalid } from "../Problem.ts"
import { execute, select } from "../storage/query.ts"
import { properties, roomTypes, units } from "../storage/Resource.ts"

const maxNights = 365

export const todayAt = Effect.fnUntraced(function* (propertyId: string) {
  return yield* todayIn((yield* properties.find(propertyId)).time_zone)
})

/** Counts the nights of dates that can be booked. A stay that has begun may keep its arrival in the past. */
export const checkDates = Effect.fnUntraced(function* (propertyId: string, dates: Dates, before?: Dates) {
  const nights = daysBetween(dates.arrival_date, dates.departure_date)
  if (nights < 1 || nights > maxNights)
    return yield* invalid("departure_date", `Expected a date 1 to ${maxNights} days after the arrival`)
  const today = yield* todayAt(propertyId)
  for (const field of ["arrival_date", "departure_date"] as const)
    if (dates[field] < today && dates[field] !== before?.[field])
      return yield* invalid(field, `Expected ${today}, the property's today, or later`)
  return nights
})

/** How many units of each room type are free on the fullest night, not counting one room that is moving. */
export const availabilityAt = Effect.fnUntraced(function* (
  propertyId: string,
  dates: Dates,
  movingId: string = "",
) {
  const nights = daysBetween(dates.arrival_date, dates.departure_date)
  return yield* select(
    Availability,
    (sql) => sql`
      select t.id as room_type_id, t.name, t.max_guests, greatest(0, stock - taken) as available_units
      from room_types t,
      lateral (
        select count(*) as stock from units
        where room_type_id = t.id and housekeeping_status <> 'out_of_order') sellable,
      lateral (
        select count(room.id) as taken
        from generate_series(0, ${nights - 1}::integer) night
        left join held_rooms room on room.room_type_id = t.id and room.id <> ${movingId}
          and daterange(room.arrival_date, room.departure_date) @> (${dates.arrival_date}::date + night)
        group by night order by taken desc limit 1) fullest
      where t.property_id = ${propertyId} order by t.id`,
  )
})

export const quote = Effect.fnUntraced(function* (stay: Omit<Stay, "unit_id">, before?: Dates) {
  const { id, name, max_guests, property_id } = yield* roomTypes.find(stay.room_type_id)
  const nights = yield* checkDates(property_id, stay, before)
  if (stay.adults + stay.children > max_guests)
    return yield* invalid("adults", `A ${name} room sleeps at most ${max_guests}, children included`)
  const [rate] = yield* select(Rate, (sql) => sql`select * from rate_view where room_type_id = ${id}`)
  if (rate === undefined) return yield* conflict("rate.missing", `A ${name} room has no rate.`)
  if (nights < rate.min_nights)
    return yield* conflict(
      "rate.minimum_stay",
      `A ${name} room is sold for ${rate.min_nights} nights or more.`,
    )
  const total_minor = priceOf(stay, rate)
  return { property_id, room_type_id: id, rate_id: rate.id, nights, currency: rate.currency, total_minor }
})

const checkUnitIsFree = Effect.fnUntraced(function* (unitId: string, stay: Stay, before?: ReservationRoom) {
  const unit = yield* units.find(unitId)
  if (unit.room_type_id !== stay.room_type_id)
    return yield* invalid("unit_id", `Unit ${unit.name} is of the room type ${unit.room_type_id}`)
  if (unit.housekeeping_status === "out_of_order" && unitId !== before?.unit_id)
    return yield* conflict("unit.out_of_order", `Unit ${unit.name} is out of order.`)
  const clashes = yield* execute(
    (sql) => sql`
      select id from held_rooms where unit_id = ${unitId} and id <> ${before?.id ?? ""}
        and arrival_date < ${stay.departure_date} and departure_date > ${stay.arrival_date}`,
  )
  if (clashes.length > 0)
    return yield* conflict("unit.taken", `Unit ${unit.name} is booked on one of these nights.`)
})

/** Prices a new or changed stay, and refuses one that would sell a room type or a unit twice. */
export const checkBookable = Effect.fnUntraced(function* (
  propertyId: string,
  stay: Stay,
  before?: ReservationRoom,
) {
  const { property_id, total_minor } = yield* quote(stay, before)
  if (property_id !== propertyId)
    return yield* invalid("room_type_id", `Expected a room type of ${propertyId}`)
  const alreadyHeld =
    before?.room_type_id === stay.room_type_id &&
    before.arrival_date <= stay.arrival_date &&
    before.departure_date >= stay.departure_date
  if (!alreadyHeld) {
    const types = yield* availabilityAt(propertyId, stay, before?.id)
    const full = types.find((type) => type.room_type_id === stay.room_type_id && type.available_units === 0)
    if (full)
      return yield* conflict("availability.sold_out", `No ${full.name} room is free on all of these nights.`)
  }
  if (stay.unit_id !== null) yield* checkUnitIsFree(stay.unit_id, stay, before)
  return { ...stay, total_minor }
})
