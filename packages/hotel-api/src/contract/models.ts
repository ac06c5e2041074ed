import * as Schema from "effect/Schema"
import { isRealDate } from "../calendar.ts"
import { permissions } from "../Principal.ts"

export const between = (minimum: number, maximum: number): Schema.Int =>
  Schema.Int.check(Schema.isBetween({ minimum, maximum }))

export const Id = Schema.String.check(
  Schema.isPattern(/^[a-z]+_\w{1,60}$/u, { expected: "an id such as res_1001" }),
)
export const Text = Schema.NonEmptyString.check(
  Schema.isMaxLength(200),
  Schema.makeFilter(
    (text: string) => !/\p{Cc}/u.test(text) || "Expected one line, with no control characters",
  ),
)
export const Day = Schema.String.annotate({
  format: "date",
  description: "A date in the property's time zone, as YYYY-MM-DD.",
}).check(
  Schema.makeFilter(
    (date: string) =>
      (/^2\d{3}-\d\d-\d\d$/u.test(date) && isRealDate(date)) || "Expected a date as YYYY-MM-DD",
  ),
)
const Email = Text.check(Schema.isPattern(/^[^@\s]+@[^@\s]+$/u, { expected: "an email address" }))
const Minor = Schema.Int.annotate({ description: "In minor units of the currency: 12000 is 120.00 EUR." })
const Currency = Schema.String.annotate({ description: "An ISO 4217 code." })
const Version = Schema.Int.annotate({ description: "In double quotes, this is the ETag." })

const model = <const Fields extends Schema.Struct.Fields>(identifier: string, fields: Fields) =>
  Schema.Struct(fields).annotate({ identifier })

export const Workspace = model("Workspace", { id: Id, name: Text })

export const Property = model("Property", {
  id: Id,
  workspace_id: Id,
  name: Text,
  time_zone: Schema.String.annotate({ description: "An IANA time zone, which decides what today is." }),
  currency: Currency,
})

export const RoomType = model("RoomType", { id: Id, property_id: Id, name: Text, max_guests: Schema.Int })

export const Rate = model("Rate", {
  id: Id,
  property_id: Id,
  room_type_id: Id,
  currency: Currency,
  nightly_minor: Minor,
  extra_guest_minor: Minor,
  min_nights: Schema.Int,
})
export type Rate = typeof Rate.Type

export const HousekeepingStatus = Schema.Literals(["clean", "dirty", "out_of_order"])

export const Unit = model("Unit", {
  id: Id,
  property_id: Id,
  room_type_id: Id,
  name: Text,
  housekeeping_status: HousekeepingStatus,
  occupied: Schema.Boolean,
  version: Version,
})

export const Availability = model("Availability", {
  room_type_id: Id,
  name: Text,
  max_guests: Schema.Int,
  available_units: Schema.Int.annotate({ description: "How many are free on the fullest night." }),
})

export const Dates = Schema.Struct({ arrival_date: Day, departure_date: Day })
export type Dates = typeof Dates.Type

export const Adults = between(1, 20)
export const Children = between(0, 20)

export const QuoteRequest = Schema.Struct({
  room_type_id: Id,
  ...Dates.fields,
  adults: Adults,
  children: Schema.optionalKey(Children),
})

export const Stay = Schema.Struct({ ...QuoteRequest.fields, children: Children, unit_id: Schema.NullOr(Id) })
export type Stay = typeof Stay.Type

export const Quote = model("Quote", {
  room_type_id: Id,
  rate_id: Id,
  nights: Schema.Int,
  currency: Currency,
  total_minor: Minor,
})

export const NewGuest = Schema.Struct({ name: Text, email: Email })
export const Guest = model("Guest", { id: Id, ...NewGuest.fields, version: Version })

export const RoomStatus = Schema.Literals(["confirmed", "checked_in", "checked_out", "cancelled"])

export const ReservationRoom = model("ReservationRoom", {
  id: Id,
  reservation_id: Id,
  property_id: Id,
  folio_id: Id,
  confirmation_code: Text,
  guest_name: Text,
  status: RoomStatus,
  ...Stay.fields,
  unit_name: Schema.NullOr(Text),
  currency: Currency,
  total_minor: Minor,
  version: Version,
})
export type ReservationRoom = typeof ReservationRoom.Type

export const Reservation = model("Reservation", {
  id: Id,
  property_id: Id,
  folio_id: Id,
  confirmation_code: Text,
  guest: Guest,
  rooms: Schema.Array(ReservationRoom),
  version: Version,
})

export const NewReservation = Schema.Struct({
  property_id: Id,
  guest_id: Id,
  rooms: Schema.Array(Schema.Struct({ ...QuoteRequest.fields, unit_id: Schema.optionalKey(Id) })).check(
    Schema.isMinLength(1),
    Schema.isMaxLength(20),
  ),
})

const PricedStay = model("PricedStay", { ...Stay.fields, total_minor: Minor })

export const RoomChange = model("RoomChange", {
  id: Id,
  applied: Schema.Boolean.annotate({ description: "False for a dry run." }),
  before: PricedStay,
  after: PricedStay,
  currency: Currency,
  price_difference_minor: Minor,
  version: Version,
})
export type RoomChange = typeof RoomChange.Type

export const NewPayment = Schema.Struct({
  amount_minor: Minor.check(Schema.isGreaterThan(0)),
  method: Schema.Literals(["card", "cash", "transfer"]),
})
export const Payment = model("Payment", { id: Id, folio_id: Id, ...NewPayment.fields, currency: Currency })

export const Folio = model("Folio", {
  id: Id,
  reservation_id: Id,
  currency: Currency,
  charges_minor: Minor,
  paid_minor: Minor,
  balance_minor: Minor,
  payments: Schema.Array(Payment),
})

export const Permissions = Schema.Array(Schema.Literals(permissions))

export const ApiKey = model("ApiKey", {
  id: Id,
  name: Text,
  permissions: Permissions,
  property_ids: Schema.NullOr(Schema.Array(Id)),
  revoked: Schema.Boolean,
})
