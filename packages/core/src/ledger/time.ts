const UNIT_MS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 }

export const TIME_FORMS = "a time such as 2027-01-31T09:00Z, or a span back such as 30m, 2h or 7d"

/** Nothing for a text in neither of the forms. */
export function parseTime(text: string, now: number): number | undefined {
  const [, count, unit = ""] = /^(\d+)([smhd])$/.exec(text) ?? []
  const time = count
    ? now - Number(count) * (UNIT_MS[unit] ?? 0)
    : /^\d{4}-\d\d-\d\d/.test(text)
      ? Date.parse(text)
      : NaN
  return Number.isNaN(time) ? undefined : Math.max(0, time)
}

export const isoTime = (milliseconds: number): string => new Date(milliseconds).toISOString()

/** A time for a person to read, which says its zone. */
export const plainTime = (milliseconds: number): string =>
  `${isoTime(milliseconds).slice(0, 19).replace("T", " ")} UTC`
