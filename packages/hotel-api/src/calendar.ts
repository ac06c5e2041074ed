import * as Context from "effect/Context"
import * as DateTime from "effect/DateTime"
import * as Effect from "effect/Effect"

const dayMs = 86_400_000

export class Now extends Context.Service<Now, () => Date>()("hotel/Now") {}

/** The date on the wall of a property in this time zone. */
export const todayIn = (timeZone: string): Effect.Effect<string, never, Now> =>
  Effect.map(Now, (now) => DateTime.formatIsoDate(DateTime.makeZonedUnsafe(now(), { timeZone })))

export const addDays = (date: string, days: number): string =>
  new Date(Date.parse(date) + days * dayMs).toISOString().slice(0, 10)

export const daysBetween = (from: string, to: string): number => (Date.parse(to) - Date.parse(from)) / dayMs

/** `Date.parse` alone takes 30 February for a day in March. */
export const isRealDate = (date: string): boolean =>
  !Number.isNaN(Date.parse(date)) && addDays(date, 0) === date
