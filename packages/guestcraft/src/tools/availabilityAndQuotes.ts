import { defineTool, type OwnTool } from "@countersign/library"
import * as Effect from "effect/Effect"
import * as z from "zod"
import type { Answer } from "../assumptions.ts"
import type { Dialect, Parameters } from "../Dialect.ts"
import { formatMoney } from "../money.ts"
import { AT_ONCE, Desk } from "./Desk.ts"
import { adults, children, day, property_id, workspace_id } from "./inputs.ts"

const input = z
  .object({
    arrival_date: day,
    departure_date: day,
    adults,
    children: children.optional(),
    property_id,
    workspace_id,
  })
  .refine((stay) => stay.departure_date > stay.arrival_date, {
    path: ["departure_date"],
    error: "Expected a date after the arrival",
  })

const quoted = Effect.fnUntraced(function* (desk: Desk, type: Answer<"availability">, stay: Parameters) {
  if (type.available_units <= 0) return type
  const body = { ...stay, room_type_id: type.room_type_id }
  const { found, refusal } = yield* desk.part("quote", "quotes.create", { body })
  const quote = found && { ...found, total: formatMoney(found.total_minor, found.currency) }
  return { ...type, quote, quote_refused: refusal }
})

export const availabilityAndQuotes = (dialect: Dialect): OwnTool =>
  defineTool({
    name: "availability_and_quotes",
    title: "Find free rooms and their prices",
    description:
      "Which room types are free for these dates and guests, with a quote for each that is. It holds no room.",
    effect: "read",
    input,
    calls: [dialect.operation("properties.list"), dialect.operation("availability.search")],
    parts: [dialect.operation("quotes.create")],
    handler({ property_id, workspace_id, ...stay }, { api }) {
      const desk = new Desk(dialect, api, workspace_id)
      return desk.atProperties(
        property_id,
        Effect.fnUntraced(function* ({ id }) {
          const types = yield* desk.list("availability", "availability.search", { ...stay, property_id: id })
          return { room_types: yield* Effect.forEach(types, (type) => quoted(desk, type, stay), AT_ONCE) }
        }),
      )
    },
  })
