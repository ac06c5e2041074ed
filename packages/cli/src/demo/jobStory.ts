import type { Assistant, Notice } from "./Assistant.ts"
import { heading, note, quoted, received, sent } from "./screen.ts"

const GUESTS_IN_HOUSE = `const query = { property_id: "PROPERTY", status: "checked_in" }
const { data: rooms } = await api.reservation_rooms_list({ query })`

const ONE_MORE_NIGHT = `${GUESTS_IN_HOUSE}
for (const { id, unit_name, departure_date } of rooms) {
  if (unit_name === "103") continue // Its next guest is already here.
  const next = new Date(Date.parse(departure_date) + 86_400_000)
  const body = { departure_date: next.toISOString().slice(0, 10) }
  await api.reservation_rooms_update({ path: { id }, body })
}`

const DEPARTURES = `${GUESTS_IN_HOUSE}
return rooms.map((room) => room.departure_date).join(", ")`

interface Planned {
  readonly plan: { readonly id: string; readonly steps: number }
}

interface Applied extends Partial<Notice> {
  readonly counts?: { readonly succeeded: number }
}

/** Says whether the plan ran. */
async function apply(assistant: Assistant, { plan }: Planned): Promise<boolean> {
  received(`A plan of ${plan.steps} writes. None has been sent.`)
  sent(`apply_plan {"plan":"${plan.id}"}`)
  const { counts, message } = await assistant.call<Applied>("apply_plan", { plan: plan.id })
  if (message) received(message, "yellow")
  else received(`Done: ${counts?.succeeded} of ${plan.steps} succeeded.`, "green")
  return message === undefined
}

/** One script, one yes for several bookings, and then their undo. */
export async function playJobStory(assistant: Assistant, propertyId: string): Promise<void> {
  const script = <Answer>(code: string) =>
    assistant.call<Answer>("run_script", { code: code.replace("PROPERTY", propertyId) })
  const showDepartures = async () =>
    note(`The guests in house leave on ${(await script<{ result: string }>(DEPARTURES)).result}.`)

  heading("5. One yes for a whole job")
  note("A storm has closed the coast road, so the guests stay a night longer.")
  await showDepartures()
  sent("run_script")
  quoted(ONE_MORE_NIGHT.replace("PROPERTY", propertyId))
  const planned = await script<Planned>(ONE_MORE_NIGHT)
  if (!(await apply(assistant, planned))) return
  await showDepartures()

  heading("6. Take it back")
  note("The road is open after all.")
  sent(`plan_undo {"id":"${planned.plan.id}"}`)
  await apply(assistant, await assistant.call<Planned>("plan_undo", { id: planned.plan.id }))
  await showDepartures()
}
