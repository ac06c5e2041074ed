import type { ApiResponse } from "@countersign/core"

/** A reset beyond this many seconds is a time since 1970, and beyond a thousand times that, one in milliseconds. */
const EPOCH_SECONDS = 1e9

function waitUntil(header: string | undefined): number | undefined {
  if (header === undefined) return undefined
  if (!/^\d+(\.\d+)?$/.test(header.trim())) {
    // `Date.parse` finds a date in almost any digits.
    const wait = /\d:\d\d/.test(header) ? Date.parse(header) - Date.now() : NaN
    return Number.isNaN(wait) ? undefined : Math.max(0, wait)
  }
  const number = Number(header)
  if (number < EPOCH_SECONDS) return number * 1000
  return Math.max(0, (number < EPOCH_SECONDS * 1000 ? number * 1000 : number) - Date.now())
}

const limitHeader = ({ headers }: ApiResponse, name: string): string | undefined =>
  headers[`x-ratelimit-${name}`] ?? headers[`x-rate-limit-${name}`] ?? headers[`ratelimit-${name}`]

/** GitHub sends the time of the reset with every answer, so it counts only when nothing is said to remain. */
const resetOf = (response: ApiResponse): string | undefined =>
  Number(limitHeader(response, "remaining") ?? 0) === 0 ? limitHeader(response, "reset") : undefined

export const isRateLimited = (response: ApiResponse): boolean =>
  response.status === 429 ||
  (response.status === 403 && (response.headers["retry-after"] ?? resetOf(response)) !== undefined)

/** How many milliseconds the API asks us to wait, if it says. */
export const askedWaitOf = (response: ApiResponse): number | undefined =>
  waitUntil(response.headers["retry-after"]) ??
  (isRateLimited(response) ? waitUntil(resetOf(response)) : undefined)
