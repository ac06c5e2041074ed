import { formatMoney } from "@countersign/guestcraft"
import { addDays, type ReservationRoom, type RoomChange } from "@countersign/hotel-api"
import type { JsonObject } from "@countersign/library"
import { print } from "../terminal.ts"
import type { Assistant, Notice } from "./Assistant.ts"
import { playJobStory } from "./jobStory.ts"
import { heading, note, quoted, received, say, sent, verbatim } from "./screen.ts"

const GUEST = "Guest 08"

const stayOf = (room: ReservationRoom): string =>
  `${room.arrival_date} to ${room.departure_date}, ${formatMoney(room.total_minor, room.currency)} (version ${room.version})`

function call<Answer>(assistant: Assistant, name: string, args: JsonObject): Promise<Answer> {
  sent(`${name} ${JSON.stringify(args)}`)
  return assistant.call(name, args)
}

async function findBooking(assistant: Assistant): Promise<ReservationRoom> {
  type Found = { reservations: [{ rooms: [ReservationRoom] }] }
  const { reservations } = await call<Found>(assistant, "find_reservation", { query: GUEST })
  const [room] = reservations[0].rooms
  received(`${room.confirmation_code}, ${room.guest_name}: ${stayOf(room)}`)
  return room
}

/** An assistant calls this when the server asks for a confirmation. */
export function showPreview(preview: string): void {
  received("Nothing has changed yet. The server asks first:")
  quoted(preview)
}

/** A short story at the front desk. Every figure in it comes from an answer of the server. */
export async function playStory(assistant: Assistant): Promise<void> {
  heading("1. Find a booking")
  note(`${GUEST} calls, and would like to stay two nights longer.`)
  const before = await findBooking(assistant)

  heading("2. Preview the change, and decide")
  const answer = await call<RoomChange | Notice>(assistant, "change_booking", {
    reservation_room_id: before.id,
    departure_date: addDays(before.departure_date, 2),
  })
  if ("message" in answer) {
    const reason = answer.outcome?.reason
    received(reason ? `${answer.message} The reason given: ${reason}` : answer.message, "yellow")
  } else {
    const more = formatMoney(answer.price_difference_minor, answer.currency)
    received(`Done. The stay now ends on ${answer.after.departure_date}, for ${more} more.`, "green")
  }

  heading("3. Replay the confirmation")
  sent("The very same request again, as a retry would send it")
  received((await assistant.replay<Notice>()).message, "green")

  heading("4. Check the books")
  const writes = (await findBooking(assistant)).version - before.version
  print()
  say(
    `The request was sent twice, and the booking ${["did not change", "changed once"][writes] ?? `changed ${writes} times`}.`,
  )
  if (writes > 0) await playJobStory(assistant, before.property_id)
  print()
  say("To try this hotel with your own assistant:")
  verbatim("countersign demo --serve    # in a checkout: npm run demo -- --serve")
}
