import { changesBetween, defineTool, type JsonObject, type OwnTool } from "@countersign/library"
import * as Effect from "effect/Effect"
import * as z from "zod"
import type { Dialect } from "../Dialect.ts"
import { formatMoney } from "../money.ts"
import { argumentsOf } from "./Desk.ts"
import { adults, children, day, id, workspace_id } from "./inputs.ts"

const changes = z
  .object({
    arrival_date: day,
    departure_date: day,
    room_type_id: id,
    unit_id: id.describe("The physical room to assign"),
    adults,
    children,
  })
  .partial()

const CHANGEABLE = changes.keyof().options

const input = z
  .object({
    reservation_room_id: id.describe("The booked room's id, which find_reservation gives"),
    ...changes.shape,
    if_match: id.optional().describe("The ETag that you read. Without it, the version that is previewed"),
    workspace_id,
  })
  .refine((given) => CHANGEABLE.some((name) => given[name] !== undefined), {
    error: `Give what is to change: ${CHANGEABLE.join(", ")}`,
  })

const priceNote = (minor: number, currency: string): string =>
  minor === 0
    ? "The price stays the same."
    : `The price ${minor > 0 ? "rises" : "falls"} by ${formatMoney(Math.abs(minor), currency)}.`

export function changeBooking(dialect: Dialect): OwnTool {
  const [get, update] = [
    dialect.operation("reservationRooms.get"),
    dialect.operation("reservationRooms.update"),
  ]
  const updateOf = ({
    reservation_room_id: id,
    if_match,
    workspace_id,
    ...body
  }: z.output<typeof input>): JsonObject => ({
    ...argumentsOf(dialect, { path: { id }, body }, workspace_id),
    if_match,
  })
  return defineTool({
    name: "change_booking",
    title: "Change a booking",
    description:
      "Changes a booked room's dates, room or guests. It first shows the API's own dry run, with the price difference. What is left out keeps its value.",
    effect: "update",
    input,
    calls: [get, update],
    dryRuns: [update],
    writes: (change) => [{ operation: update, args: updateOf(change) }],
    // The version is read before the price, so a booking that changes in between is refused, not mispriced.
    preview: Effect.fnUntraced(function* (change, { api }) {
      const path = { id: change.reservation_room_id }
      const { body, response } = yield* api.effect.call(
        get,
        argumentsOf(dialect, { path }, change.workspace_id),
      )
      const room = yield* dialect.read("room", body)
      const rehearsed = yield* api.effect.dryRun(update, updateOf(change))
      const { before, after, currency, price_difference_minor } = yield* dialect.read(
        "change",
        rehearsed.body,
      )
      return {
        action: `Change booking ${room.confirmation_code} of ${room.guest_name}`,
        changes: changesBetween(before, after, "replace"),
        details: priceNote(price_difference_minor, currency),
        etag: typeof response.etag === "string" && response.etag.startsWith('"') ? response.etag : undefined,
      }
    }),
    handler: (change, { api }) => Effect.map(api.effect.call(update, updateOf(change)), ({ body }) => body),
  })
}
