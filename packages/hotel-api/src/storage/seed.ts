import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import { insert } from "./query.ts"
import { addDays, todayIn } from "../calendar.ts"
import { priceOf } from "../pricing.ts"

const workspaces = [
  { id: "ws_coast", name: "Example Coast Hotels" },
  { id: "ws_city", name: "Example City Hotels" },
]

const harbour = {
  id: "prop_harbour",
  workspace_id: "ws_coast",
  name: "Example Harbour Hotel",
  time_zone: "Europe/Lisbon",
  currency: "EUR",
}
const lagoon = {
  id: "prop_lagoon",
  workspace_id: "ws_coast",
  name: "Example Lagoon Lodge",
  time_zone: "Pacific/Auckland",
  currency: "NZD",
}
const tower = {
  id: "prop_tower",
  workspace_id: "ws_city",
  name: "Example Tower Inn",
  time_zone: "Asia/Tokyo",
  currency: "JPY",
}

const roomTypes = {
  double: {
    property: harbour,
    name: "Double",
    sleeps: 2,
    nightly: 12000,
    units: [101, 102, 103, 104, 105, 106],
  },
  family: { property: harbour, name: "Family", sleeps: 4, nightly: 18000, units: [201, 202, 203] },
  suite: { property: harbour, name: "Suite", sleeps: 3, nightly: 32000, units: [301] },
  cabin: { property: lagoon, name: "Cabin", sleeps: 4, nightly: 21000, units: [11, 12] },
  twin: { property: tower, name: "Twin", sleeps: 2, nightly: 14000, units: [701, 702] },
}
type Kind = keyof typeof roomTypes

const rateOf = (kind: Kind) => ({
  id: `rate_${kind}`,
  room_type_id: `rt_${kind}`,
  nightly_minor: roomTypes[kind].nightly,
  extra_guest_minor: 2500,
  min_nights: kind === "suite" ? 2 : 1,
})

const notClean: Record<number, string> = { 102: "dirty", 106: "out_of_order" }

interface Booking {
  readonly kind: Kind
  /** Arrival and departure, in days from the property's today. A stay that has begun is checked in. */
  readonly days: readonly [number, number]
  readonly unit?: number
  readonly paidMinor?: number
}

/** The first is Guest 01's, with the code GC-1001, and so on. */
const bookings: ReadonlyArray<Booking> = [
  { kind: "double", days: [0, 2], unit: 101 }, // Ready to check in.
  { kind: "double", days: [0, 3], unit: 102 }, // The unit is dirty.
  { kind: "family", days: [0, 2] }, // No unit is assigned.
  { kind: "double", days: [0, 1], unit: 103 }, // Guest 05 is still in the unit.
  { kind: "double", days: [-2, 0], unit: 103, paidMinor: 24000 }, // Leaves with nothing owed.
  { kind: "family", days: [-3, 0], unit: 201, paidMinor: 36000 }, // Leaves owing one night.
  { kind: "double", days: [-1, 2], unit: 104 },
  { kind: "double", days: [7, 10] },
  { kind: "suite", days: [14, 17], unit: 301 }, // The only suite.
  { kind: "cabin", days: [0, 4], unit: 11 },
  { kind: "twin", days: [0, 2], unit: 701 },
]

const seedRoomType = Effect.fnUntraced(function* (kind: Kind) {
  const { property, name, sleeps, units } = roomTypes[kind]
  yield* insert("room_types", { id: `rt_${kind}`, property_id: property.id, name, max_guests: sleeps })
  yield* insert("rates", rateOf(kind))
  for (const unit of units)
    yield* insert("units", {
      id: `unit_${unit}`,
      room_type_id: `rt_${kind}`,
      name: String(unit),
      housekeeping_status: notClean[unit] ?? "clean",
    })
})

const seedBooking = Effect.fnUntraced(function* ({ kind, days, unit, paidMinor }: Booking, index: number) {
  const { property } = roomTypes[kind]
  const today = yield* todayIn(property.time_zone)
  const n = 1001 + index
  const label = String(n).slice(2)
  const stay = {
    arrival_date: addDays(today, days[0]),
    departure_date: addDays(today, days[1]),
    adults: 2,
    children: 0,
  }
  yield* insert("guests", {
    id: `gst_${n}`,
    workspace_id: property.workspace_id,
    name: `Guest ${label}`,
    email: `guest${label}@example.com`,
  })
  yield* insert("reservations", {
    id: `res_${n}`,
    property_id: property.id,
    guest_id: `gst_${n}`,
    folio_id: `fol_${n}`,
    confirmation_code: `GC-${n}`,
  })
  yield* insert("reservation_rooms", {
    id: `rr_${n}`,
    reservation_id: `res_${n}`,
    room_type_id: `rt_${kind}`,
    unit_id: unit === undefined ? null : `unit_${unit}`,
    ...stay,
    status: days[0] < 0 ? "checked_in" : "confirmed",
    total_minor: priceOf(stay, rateOf(kind)),
  })
  if (paidMinor !== undefined)
    yield* insert("payments", {
      id: `pay_${n}`,
      folio_id: `fol_${n}`,
      amount_minor: paidMinor,
      currency: property.currency,
      method: "card",
    })
})

export const seed = Effect.all([
  Effect.forEach(workspaces, (workspace) => insert("workspaces", workspace)),
  Effect.forEach([harbour, lagoon, tower], (property) => insert("properties", property)),
  Effect.forEach(Struct.keys(roomTypes), seedRoomType),
  Effect.forEach(bookings, seedBooking),
])
