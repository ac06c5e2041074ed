import { daysBetween } from "./calendar.ts"
import type { Rate, Stay } from "./contract/models.ts"

const guestsIncluded = 2

/** The price of a stay, in minor units. */
export function priceOf(
  stay: Pick<Stay, "arrival_date" | "departure_date" | "adults" | "children">,
  rate: Pick<Rate, "nightly_minor" | "extra_guest_minor">,
): number {
  const extraGuests = Math.max(0, stay.adults + stay.children - guestsIncluded)
  const nightly = rate.nightly_minor + extraGuests * rate.extra_guest_minor
  return nightly * daysBetween(stay.arrival_date, stay.departure_date)
}
