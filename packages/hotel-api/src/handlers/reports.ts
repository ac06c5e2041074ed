import * as Effect from "effect/Effect"
import * as HttpApiBuilder from "effect/http-api/HttpApiBuilder"
import { daysBetween } from "../calendar.ts"
import { Api } from "../contract/Api.ts"
import { ReservationRoom } from "../contract/models.ts"
import { invalid } from "../Problem.ts"
import { select } from "../storage/query.ts"
import { properties } from "../storage/Resource.ts"

const maxDays = 366
const columns = [
  "confirmation_code",
  "guest_name",
  "arrival_date",
  "departure_date",
  "unit_name",
  "status",
  "total_minor",
  "currency",
] as const

function cell(value: string | number | null): string {
  // A spreadsheet would run a cell that starts like a formula.
  const text = String(value ?? "").replace(/^\s*[=+\-@]/u, "'$&")
  return /[",;]/u.test(text) ? `"${text.replaceAll('"', '""')}"` : text
}

export const layerReports = HttpApiBuilder.group(Api, "reports", (handlers) =>
  handlers.handle(
    "arrivals",
    Effect.fnUntraced(function* ({ query: { property_id, from, to } }) {
      yield* properties.find(property_id)
      if (to < from || daysBetween(from, to) > maxDays)
        return yield* invalid("to", `Expected a date 0 to ${maxDays} days after from`)
      const rooms = yield* select(
        ReservationRoom,
        (sql) => sql`
          select * from reservation_room_view
          where property_id = ${property_id} and arrival_date between ${from} and ${to}
          order by arrival_date, confirmation_code, id`,
      )
      const lines = [columns, ...rooms.map((room) => columns.map((column) => cell(room[column])))]
      return lines.map((line) => `${line.join(",")}\r\n`).join("")
    }),
  ),
)
