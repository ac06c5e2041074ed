import { defineTool, type OwnTool } from "@countersign/library"
import * as Effect from "effect/Effect"
import * as z from "zod"
import type { Dialect } from "../Dialect.ts"
import { Desk } from "./Desk.ts"
import { day, property_id, workspace_id } from "./inputs.ts"

const input = z
  .object({
    query: z
      .string()
      .trim()
      .min(1)
      .optional()
      .describe("Part of a guest's name or email address, or a confirmation code"),
    arrival_date: day.optional(),
    departure_date: day.optional(),
    property_id,
    workspace_id,
  })
  .refine(({ query, arrival_date, departure_date }) => query ?? arrival_date ?? departure_date, {
    path: ["query"],
    error: "Give a query, an arrival_date or a departure_date",
  })

export const findReservation = (dialect: Dialect): OwnTool =>
  defineTool({
    name: "find_reservation",
    title: "Find a reservation",
    description:
      "Finds reservations by guest name, email, confirmation code or dates. Each comes with its guest and its booked rooms, whose id change_booking takes.",
    effect: "read",
    input,
    calls: [dialect.operation("reservations.list")],
    handler({ query: q, workspace_id, ...filters }, { api }) {
      const desk = new Desk(dialect, api, workspace_id)
      return Effect.map(desk.pages("reservations.list", { q, ...filters }), (reservations) => ({
        count: reservations.length,
        ...desk.completeness,
        reservations,
      }))
    },
  })
