import { randomUUID } from "node:crypto"
import * as PgClient from "@effect/sql-pg/PgClient"
import { Effect, Redacted } from "effect"
import { afterAll } from "vitest"
import { emptyPostgres } from "../../../scripts/emptyPostgres.ts"
import { type RunningHotel, startHotel } from "../src/index.ts"

export const serverUrl = process.env.TEST_DATABASE_URL || undefined

/** 10 June in Lisbon, and already 11 June in Auckland. */
export const now = () => new Date("2030-06-10T13:00:00Z")

const administer = (url: string, statement: string) =>
  Effect.flatMap(PgClient.PgClient, (sql) => sql.unsafe(statement)).pipe(
    Effect.provide(PgClient.layer({ url: Redacted.make(url) })),
    Effect.runPromise,
  )

/** An empty database on the test server, dropped after the file. Without a server there is none. */
export async function freshDatabase(): Promise<string | undefined> {
  if (serverUrl === undefined) return undefined
  const name = `hotel_${randomUUID().replaceAll("-", "")}`
  await administer(serverUrl, `create database ${name}`)
  afterAll(() => administer(serverUrl, `drop database ${name} with (force)`))
  const url = new URL(serverUrl)
  url.pathname = name
  return url.href
}

export const startTestHotel = (
  options: Partial<Parameters<typeof startHotel>[0]> = {},
): Promise<RunningHotel> => startHotel({ port: 0, databaseFiles: emptyPostgres, ...options })

/** One hotel for a whole file, since the embedded database takes seconds to start. */
export async function hotelForFile(databaseUrl?: string, secret?: string): Promise<RunningHotel> {
  const hotel = await startTestHotel({ now, databaseUrl, secret })
  afterAll(hotel.close)
  return hotel
}

export const bearer = (credential: string) => ({ authorization: `Bearer ${credential}` })

/** Sends `"POST /guests"` and the like over HTTP. */
export const client =
  ({ url }: RunningHotel, usual: Record<string, string>) =>
  async (route: string, body?: unknown, headers: Record<string, string> = {}) => {
    const [method, path] = route.split(" ")
    const response = await fetch(`${url}/api/v1${path}`, {
      method,
      headers: { "content-type": "application/json", ...usual, ...headers },
      body: JSON.stringify(body),
    })
    const text = await response.text()
    const isJson = text !== "" && response.headers.get("content-type")?.includes("json")
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text }
  }

export const refusal = (status: number, code: string) => ({ status, body: { status, code } })

export const idsOf = (page: { body: { data: Array<{ id: string }> } }) => page.body.data.map(({ id }) => id)

export const booking = (room_type_id: string, arrival_date: string, departure_date: string, more = {}) => ({
  property_id: "prop_harbour",
  guest_id: "gst_1008",
  rooms: [{ room_type_id, arrival_date, departure_date, adults: 2, ...more }],
})
