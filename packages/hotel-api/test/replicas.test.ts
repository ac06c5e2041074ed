import { expect, it } from "vitest"
import { bearer, booking, client, freshDatabase, hotelForFile, idsOf } from "./hotel.ts"

const databaseUrl = await freshDatabase()
const secret = "a secret that both replicas share"
const replicas = databaseUrl ? await Promise.all([1, 2].map(() => hotelForFile(databaseUrl, secret))) : []

it.skipIf(!databaseUrl)("replicas on one server seed it once and never oversell", async () => {
  const clients = replicas.map((hotel) => client(hotel, bearer(hotel.credentials.apiKey)))
  const body = booking("rt_family", "2030-08-01", "2030-08-03")
  const race = clients.flatMap((call) => Array.from({ length: 20 }, () => call("POST /reservations", body)))
  const statuses = (await Promise.all(race)).map(({ status }) => status)
  expect(statuses.filter((status) => status !== 409)).toEqual([201, 201, 201])
  for (const call of clients) expect(idsOf(await call("GET /reservations"))).toHaveLength(13)
})
