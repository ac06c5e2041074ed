import * as HttpApiEndpoint from "effect/http-api/HttpApiEndpoint"
import * as HttpApiGroup from "effect/http-api/HttpApiGroup"
import * as HttpApiSchema from "effect/http-api/HttpApiSchema"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import * as Model from "./models.ts"
import { operation } from "./Operation.ts"
import { byId, created, page, paging, pagingInProperty, ValidateOnly, withEtag } from "./shapes.ts"

const { get, patch, post, delete: remove } = HttpApiEndpoint
const search = (description: string) => Schema.optionalKey(Model.Text.annotate({ description }))
const onDates = Model.Dates.mapFields(Struct.map(Schema.optionalKey)).fields
const oneGuest = { params: byId, success: withEtag(Model.Guest) }
const oneReservation = { params: byId, success: withEtag(Model.Reservation) }
const oneRoom = { params: byId, success: withEtag(Model.ReservationRoom) }

export const guests = HttpApiGroup.make("guests").add(
  get("list", "/guests", {
    query: { ...paging, q: search("Part of a name or an email address, in any case.") },
    success: page(Model.Guest),
  }).annotateMerge(
    operation("read", ["guests:read"], {
      summary: "List or search guests",
      description: "Guest profiles, which all properties of the workspace share.",
    }),
  ),
  get("get", "/guests/:id", oneGuest).annotateMerge(
    operation("read", ["guests:read"], { summary: "Get a guest", description: "One guest profile." }),
  ),
  post("create", "/guests", {
    payload: Model.NewGuest,
    success: withEtag(created(Model.Guest)),
  }).annotateMerge(
    operation("create", ["guests:write"], {
      summary: "Create a guest",
      description: "Adds the profile that a reservation is made for.",
    }),
  ),
  patch("update", "/guests/:id", {
    ...oneGuest,
    payload: Model.NewGuest.mapFields(Struct.map(Schema.optionalKey)),
  }).annotateMerge(
    operation("update", ["guests:write"], {
      summary: "Change a guest's name or email",
      description: "Fields that are left out keep their value.",
    }),
  ),
  remove("delete", "/guests/:id", { params: byId }).annotateMerge(
    operation("delete", ["guests:write"], {
      summary: "Delete a guest",
      description: "Removes the profile for good. A guest who has a reservation cannot be deleted.",
    }),
  ),
)

export const reservations = HttpApiGroup.make("reservations").add(
  get("list", "/reservations", {
    query: {
      ...pagingInProperty,
      ...onDates,
      q: search("Part of the guest's name or email address, or of the confirmation code, in any case."),
    },
    success: page(Model.Reservation),
  }).annotateMerge(
    operation("read", ["reservations:read"], {
      summary: "List or search reservations",
      description:
        "Finds bookings by guest name, email, confirmation code, or the dates of one of their rooms.",
    }),
  ),
  get("get", "/reservations/:id", oneReservation).annotateMerge(
    operation("read", ["reservations:read"], {
      summary: "Get a reservation",
      description: "One booking, with its guest and rooms.",
    }),
  ),
  post("create", "/reservations", {
    payload: Model.NewReservation,
    success: withEtag(created(Model.Reservation)),
  }).annotateMerge(
    operation("create", ["reservations:write"], {
      summary: "Create a reservation",
      description:
        "Books one or more rooms at the quoted price and opens a folio. If one is not free, none is booked.",
    }),
  ),
  post("cancel", "/reservations/:id/cancel", oneReservation).annotateMerge(
    operation("transition", ["reservations:write"], {
      summary: "Cancel a reservation",
      description:
        "Before any check-in, releases every room and drops its charge. Payments stay as a credit.",
    }),
  ),
)

export const reservationRooms = HttpApiGroup.make("reservationRooms").add(
  get("list", "/reservation-rooms", {
    query: { ...pagingInProperty, ...onDates, status: Schema.optionalKey(Model.RoomStatus) },
    success: page(Model.ReservationRoom),
  }).annotateMerge(
    operation("read", ["reservations:read"], {
      summary: "List booked rooms",
      description: "Filter by date and status for a day's arrivals, its departures or the guests in house.",
    }),
  ),
  get("get", "/reservation-rooms/:id", oneRoom).annotateMerge(
    operation("read", ["reservations:read"], {
      summary: "Get a booked room",
      description: "One room of a reservation, with its dates, guests, unit and price.",
    }),
  ),
  patch("update", "/reservation-rooms/:id", {
    params: byId,
    query: { validate_only: Schema.optionalKey(ValidateOnly) },
    payload: Model.Stay.mapFields(Struct.map(Schema.optionalKey)),
    success: withEtag(Model.RoomChange),
  }).annotateMerge(
    operation("update", ["reservations:write"], {
      summary: "Change a booked room",
      description:
        "Changes its dates, guests, room type or unit. Answers with the stay and its price before and after. " +
        "Fields that are left out keep their value, " +
        "except that a new room type releases the assigned unit.",
    }),
  ),
  post("checkIn", "/reservation-rooms/:id/check-in", oneRoom).annotateMerge(
    operation("transition", ["reservations:write"], {
      summary: "Check a guest in",
      description: "The stay must have begun, and its assigned unit must be clean and vacant.",
    }),
  ),
  post("checkOut", "/reservation-rooms/:id/check-out", oneRoom).annotateMerge(
    operation("transition", ["reservations:write"], {
      summary: "Check a guest out",
      description: "Nothing may be owed on the folio. The unit becomes vacant and dirty.",
    }),
  ),
)

export const folios = HttpApiGroup.make("folios").add(
  get("get", "/folios/:id", { params: byId, success: Model.Folio }).annotateMerge(
    operation("read", ["folios:read"], {
      summary: "Get a folio",
      description: "A reservation's bill: its charges, its payments and the balance that is still owed.",
    }),
  ),
)

export const payments = HttpApiGroup.make("payments").add(
  post("create", "/folios/:id/payments", {
    params: byId,
    payload: Model.NewPayment,
    success: created(Model.Payment),
  }).annotateMerge(
    operation("create", ["payments:write"], {
      summary: "Record a payment",
      description: "Records money received on a folio, in its currency and up to its balance.",
    }),
  ),
)

export const reports = HttpApiGroup.make("reports").add(
  get("arrivals", "/reports/arrivals", {
    query: { property_id: Model.Id, from: Model.Day, to: Model.Day },
    success: Schema.String.pipe(HttpApiSchema.asText({ contentType: "text/csv" })),
  }).annotateMerge(
    operation("read", ["reports:read"], {
      summary: "Export arrivals as CSV",
      description: "One line for each booked room that arrives between the two dates, both included.",
    }),
  ),
)
